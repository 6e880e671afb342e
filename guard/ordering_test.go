package guard_test

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/guard/rediscache"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/normalize"
)

// scene is a reader and a writer around row "42": one guard, or two that share a cache in Redis.
type scene struct {
	db             *table
	reader, writer *stringGuard
	old, next      string // the row before and after the write
}

// inEveryScene runs a test for an insert, an update and a delete, on each kind of cache.
// Nothing expires by itself unless opts says so.
func inEveryScene(t *testing.T, opts options, test func(*testing.T, scene)) {
	opts.Filled, opts.TTL, opts.NotFoundTTL, opts.LoadTimeout = true, time.Hour, time.Hour, time.Minute
	if opts.WriteTimeout == 0 {
		opts.WriteTimeout = time.Hour
	}
	server := testenv.Redis(t)
	for _, change := range []struct{ name, old, next string }{
		{"insert", absent, "new"}, {"update", "old", "new"}, {"delete", "old", absent},
	} {
		for _, where := range []string{"one process", "two processes"} {
			t.Run(change.name+" in "+where, func(t *testing.T) {
				t.Parallel()
				s := scene{db: newTable(), old: change.old, next: change.next}
				s.db.put("42", s.old)
				set := newSet(t, normalize.ID)
				passFilter(t, set, "42")
				if where == "one process" {
					s.reader = ready(t, set, s.db, opts)
					s.writer = s.reader
				} else {
					s.reader, s.writer = onRedisCache(t, server, set, s.db, opts), onRedisCache(t, server, set, s.db, opts)
				}
				test(t, s)
			})
		}
	}
}

func onRedisCache(t *testing.T, server *testenv.RedisServer, set bloomgate.Set, db *table, opts options) *stringGuard {
	client := redis.NewClient(&redis.Options{Addr: server.Addr, MaxRetries: -1, DialerRetries: 1})
	t.Cleanup(func() { _ = client.Close() })
	opts.MaxWait = time.Minute
	opts.Cache = rediscache.New[string](client, t.Name(), rediscache.Options{})
	return ready(t, set, db, opts)
}

func (s scene) write(t *testing.T, key string) {
	t.Helper()
	check(t, s.writer.Write(t.Context(), s.db.commit("42", s.next), key))
}

// staleLoad starts a read that has seen the old row and goes no further until finish is called.
func (s scene) staleLoad(t *testing.T) (finish func()) {
	reached, resume := s.db.afterRead.stop()
	answer := getLater(t.Context(), s.reader, "42")
	<-reached
	return func() {
		resume()
		equal(t, "the read that began before the write", <-answer, s.old)
	}
}

func (s scene) cached(t *testing.T, want string) bool {
	t.Helper()
	wantGet(t, s.reader, "42", want)
	before := s.db.queries.Load()
	wantGet(t, s.reader, "42", want)
	return s.db.queries.Load() == before
}

func TestWriteClearsEverySpelling(t *testing.T) {
	for _, key := range []string{"42", "042", " 42.0"} {
		t.Run(key, func(t *testing.T) {
			inEveryScene(t, options{}, func(t *testing.T, s scene) {
				equal(t, "cached before", s.cached(t, s.old), true)
				s.write(t, key)
				equal(t, "cached after", s.cached(t, s.next), true)
			})
		})
	}
}

func TestSpellingsThatTheDatabaseTellsApart(t *testing.T) {
	inEveryScene(t, options{}, func(t *testing.T, s scene) {
		s.db.put("042", "another row")
		for range 2 {
			wantGet(t, s.reader, "42", s.old)
			wantGet(t, s.reader, "0042", absent)
			wantGet(t, s.reader, "042", "another row")
		}
	})
}

func TestLoadInFlightIsNotCachedAfterAWrite(t *testing.T) {
	inEveryScene(t, options{}, func(t *testing.T, s scene) {
		finish := s.staleLoad(t)
		s.write(t, "42")
		finish()
		wantGet(t, s.reader, "42", s.next)
	})
}

func TestLoadInFlightIsNotJoinedAfterAWrite(t *testing.T) {
	inEveryScene(t, options{}, func(t *testing.T, s scene) {
		finish := s.staleLoad(t)
		s.write(t, "42")
		wantGet(t, s.reader, "42", s.next)
		finish()
		wantGet(t, s.reader, "42", s.next)
	})
}

func TestLoadInFlightIsNotCachedAfterInvalidate(t *testing.T) {
	inEveryScene(t, options{}, func(t *testing.T, s scene) {
		finish := s.staleLoad(t)
		s.db.put("42", s.next)
		check(t, s.writer.Invalidate(t.Context(), "42"))
		finish()
		wantGet(t, s.reader, "42", s.next)
	})
}

func TestWriterDiesAfterCommit(t *testing.T) {
	inEveryScene(t, options{}, func(t *testing.T, s scene) {
		wantGet(t, s.reader, "42", s.old)
		dieAfter(t.Context(), s.writer, func() {
			wantGet(t, s.reader, "42", s.old) // would be cached again, but for the hold
			s.db.put("42", s.next)
		}, "42")
		wantGet(t, s.reader, "42", s.next)
	})
}

func TestWriterDiesWithALoadInFlight(t *testing.T) {
	inEveryScene(t, options{}, func(t *testing.T, s scene) {
		finish := s.staleLoad(t)
		dieAfter(t.Context(), s.writer, func() { s.db.put("42", s.next) }, "42")
		finish()
		wantGet(t, s.reader, "42", s.next)
	})
}

func TestOneWriterDoesNotFreeAnothersHold(t *testing.T) {
	inEveryScene(t, options{}, func(t *testing.T, s scene) {
		dieAfter(t.Context(), s.writer, func() {
			check(t, s.reader.Write(t.Context(), s.db.commit("42", s.old), "42"))
			wantGet(t, s.reader, "42", s.old)
			s.db.put("42", s.next)
		}, "42")
		wantGet(t, s.reader, "42", s.next)
	})
}

func TestCommitLandsAfterItsError(t *testing.T) {
	inEveryScene(t, options{}, func(t *testing.T, s scene) {
		wantErr(t, s.writer.Write(t.Context(), func(context.Context) error { return errDown }, "42"), errDown)
		wantGet(t, s.reader, "42", s.old)
		s.db.put("42", s.next)
		wantGet(t, s.reader, "42", s.next)
	})
}

func TestCommitOutlastsItsHold(t *testing.T) {
	inEveryScene(t, options{WriteTimeout: 100 * time.Millisecond}, func(t *testing.T, s scene) {
		// On a loaded machine the short deadline may pass before commit is called.
		testenv.Eventually(t, "a write to begin in time", func() bool {
			return s.writer.Write(t.Context(), func(context.Context) error {
				testenv.Eventually(t, "the hold to run out", func() bool { return s.cached(t, s.old) })
				s.db.put("42", s.next)
				return nil
			}, "42") == nil
		})
		wantGet(t, s.reader, "42", s.next)
	})
}

func TestHoldSurvivesAFullCache(t *testing.T) {
	db := newTable(numbers(100, 5000)...)
	g := ready(t, filledSet(t, numbers(100, 5000)...), db, options{Filled: true, CacheSize: 10, WriteTimeout: time.Hour, NotFoundTTL: time.Hour})
	dieAfter(t.Context(), g, func() {
		for _, key := range numbers(100, 5000) {
			get(t.Context(), g, key)
			get(t.Context(), g, key)
		}
		wantGet(t, g, "42", absent)
		db.put("42", "new")
	}, "42")
	wantGet(t, g, "42", "new")
}

func TestRedisCacheIsFlushedDuringAWrite(t *testing.T) {
	server, db := testenv.Redis(t), newTable()
	g := onRedisCache(t, server, filledSet(t, "1"), db, options{Filled: true, WriteTimeout: time.Hour, NotFoundTTL: time.Hour})
	check(t, g.Write(t.Context(), func(context.Context) error {
		server.Do("FLUSHALL")
		wantGet(t, g, "42", absent)
		db.put("42", "new")
		return nil
	}, "42"))
	wantGet(t, g, "42", "new")
}

func TestRedisCacheGoesBackToASnapshot(t *testing.T) {
	server, db, set := testenv.Redis(t), newTable("7"), filledSet(t, "7", "42")
	g := onRedisCache(t, server, set, db, options{Filled: true, WriteTimeout: time.Hour, NotFoundTTL: time.Hour})
	wantGet(t, g, "42", absent)
	wantGet(t, g, "7", "row 7")
	server.Do("SAVE")
	check(t, g.Write(t.Context(), db.commit("42", "new"), "42"))
	check(t, g.Write(t.Context(), db.commit("7", "new"), "7"))
	server.Kill()
	server.Restart()
	equal(t, "entries that came back", server.Do("DBSIZE"), "2")
	wantGet(t, g, "42", "new")
	wantGet(t, g, "7", "new")
	equal(t, "cache errors", g.Stats().CacheErrors, 0)
}

func TestRedisCacheOutage(t *testing.T) {
	server, db := testenv.Redis(t), newTable("1")
	g := onRedisCache(t, server, filledSet(t, "1"), db, options{Filled: true, WriteTimeout: time.Hour})
	check(t, g.Write(t.Context(), func(context.Context) error {
		db.put("2", "committed")
		server.Kill()
		return nil
	}, "2"))
	wantGet(t, g, "1", "row 1")
	wantGet(t, g, "2", "committed")
	if g.Write(t.Context(), db.commit("1", "new"), "1") == nil {
		t.Error("a write went ahead though it could not clear the cache")
	}
	server.Restart()
	testenv.Eventually(t, "the cache to be used again", func() bool {
		wantGet(t, g, "1", "row 1")
		return g.Stats().CacheHits > 0
	})
}
