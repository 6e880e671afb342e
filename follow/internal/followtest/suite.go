package followtest

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/blocklist"
	"github.com/bloomgate/bloomgate/follow"
	"github.com/bloomgate/bloomgate/guard"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/normalize"
)

// Run runs the common tests as parallel subtests, and returns when they have ended.
func Run(t *testing.T, kind Kind) {
	t.Run("common", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T, Kind){
			"no committed row is refused":                    committedRowsAreFound,
			"without the barrier some are":                   withoutTheBarrierSomeAreRefused,
			"rows committed during the start and a rebuild":  rowsDuringScans,
			"changed rows leave the cache":                   changedRowsLeaveTheCache,
			"so do those whose old key is not in the log":    unnamedRowsLeaveTheCache,
			"a cached not-found waits at the barrier":        cachedAbsenceIsExact,
			"the key is found by name":                       columnsChange,
			"another table takes the name":                   tableIsReplaced,
			"it grows and sheds":                             growsAndSheds,
			"a phone number is taken on any shard":           phonesOnShards,
			"a blocklist follows its table":                  blocklistFollows,
			"a stalled stream is an error, and then no gap":  streamStalls,
			"members and shared questions cost few barriers": barriersAreShared,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, kind)
			})
		}
	})
}

func users(t *testing.T, kind Kind, statements ...string) *Database {
	d := New(t, kind, fmt.Sprintf("CREATE TABLE users (id %s, name %s, note %[2]s)", kind.Serial, kind.Text))
	d.Run(statements...)
	return d
}

const nameByID = "SELECT name FROM users WHERE id = KEY"

// write inserts rows from several connections until committed, which gets each id at once, returns false.
func write(t *testing.T, d *Database, committed func(id string) (more bool)) {
	var writers sync.WaitGroup
	for i := range 6 {
		writers.Go(func() {
			conn, err := d.Conn(t.Context())
			if err != nil {
				t.Error(err)
				return
			}
			defer func() { _ = conn.Close() }()
			if turn := i % (len(d.Sessions) + 1); turn < len(d.Sessions) {
				_, err = conn.ExecContext(t.Context(), d.Sessions[turn])
			}
			for more := true; more && err == nil; {
				var id int64
				if id, err = d.Insert(t.Context(), conn, "INSERT INTO users (name) VALUES ('new')"); err == nil {
					more = committed(strconv.FormatInt(id, 10))
				}
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
}

// refusals looks up each of so many rows as its commit returns, and stops at the first that is refused.
func refusals(t *testing.T, kind Kind, opts follow.Options, rows int64) int64 {
	d := users(t, kind)
	g := d.Guard(Start(t, normalize.ID, opts, d.Table(d.URL, "users", "id")), nameByID)
	var asked, refused atomic.Int64
	write(t, d, func(id string) bool {
		if _, err := g.Get(t.Context(), id); errors.Is(err, guard.ErrNotFound) {
			refused.Add(1)
		} else if err != nil {
			t.Error(err)
			return false
		}
		return asked.Add(1) < rows && refused.Load() == 0
	})
	if stats := g.Stats(); stats.Unfiltered > 0 {
		t.Errorf("the filter was passed by: %+v", stats)
	}
	return refused.Load()
}

func committedRowsAreFound(t *testing.T, kind Kind) {
	if refused := refusals(t, kind, Quiet, 1500); refused > 0 {
		t.Errorf("%d committed rows were refused", refused)
	}
}

func withoutTheBarrierSomeAreRefused(t *testing.T, kind Kind) {
	opts := Quiet
	opts.MaxStaleness = time.Hour
	if refusals(t, kind, opts, 20_000) == 0 {
		t.Error("no row was refused, so the test of the barrier shows nothing")
	}
}

func rowsDuringScans(t *testing.T, kind Kind) {
	d := users(t, kind)
	var (
		mu      sync.Mutex
		ids     []string
		over    atomic.Bool
		writing sync.WaitGroup
	)
	writing.Go(func() {
		write(t, d, func(id string) bool {
			mu.Lock()
			ids = append(ids, id)
			mu.Unlock()
			time.Sleep(2 * time.Millisecond)
			return !over.Load()
		})
	})
	stop := func() {
		over.Store(true)
		writing.Wait()
	}
	defer stop()
	set := d.Follow(normalize.ID, "users", "id")
	for range 4 {
		mu.Lock()
		committed := ids
		mu.Unlock()
		Has(t, set, committed...)
		if err := set.Rebuild(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	stop()
	Has(t, set, ids...)
	Unbroken(t, set)
}

func changedRowsLeaveTheCache(t *testing.T, kind Kind) {
	d := users(t, kind, "INSERT INTO users (id, name) VALUES (1, 'Ada'), (2, 'Bo'), (3, 'Cy'), (4, 'Di')")
	set := d.Follow(normalize.ID, "users", "id")
	g := d.Guard(set, nameByID)
	for key, name := range map[string]string{"1": "Ada", "2": "Bo", "3": "Cy", "4": "Di"} {
		g.Caches(key, name)
	}
	d.Run("UPDATE users SET name = 'Al' WHERE id = 1", "DELETE FROM users WHERE id = 2", "UPDATE users SET id = 30 WHERE id = 3")
	loads := g.Stats().Loads
	if g.Gives("4", "Di"); g.Stats().Loads != loads {
		t.Error("a row that did not change was dropped")
	}
	for key, name := range map[string]string{"1": "Al", "2": "", "3": "", "30": "Cy"} {
		g.Caches(key, name)
	}
	d.Run("TRUNCATE TABLE users", "INSERT INTO users (id, name) VALUES (5, 'Ed')")
	g.Gives("4", "")
	g.Gives("5", "Ed")
	Unbroken(t, set)
}

func unnamedRowsLeaveTheCache(t *testing.T, kind Kind) {
	d := users(t, kind, "INSERT INTO users (id, name, note) VALUES (1, 'Ada', 'a'), (2, 'Bo', 'b'), (3, NULL, 'c')")
	set := d.Follow("", "users", "name")
	g := d.Guard(set, "SELECT note FROM users WHERE name = KEY")
	g.Caches("Ada", "a")
	d.Run("UPDATE users SET name = 'Al' WHERE id = 1")
	g.Gives("Ada", "")
	g.Gives("Al", "a")
	g.Caches("Bo", "b")
	d.Run("DELETE FROM users WHERE id = 2", "UPDATE users SET note = 'd' WHERE id = 3")
	g.Gives("Bo", "")
	Lacks(t, set, "", "NULL")
	Unbroken(t, set)
}

func cachedAbsenceIsExact(t *testing.T, kind Kind) {
	d := users(t, kind)
	set := d.Follow(normalize.ID, "users", "id")
	g := d.Guard(set, nameByID)
	keys := numbers(1, 100)
	if _, err := set.Add(t.Context(), keys...); err != nil { // as false positives
		t.Fatal(err)
	}
	for _, key := range keys {
		g.Caches(key, "")
		d.Run("INSERT INTO users (id, name) VALUES (" + key + ", 'new')")
		if _, err := g.Get(t.Context(), key); err != nil {
			t.Fatalf("row %s gives %v", key, err)
		}
	}
	if stats := g.Stats(); stats.CacheHits == 0 {
		t.Errorf("nothing was cached: %+v", stats)
	}
}

func columnsChange(t *testing.T, kind Kind) {
	d := New(t, kind, "CREATE TABLE things (extra int, id int PRIMARY KEY, code int, other int)", "INSERT INTO things VALUES (0, 1, 10, 100)")
	set := d.Follow(normalize.ID, "things", "code")
	d.Run("ALTER TABLE things DROP COLUMN extra", "INSERT INTO things VALUES (2, 20, 200)")
	Has(t, set, "10", "20")
	d.Run("ALTER TABLE things ADD COLUMN more int", "INSERT INTO things VALUES (3, 30, 300, 3000)")
	Has(t, set, "30")
	Lacks(t, set, "2", "3", "200", "300", "3000")
	d.Run("ALTER TABLE things RENAME COLUMN code TO former", "ALTER TABLE things RENAME COLUMN other TO code")
	Has(t, set, "100", "200", "300")
	d.Run("INSERT INTO things VALUES (4, 40, 400, 4000)")
	Has(t, set, "400")

	g := d.Guard(set, "SELECT more FROM things WHERE code = KEY")
	g.Caches("400", "4000")
	d.Run("ALTER TABLE things DROP COLUMN more", "ALTER TABLE things RENAME COLUMN former TO more")
	g.Caches("400", "40")
	loads := g.Stats().Loads
	if err := set.Rebuild(t.Context()); err != nil {
		t.Fatal(err)
	}
	if g.Gives("400", "40"); g.Stats().Loads == loads {
		t.Error("a rebuild left the row in the cache")
	}
}

func tableIsReplaced(t *testing.T, kind Kind) {
	d := users(t, kind, "CREATE TABLE fresh (id bigint PRIMARY KEY)", "INSERT INTO fresh VALUES (7)")
	set := d.Follow(normalize.ID, "users", "id")
	Lacks(t, set, "7")
	d.Run("ALTER TABLE users RENAME TO former", "ALTER TABLE fresh RENAME TO users")
	Has(t, set, "7")
	d.Run("INSERT INTO users VALUES (8)", "INSERT INTO former (id) VALUES (9)")
	Has(t, set, "8")
	Lacks(t, set, "9")
}

func numbers(first, last int) (keys []string) {
	for n := first; n <= last; n++ {
		keys = append(keys, strconv.Itoa(n))
	}
	return keys
}

func growsAndSheds(t *testing.T, kind Kind) {
	const rows = 20_000
	d := users(t, kind)
	set := d.Follow(normalize.ID, "users", "id")
	d.Run("INSERT INTO users (id) " + kind.Numbers(rows)) // one transaction
	Has(t, set, numbers(1, rows)...)
	testenv.Eventually(t, "one stage of the right size", func() bool { return set.Traits().Capacity >= rows })
	Has(t, set, numbers(1, rows)...)
	d.Run("DELETE FROM users WHERE id > 100")
	testenv.Eventually(t, "deleted keys to be shed", func() bool { return !answer(t, set, []string{"101"})[0] })
	Has(t, set, numbers(1, 100)...)
	Lacks(t, set, numbers(101, rows)...)
	if Unbroken(t, set); set.Stats().Changes < rows {
		t.Errorf("the stats are %+v", set.Stats())
	}
}

func phonesOnShards(t *testing.T, kind Kind) {
	shards := []*Database{
		users(t, kind, "INSERT INTO users (name) VALUES ('+8613800138000'), ('no number'), (NULL)"),
		users(t, kind, "INSERT INTO users (name) VALUES ('+8613900139000')"),
	}
	set := Start(t, normalize.Phone("CN"), Quiet, kind.Table(shards[0].URL, "users", "name"), kind.Table(shards[1].URL, "users", "name"))
	owner := func(ctx context.Context, phone string) (id int64, err error) {
		for _, d := range shards {
			if err = d.QueryRowContext(ctx, "SELECT id FROM users WHERE name = '"+phone+"'").Scan(&id); err == nil {
				break
			}
		}
		return id, err
	}
	phones, err := guard.New(t.Context(), set, owner, guard.Options[int64]{Audit: -1, MaxWait: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	defer phones.Close()
	taken := func(phone string, want bool) {
		t.Helper()
		if got, err := phones.Exists(t.Context(), phone); got != want || err != nil {
			t.Fatalf("%s is taken: %v, %v", phone, got, err)
		}
	}
	taken("138 0013 8000", true)
	taken("139-0013-9000", true)
	for i := range 20 {
		phone := fmt.Sprintf("137001370%02d", i)
		taken(phone, false)
		shards[i%2].Run("INSERT INTO users (name) VALUES ('nor this'), ('+86" + phone + "')")
		taken(phone, true)
	}
	if Unbroken(t, set); set.Stats().InvalidKeys != 21 || phones.Stats().Filtered != 20 {
		t.Errorf("the stats are %+v and %+v", set.Stats(), phones.Stats())
	}
}

func blocklistFollows(t *testing.T, kind Kind) {
	d := users(t, kind, "INSERT INTO users (name) VALUES ('192.0.2.0/24')")
	set := d.Follow(normalize.IP, "users", "name")
	list, err := blocklist.New(t.Context(), set, blocklist.Options{})
	if err != nil {
		t.Fatal(err)
	}
	blocked := func(address string) bool {
		t.Helper()
		verdict, err := list.Check(t.Context(), address)
		if err != nil {
			t.Fatal(err)
		}
		return verdict.Blocked
	}
	if !blocked("192.0.2.7") || blocked("198.51.100.7") {
		t.Error("the list is not the table")
	}
	if d.Run("INSERT INTO users (name) VALUES ('198.51.100.0/25')"); !blocked("198.51.100.7") {
		t.Error("a new entry is let through")
	}
	d.Run("DELETE FROM users WHERE name = '192.0.2.0/24'")
	testenv.Eventually(t, "a deleted entry to be let through", func() bool { return !blocked("192.0.2.7") })
}

func streamStalls(t *testing.T, kind Kind) {
	d := users(t, kind, "INSERT INTO users (id, name, note) VALUES (1, 'Ada', 'old')")
	opts := Quiet
	opts.MaxWait = 200 * time.Millisecond
	set := Start(t, "", opts, d.Table(d.Proxy(nil), "users", "name"))
	opts.MaxStaleness = 300 * time.Millisecond
	lax := Start(t, "", opts, d.Table(d.Proxy(nil), "users", "name"))
	g := d.Guard(set, "SELECT note FROM users WHERE name = KEY")
	g.Caches("Ada", "old")
	d.Run("INSERT INTO users (id, name, note) VALUES (2, '"+frozenKey+"', 'cold')", "UPDATE users SET note = 'new' WHERE id = 1")

	if maybe, err := set.Has(t.Context(), frozenKey); !errors.Is(err, bloomgate.ErrNotReady) {
		t.Errorf("the Set gives %v, %v", maybe, err)
	}
	time.Sleep(opts.MaxStaleness)
	if maybe, err := lax.Has(t.Context(), frozenKey); !errors.Is(err, bloomgate.ErrNotReady) {
		t.Errorf("past its staleness the Set gives %v, %v", maybe, err)
	}
	if note, err := g.Get(t.Context(), frozenKey); note != "cold" {
		t.Errorf("the guard gives %q, %v", note, err)
	}
	testenv.Eventually(t, "the cache to be set aside", func() bool {
		note, _ := g.Get(t.Context(), "Ada")
		return note == "new" && set.Stats().State == follow.Stalled
	})
	Has(t, set, frozenKey) // once the Set has given the stream up
	g.Caches("Ada", "new")
	if stats := set.Stats(); stats.Scans < 2 || !strings.Contains(fmt.Sprint(stats.LastError), "stalled") {
		t.Errorf("the stats are %+v", stats)
	}
}

func barriersAreShared(t *testing.T, kind Kind) {
	d := users(t, kind, "INSERT INTO users (id) VALUES (1)")
	set := d.Follow(normalize.ID, "users", "id")
	cost := func(ctx context.Context, key string) uint64 {
		began, before := time.Now(), set.Stats().Barriers
		for range 200 {
			if _, err := set.Has(ctx, key); err != nil {
				t.Fatal(err)
			}
		}
		heartbeats := uint64(time.Since(began).Seconds()) + 2
		return max(set.Stats().Barriers-before, heartbeats) - heartbeats
	}
	members, together, apart := cost(t.Context(), "1"), cost(follow.AskedAt(t.Context(), time.Now()), "2"), cost(t.Context(), "2")
	if members > 0 || together > 1 || apart < 100 {
		t.Errorf("members took %d barriers, misses that came together %d, and misses that came apart %d", members, together, apart)
	}
}

// Restart stops the server and starts it again, until t ends. Nothing else may use it meanwhile.
func Restart(t *testing.T, kind Kind) {
	d := users(t, kind, "INSERT INTO users (id, name) VALUES (1, 'Ada')")
	set := d.Follow(normalize.ID, "users", "id")
	d.SetMaxIdleConns(0)
	kind.Server.Stop(t)
	if maybe, err := set.Has(t.Context(), "2"); !errors.Is(err, bloomgate.ErrNotReady) {
		t.Errorf("with the database down the Set gives %v, %v", maybe, err)
	}
	withPassword := strings.Replace(d.URL, "@", ":secret@", 1)
	down, err := follow.New(t.Context(), bloomgate.Config{Rate: 0.01}, Quiet, kind.Table(withPassword, "users", "id"))
	if err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "the cause", func() bool { return down.Stats().LastError != nil })
	if down.Close(); strings.Contains(down.Stats().LastError.Error(), "secret") {
		t.Errorf("the password is in %v", down.Stats().LastError)
	}
	late, err := follow.New(t.Context(), bloomgate.Config{Rate: 1e-9}, Quiet, kind.Table(d.URL, "users", "id"))
	if err != nil {
		t.Fatal(err)
	}
	defer late.Close()

	kind.Server.Start(t)
	d.Run("INSERT INTO users (id, name) VALUES (2, 'Bo')")
	for _, set := range []*follow.Set{set, late} {
		Has(t, set, "1", "2")
		Lacks(t, set, "3")
		if set.Close(); set.Stats().State != follow.Closed || !errors.Is(set.Ready(t.Context()), bloomgate.ErrNotReady) {
			t.Errorf("after Close the stats are %+v", set.Stats())
		}
	}
}
