package main

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

func TestWithNothingInstalled(t *testing.T) {
	t.Parallel()
	p := startShop(t)
	p.awaitFiltering(t)
	testRoutes(t, p, p)
}

func TestTwoProcessesOnRedis(t *testing.T) {
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) {
		t.Parallel()
		testTwoProcesses(t, sqliteShards(t))
	})
	for name, start := range map[string]func(testing.TB) *testenv.SQLServer{"PostgreSQL": testenv.Postgres, "MariaDB": testenv.MariaDB} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := start(t)
			t.Run("routes", func(t *testing.T) { testTwoProcesses(t, shardsOn(t, server)) })
			t.Run("failures", func(t *testing.T) { testFailures(t, shardsOn(t, server)) })
		})
	}
}

func testTwoProcesses(t *testing.T, urls []string) {
	flags := append(dbFlags(urls), "--redis", "redis://"+testenv.Redis(t).Addr, "--capacity", "20000")
	a, b := startShop(t, flags...), startShop(t, flags...)
	a.awaitFiltering(t)
	b.awaitFiltering(t)
	testRoutes(t, a, b)
}

// testRoutes expects b to see at once whatever is done through a.
func testRoutes(t *testing.T, a, b *process) {
	owns := func(t *testing.T, id int64, n int) {
		t.Helper()
		equal(t, "the user's number", want(t, 200, b.user(id)).Phone, spellings(n)[0])
		equal(t, "taken", want(t, 200, b.phone(spellings(n)[2])).Taken, true)
	}
	free := func(t *testing.T, n int) {
		t.Helper()
		equal(t, "taken", want(t, 200, b.phone(spellings(n)[1])).Taken, false)
	}

	t.Run("one user for all spellings", func(t *testing.T) {
		free(t, 1)
		owns(t, want(t, 201, a.signUp(spellings(1)[3])).ID, 1)
		for _, phone := range spellings(1) {
			want(t, 409, b.signUp(phone))
		}
	})
	t.Run("A to B to A", func(t *testing.T) {
		id := want(t, 201, a.signUp(spellings(2)[1])).ID
		for _, n := range [][2]int{{2, 3}, {3, 2}} {
			owns(t, id, n[0])
			want(t, 200, a.change(id, spellings(n[1])[4]))
			owns(t, id, n[1])
			free(t, n[0])
		}
		want(t, 200, a.change(id, spellings(2)[2]))
		want(t, 409, b.signUp(spellings(2)[0]))
	})
	t.Run("swap", func(t *testing.T) {
		x, y := want(t, 201, a.signUp(spellings(4)[0])).ID, want(t, 201, a.signUp(spellings(5)[0])).ID
		want(t, 409, a.change(x, spellings(5)[1]))
		owns(t, x, 4)
		want(t, 200, a.change(x, spellings(6)[1]))
		want(t, 200, b.change(y, spellings(4)[2]))
		want(t, 200, a.change(x, spellings(5)[3]))
		owns(t, x, 5)
		owns(t, y, 4)
		free(t, 6)
	})
	t.Run("recycled number", func(t *testing.T) {
		old := want(t, 201, a.signUp(spellings(7)[0])).ID
		owns(t, old, 7)
		want(t, 200, a.change(old, spellings(8)[0]))
		owns(t, want(t, 201, b.signUp(spellings(7)[4])).ID, 7)
		want(t, 409, a.change(old, spellings(7)[1]))
	})
	t.Run("racing sign-ups", func(t *testing.T) {
		for n := 10; n < 15; n++ {
			statuses := make([]int, 5)
			var racers sync.WaitGroup
			for i, phone := range spellings(n) {
				racers.Go(func() { statuses[i] = []*process{a, b}[i%2].signUp(phone).status })
			}
			racers.Wait()
			slices.Sort(statuses)
			equal(t, "statuses", fmt.Sprint(statuses), "[201 409 409 409 409]")
		}
	})
	t.Run("blocked numbers", func(t *testing.T) {
		for reported, asked := range map[string]string{spellings(20)[3]: spellings(20)[4], "95588": "95588"} {
			equal(t, "blocked before", want(t, 200, b.phone(asked)).Blocked, false)
			want(t, 201, a.block(reported))
			want(t, 201, a.block(reported))
			equal(t, "blocked after", want(t, 200, b.phone(asked)).Blocked, true)
		}
	})
	t.Run("feed", func(t *testing.T) {
		path := fmt.Sprint("/users/", want(t, 201, a.signUp(spellings(30)[0])).ID, "/feed")
		pages := make([][]string, 6)
		var readers sync.WaitGroup
		for i := range pages {
			readers.Go(func() { pages[i] = []*process{a, b}[i%2].get(path).Articles })
		}
		readers.Wait()
		equal(t, "distinct articles", len(slices.Compact(slices.Sorted(slices.Values(slices.Concat(pages...))))), 60)
		other := want(t, 201, a.signUp(spellings(31)[0])).ID
		equal(t, "another reader's first", want(t, 200, b.get(fmt.Sprint("/users/", other, "/feed"))).Articles[0], ranked[0])
	})
	t.Run("missing ids cost no queries", func(t *testing.T) {
		before := b.get("/stats")
		for id := range int64(300) {
			want(t, 404, b.user(id))
		}
		after := b.get("/stats")
		// On a busy machine Redis may be passed by, and a reload of the blocklist may be under way.
		expected := int(after.Users.Audits-before.Users.Audits) + int(after.Users.Unfiltered-before.Users.Unfiltered)
		if queries := after.DBQueries - before.DBQueries; denied(after.Users) == denied(before.Users) || queries > expected+3+shardCount {
			t.Errorf("%d queries, of which %d were audits or unfiltered", queries, expected)
		}
		want(t, 404, b.get("/users/1/feed"))
		want(t, 404, b.change(1, spellings(40)[0]))
	})
	t.Run("bad requests", func(t *testing.T) {
		for _, id := range []string{"abc", "-1", "1.5", "1e3", "9223372036854775808", "1%20OR%201"} {
			want(t, 400, a.get("/users/"+id))
			want(t, 400, a.get("/users/"+id+"/feed"))
			want(t, 400, a.do(http.MethodPut, "/users/"+id+"/phone", withPhone(spellings(40)[0])))
		}
		for _, phone := range []string{"abc", "138****8000", "1.38E+10", "1'; DROP TABLE users; --", strings.Repeat("1", 5000)} {
			want(t, 400, a.signUp(phone))
			want(t, 400, a.block(phone))
			want(t, 400, a.phone(phone))
		}
		for _, phone := range []string{"", "123", "95588", spellings(1)[1] + " ext. 2"} {
			want(t, 400, a.signUp(phone))
		}
		for _, body := range []string{"", "{", "{}", "[]", `{"phone": true}`} {
			want(t, 400, a.do(http.MethodPost, "/users", body))
		}
	})
}

func TestRestartFillsFiltersFromTheShards(t *testing.T) {
	t.Parallel()
	flags := dbFlags(sqliteShards(t))
	p := startShop(t, flags...)
	var ids []int64
	for n := range 20 {
		ids = append(ids, want(t, 201, p.signUp(spellings(n)[1])).ID)
	}
	want(t, 201, p.block("95588"))
	p.Signal(os.Interrupt)
	p.Wait()

	p = startShop(t, flags...)
	p.awaitFiltering(t)
	before := p.get("/stats")
	for n, id := range ids {
		equal(t, "the user's number", want(t, 200, p.user(id)).Phone, spellings(n)[0])
		equal(t, "taken", p.phone(spellings(n)[2]).Taken, true)
	}
	equal(t, "blocked", p.phone("95588").Blocked, true)
	equal(t, "lookups without a filter", p.get("/stats").Users.Unfiltered, before.Users.Unfiltered)
}

func TestBadFlags(t *testing.T) {
	t.Parallel()
	for mention, flags := range map[string][]string{
		"give --db 4 times":  {"--db", "one.db"},
		"--redis needs --db": {"--redis", "x"},
		"is not a flag":      {"serve"},
		"postgres:// or":     dbFlags(fourOf(func() string { return "oracle://" })),
		"--redis must look":  append(dbFlags(sqliteShards(t)), "--redis", "no URL"),
	} {
		if out, err := command(t, flags...).CombinedOutput(); err == nil || !strings.Contains(string(out), mention) {
			t.Errorf("%v: got %v and %q, want a failure that mentions %q", flags, err, out, mention)
		}
	}
}
