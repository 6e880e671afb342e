package redisengine

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/redistrip"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// Options are those that redisfilter.Options documents, and some that it does not offer.
type Options struct {
	StartEmpty    bool
	TTL           time.Duration
	AllowRollback bool
	WaitReplicas  int
	WaitTimeout   time.Duration
	Mirror        bool

	// AnyVersion says that Create's caller named no version of its scheme, so the stored one stays.
	AnyVersion bool

	// Follow makes a handle answer from whichever filter has its name, as one just opened would,
	// and ErrNotFound while none has. Other handles distrust a filter that was made again empty.
	Follow bool
	// KeepLost is Follow, except for a filter that vanishes without being dropped or expiring. That
	// is kept with its settings, and is not ready for anyone until it is rebuilt or dropped. A handle
	// keeps only a filter that one of its calls has met. With AllowRollback it is just Follow.
	KeepLost bool
}

// Handle is on one filter in Redis. It is safe for concurrent use.
type Handle struct {
	router *redistrip.Router
	name   string
	key    string // of the header
	opts   Options

	configured *storedSpec // what Create was given
	late       bool        // Redis was out of reach then
	// firstCreated is the header's Created when the handle first saw it.
	firstCreated atomic.Pointer[storedSpec]

	view     atomic.Pointer[view] // the latest; every call checks it against Redis
	adopting sync.Mutex
	// lineage is the ID of the filter that was opened, or of a later one that was built.
	lineage     atomic.Pointer[string]
	audited     atomic.Pointer[time.Time] // when a cluster's nodes were last all there
	lastSpeller atomic.Pointer[knownSpeller]

	lookups, adds merger
	mirror        *mirror // nil unless the options ask for one
}

// Attach makes a handle without a round trip. The filter need not exist.
func Attach(client redis.UniversalClient, name string, opts Options) (*Handle, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	if opts.TTL < 0 || opts.WaitReplicas < 0 || opts.WaitTimeout < 0 {
		return nil, errors.New("TTL, WaitReplicas and WaitTimeout cannot be negative")
	}
	router, err := redistrip.NewRouter(client)
	if err != nil {
		return nil, err
	}
	opts.WaitTimeout = cmp.Or(opts.WaitTimeout, time.Second)
	opts.Follow, opts.KeepLost = opts.Follow || opts.KeepLost, opts.KeepLost && !opts.AllowRollback
	f := &Handle{router: router, name: name, key: keyPrefix + name + headerSuffix, opts: opts}
	f.view.Store(&view{})
	f.lookups.run, f.adds.run = f.has, f.add
	if opts.Mirror {
		f.mirror = newMirror(f)
	}
	return f, nil
}

func (f *Handle) opened(id string) bool {
	lineage := f.lineage.Load()
	return f.opts.Follow || lineage == nil || *lineage == id
}

// Spec is the filter's as last seen. Before that it is what Create was given, or zero.
func (f *Handle) Spec() stage.Spec { return f.view.Load().Spec.spec() }

// Origin is that of the filter that was published, as last seen.
func (f *Handle) Origin() string { return f.view.Load().Origin }

// Add implements bloomgate.Set.
func (f *Handle) Add(ctx context.Context, keys ...string) (added []bool, err error) {
	added, err = f.submit(ctx, &f.adds, &call{keys: keys, use: spell.ToStore})
	return added, f.named(err)
}

// Has implements bloomgate.Set.
func (f *Handle) Has(ctx context.Context, keys ...string) (maybe []bool, err error) {
	if f.mirror != nil {
		maybe, err = f.mirror.has(ctx, keys)
	} else {
		maybe, err = f.submit(ctx, &f.lookups, &call{keys: keys, use: spell.ToCheck})
	}
	return maybe, f.named(err)
}

// submit spells a call's keys before they join others', which spreads the work over the callers
// and keeps one caller's invalid key from failing the rest.
func (f *Handle) submit(ctx context.Context, m *merger, c *call) (_ []bool, err error) {
	if len(c.keys) == 0 {
		return []bool{}, nil
	}
	v := f.view.Load()
	if v.ID != "" {
		err = f.spellFor(c, v)
	}
	if v.ID == "" || err != nil && f.opts.Follow { // the name may have passed to a filter of another scheme
		if v, err = f.load(ctx); err != nil {
			return nil, err
		} else if !v.exists() {
			return nil, ErrNotFound
		}
		err = f.spellFor(c, v)
	}
	if err != nil {
		return nil, err
	}
	answers, err := m.do(ctx, c)
	if err == nil { // otherwise the call may have been given up, and still be running
		c.batch.Release()
	}
	return answers, err
}

// HasDigests reports whether each digest is present. It gives errs.Incompatible if the filter
// does not spell keys as spec does.
func (f *Handle) HasDigests(ctx context.Context, spec stage.Spec, digests []block.Digest) ([]bool, error) {
	if len(digests) == 0 {
		return []bool{}, nil
	}
	present, err := f.has(ctx, []*call{{spelling: stored(spec).spelling(), batch: &spell.Batch{Digests: digests}}})
	return present, f.named(err)
}
