package guard

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/guard/internal/cache"
	"github.com/bloomgate/bloomgate/internal/sqlkeys"
)

// Options adjust a [Guard]. On a Set from package follow every zero value works, and AllWritesGuarded,
// Keys and Filled mean nothing. Any other Set needs AllWritesGuarded or Shadow, and Keys or Filled.
type Options[V any] struct {
	// AllWritesGuarded vouches that every write of the table goes through [Guard.Write] or
	// [Guard.Invalidate] of a guard on this filter. For a filter in this process, that means no
	// second instance, not even during a deploy. A row that is inserted otherwise would be refused.
	AllWritesGuarded bool
	// Shadow checks every "no" and never acts on one, to try a filter out, or to learn whether
	// all writes are guarded. See [Stats.WrongNo].
	Shadow bool

	// Keys yields every key in the database, to fill and rebuild the filter. See [SQLKeys].
	Keys bloomgate.Source
	// Filled skips the fill at start. Set it for a filter that holds every key already, or that
	// reports [bloomgate.ErrNotReady] when it does not, as one in Redis does. An empty filter is
	// filled from Keys all the same.
	Filled bool
	// RebuildEvery schedules rebuilds, which shed deleted keys. Zero rebuilds only at need.
	RebuildEvery time.Duration
	// WriteTimeout is the deadline of a [Guard.Write], 5 seconds by default. The first fill and
	// every rebuild wait twice as long before they read Keys, for the writes that are in flight.
	WriteTimeout time.Duration

	// LoadMany loads up to 500 keys in one query, for [Guard.GetMany] and Warm. Its result has
	// the keys that exist, spelled as they were given. Without it each key is loaded alone.
	LoadMany func(ctx context.Context, keys []string) (map[string]V, error)
	// MaxLoads limits the loads that run at once, 32 by default.
	MaxLoads int
	// LoadTimeout limits a load, and also the wait for its turn. The default is 5 seconds.
	LoadTimeout time.Duration
	// MaxWait is how long a read waits for a filter or a cache outside this process: 250 ms by
	// default, and at most a third of what is left of its deadline. One that takes longer is
	// passed by until it answers in time again.
	MaxWait time.Duration

	// Cache is a cache that processes share. The default is one in this process.
	Cache Cache[V]
	// CacheSize is the number of entries in the default cache, 100,000 by default.
	CacheSize int
	// TTL is the longest that a value is cached, and NotFoundTTL the same for "not found". Each entry
	// lives up to a fifth less, so that entries made together do not expire together. Negative
	// caches none. The defaults are 5 minutes and 5 seconds if the cache hears of every write, and
	// otherwise none: that is, unless the Set follows the table, without AllWritesGuarded or for
	// a shared filter without Cache.
	TTL, NotFoundTTL time.Duration
	// Warm yields keys to load into the cache at start.
	Warm bloomgate.Source

	// Audit is the share of "no" answers that are checked against the database, from 0 to 1.
	// The default is a fiftieth of the filter's rate. The first ten of each second are checked
	// besides. Negative checks none.
	Audit float64
	// Logger hears of rebuilds, outages and wrong answers. The default is [slog.Default].
	Logger *slog.Logger
}

// Cache is a cache that processes share. Package guard/rediscache makes one.
// It has no methods to call or implement: an ordinary get and set cannot keep Write's promise.
type Cache[V any] interface{ cache.Sealed[V] }

// SQLKeys yields the keys that query selects, in one column, from every shard. Give it primaries:
// a replica may lack committed rows. NULLs are left out, and if one shard fails, the whole does.
// docs/sql.md says what a scan waits for and what it refuses.
func SQLKeys(query string, shards ...*sql.DB) bloomgate.Source {
	return sqlkeys.Source(query, shards...)
}

func (o Options[V]) check(followed bool) error {
	switch {
	case followed && o.Cache != nil:
		return errors.New("a guard on a followed Set cannot share its cache, which would miss the changes made while no process follows: leave Options.Cache out")
	case !followed && o.Keys == nil && !o.Filled:
		return errors.New("a guard needs Options.Keys to fill its filter, or Options.Filled if it holds every key already")
	case !followed && o.Keys == nil && o.RebuildEvery != 0:
		return errors.New("RebuildEvery needs Options.Keys")
	case o.RebuildEvery < 0 || o.WriteTimeout < 0 || o.LoadTimeout < 0 || o.MaxWait < 0 || o.MaxLoads < 0 || o.CacheSize < 0:
		return errors.New("RebuildEvery, WriteTimeout, LoadTimeout, MaxWait, MaxLoads and CacheSize cannot be negative")
	case !(o.Audit <= 1):
		return fmt.Errorf("an Audit of %v is out of range: it is a share, so 1%% is 0.01", o.Audit)
	case !followed && !o.AllWritesGuarded && !o.Shadow:
		return errors.New("a guard refuses rows that it did not hear of: give it a Set from package follow; or set Options.AllWritesGuarded if every write " +
			"goes through a guard on this filter, or Options.Shadow to check each refusal against the database")
	}
	return nil
}

func (o Options[V]) withDefaults(cacheSeesAllWrites bool) Options[V] {
	o.WriteTimeout = cmp.Or(o.WriteTimeout, 5*time.Second)
	o.MaxLoads = cmp.Or(o.MaxLoads, 32)
	o.LoadTimeout = cmp.Or(o.LoadTimeout, 5*time.Second)
	o.CacheSize = cmp.Or(o.CacheSize, 100_000)
	o.MaxWait = cmp.Or(o.MaxWait, 250*time.Millisecond)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	if cacheSeesAllWrites {
		o.TTL, o.NotFoundTTL = cmp.Or(o.TTL, 5*time.Minute), cmp.Or(o.NotFoundTTL, 5*time.Second)
	} else {
		// This process caches an answer; another writes the row; this one goes on giving the old answer.
		o.TTL, o.NotFoundTTL = cmp.Or(o.TTL, -1), cmp.Or(o.NotFoundTTL, -1)
	}
	return o
}

// settle bounds the time from the start of a write to its row being visible. It is more than the
// deadline because a COMMIT that was sent just in time lands after it.
func (o *Options[V]) settle() time.Duration { return 2 * o.WriteTimeout }

// renewal is how often the keys of pending writes are added again. It is well within the wait of
// any rebuild that has this guard's WriteTimeout, the default one, or a zero Settle.
func (o *Options[V]) renewal() time.Duration { return min(o.WriteTimeout/2, 2*time.Second) }
