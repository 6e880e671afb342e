package main

import (
	"context"
	"flag"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

var rounds = flag.Int("rounds", 1, "how often testFailures goes through its failures")

// testFailures runs two processes under sign-ups and changes of number while things break.
func testFailures(t *testing.T, urls []string) {
	redis := testenv.Redis(t)
	db, err := openShards(t.Context(), urls)
	check(t, err)
	defer db.close()
	flags := append(dbFlags(urls), "--redis", "redis://"+redis.Addr, "--capacity", "20000", "--write-timeout", "500ms")
	c := &crowd{t: t, db: db}
	c.shops[0].Store(startShop(t, flags...))
	c.shops[1].Store(startShop(t, append(flags, "--rebuild-every", "1500ms")...))
	stop := c.start()
	defer stop()
	c.recovers()
	testenv.Eventually(t, "a number to be blocked", func() bool { return c.shops[0].Load().block("95588").status == http.StatusCreated })

	for range *rounds {
		t.Log("a scheduled rebuild")
		rebuilds := func() uint64 {
			stats := c.shops[1].Load().get("/stats")
			return min(stats.Users.Rebuilds, stats.Phones.Rebuilds)
		}
		before := rebuilds()
		testenv.Eventually(t, "a rebuild", func() bool { return rebuilds() > before })
		c.recovers()

		t.Log("a killed process")
		c.shops[0].Load().Kill()
		c.awaits("writes", &c.writes, 20)
		c.shops[0].Store(startShop(t, flags...))
		c.recovers()

		t.Log("FLUSHALL")
		redis.Do("FLUSHALL")
		c.recovers()

		t.Log("an outage, after which Redis is back at an older snapshot")
		redis.Do("SAVE")
		c.awaits("writes", &c.writes, 20)
		redis.Kill()
		c.awaits("reads without Redis", &c.reads, 50)
		redis.Restart()
		c.recovers()
	}

	// From here on no schedule can hide a process that does not mend the filters itself.
	t.Log("the process that rebuilds is killed, and all is flushed")
	c.shops[1].Load().Kill()
	redis.Do("FLUSHALL")
	c.shops[0].Load().awaitFiltering(t)
	c.shops[1].Store(startShop(t, flags...))
	c.recovers()
	stop()
	c.compareWithShards()
	t.Logf("%d writes, %d refused as taken, %d reads", c.writes.Load(), c.conflicts.Load(), c.reads.Load())
}

// contested is how many numbers the crowd fights over, beside those that each sign-up brings.
const contested = 12

// crowd is the customers of two shops.
type crowd struct {
	t     *testing.T
	db    *shards
	shops [2]atomic.Pointer[process]

	reads, writes, conflicts, fresh atomic.Int64

	mu      sync.Mutex
	members []member // whose sign-up was acknowledged
}

// member has a number that is theirs for good, unless they are one of those who change.
type member struct {
	id      int64
	number  int
	changes bool
}

func (c *crowd) start() (stop func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var running sync.WaitGroup
	for seed, act := range []func(*rand.Rand){c.signUp, c.signUp, c.change, c.change, c.change, c.read, c.lookForTwins} {
		running.Go(func() {
			for r := rand.New(rand.NewPCG(uint64(seed), 0)); ctx.Err() == nil && !c.t.Failed(); time.Sleep(10 * time.Millisecond) {
				act(r)
			}
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}

func (c *crowd) shop(r *rand.Rand) *process { return c.shops[r.IntN(2)].Load() }

func spelled(r *rand.Rand, n int) string { return spellings(n)[r.IntN(5)] }

// expect allows the statuses given, and those of a shop that is dead or cannot write just now.
func (c *crowd) expect(what string, a answer, statuses ...int) answer {
	if !slices.Contains(append(statuses, 0, http.StatusServiceUnavailable), a.status) {
		c.t.Errorf("%s: status %d (%s)", what, a.status, a.Error)
	}
	if a.status == http.StatusConflict {
		c.conflicts.Add(1)
	}
	return a
}

func (c *crowd) signUp(r *rand.Rand) {
	m := member{number: r.IntN(contested), changes: true}
	if r.IntN(2) == 0 {
		m = member{number: contested + int(c.fresh.Add(1)), changes: r.IntN(2) == 0}
	}
	a := c.expect("a sign-up", c.shop(r).signUp(spelled(r, m.number)), http.StatusCreated, http.StatusConflict)
	if a.status == http.StatusConflict && m.number > contested {
		c.t.Errorf("%s is taken, though nobody had it", spellings(m.number)[0])
	}
	if a.status != http.StatusCreated {
		return
	}
	m.id = a.ID
	c.writes.Add(1)
	c.mu.Lock()
	c.members = append(c.members, m)
	c.mu.Unlock()
	c.verify(r, m)
}

// change has the holder of a contested number, or now and then anyone, move to another number.
// Some move out of the contested ones, so that these are recycled.
func (c *crowd) change(r *rand.Rand) {
	id, _ := c.db.loadOwner(c.t.Context(), spellings(r.IntN(contested))[0])
	if id == 0 {
		m := c.member(r)
		if id = m.id; !m.changes {
			return
		}
	}
	number := r.IntN(contested)
	if r.IntN(3) == 0 {
		number = contested + int(c.fresh.Add(1))
	}
	if c.expect("a change", c.shop(r).change(id, spelled(r, number)), http.StatusOK, http.StatusConflict).status == http.StatusOK {
		c.writes.Add(1)
	}
}

func (c *crowd) member(r *rand.Rand) member {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.members) == 0 {
		return member{}
	}
	return c.members[len(c.members)-1-r.IntN(1+r.IntN(len(c.members)))] // more often a new one
}

func (c *crowd) read(r *rand.Rand) {
	if m := c.member(r); m.id != 0 {
		c.verify(r, m)
	}
}

func (c *crowd) verify(r *rand.Rand, m member) {
	for i := range c.shops {
		p := c.shops[i].Load()
		if c.expect("a committed user", p.user(m.id), http.StatusOK).status == http.StatusOK {
			c.reads.Add(1)
		}
		if a := p.phone(spelled(r, m.number)); !m.changes && a.status == http.StatusOK && !a.Taken {
			c.t.Errorf("%s is called free, and user %d has it", a.Phone, m.id)
		}
	}
}

// holders reads every user who has a number.
func (c *crowd) holders() map[user]bool {
	users := map[user]bool{}
	for _, shard := range c.db.all {
		rows, err := shard.db.Query("SELECT id, phone, version FROM users WHERE phone IS NOT NULL")
		if err != nil {
			c.t.Error(err)
			continue
		}
		for rows.Next() {
			var u user
			if err := rows.Scan(&u.ID, &u.Phone, &u.version); err != nil {
				c.t.Error(err)
			}
			users[u] = true
		}
		if err := rows.Err(); err != nil {
			c.t.Error(err)
		}
	}
	return users
}

// lookForTwins looks for two users with one number. Shards cannot be read at one instant, but
// rows that have the same version in two passes all existed between the passes.
func (c *crowd) lookForTwins(*rand.Rand) {
	first, owners := c.holders(), map[string]int64{}
	for u := range c.holders() {
		if !first[u] {
			continue
		}
		if twin, taken := owners[u.Phone]; taken {
			c.t.Errorf("users %d and %d both have %s", twin, u.ID, u.Phone)
		}
		owners[u.Phone] = u.ID
	}
	time.Sleep(50 * time.Millisecond)
}

func (c *crowd) awaits(what string, counter *atomic.Int64, more int64) {
	c.t.Helper()
	target := counter.Load() + more
	testenv.Eventually(c.t, what, func() bool { return counter.Load() >= target || c.t.Failed() })
	if c.t.Failed() {
		c.t.FailNow()
	}
}

// recovers waits until both shops filter, and then until writes go through.
func (c *crowd) recovers() {
	c.t.Helper()
	for i := range c.shops {
		c.shops[i].Load().awaitFiltering(c.t)
	}
	c.awaits("writes", &c.writes, 30)
}

// compareWithShards checks the quiet shops against every row, also those whose request got no answer.
func (c *crowd) compareWithShards() {
	t, phones := c.t, map[string]bool{}
	c.lookForTwins(nil)
	for i, u := range slices.Collect(maps.Keys(c.holders())) {
		p := c.shops[i%2].Load()
		equal(t, "the user's number", want(t, http.StatusOK, p.user(u.ID)).Phone, u.Phone)
		equal(t, u.Phone+" is taken", p.phone(u.Phone).Taken, true)
		phones[u.Phone] = true
	}
	p := c.shops[0].Load()
	for n := range contested {
		if phone := spellings(n)[0]; !phones[phone] { // no claim that a dead request left may hold it
			testenv.Eventually(t, phone+" to be given out", func() bool { return p.signUp(phone).status == http.StatusCreated })
		}
	}
	equal(t, "blocked", p.phone("95588").Blocked, true)
	testenv.Eventually(t, "missing ids and free numbers to cost no query but an audit", func() bool {
		before := p.get("/stats")
		answered := p.user(1).status == http.StatusNotFound && p.phone("19900000000").status == http.StatusOK
		after := p.get("/stats")
		audits := after.Users.Audits - before.Users.Audits + after.Phones.Audits - before.Phones.Audits
		return answered && after.DBQueries == before.DBQueries+int(audits)
	})
	if c.conflicts.Load() == 0 {
		t.Error("no number was ever contested")
	}
}
