package redisengine

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/redistrip"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// Create makes a filter if there is none of that name, and opens it. A service must be able to
// start, so a filter of another capacity or rate serves until the handle's next Rebuild, and if
// Redis is out of reach, the first call that reaches it makes or opens the filter.
func Create(ctx context.Context, client redis.UniversalClient, name string, spec stage.Spec, opts Options) (*Handle, error) {
	f, err := Attach(client, name, opts)
	if err != nil {
		return nil, err
	}
	v, err := f.configure(ctx, spec)
	if f.late = redistrip.Unreachable(err); f.late {
		return f, nil
	} else if err != nil {
		return nil, f.named(err)
	}
	return f.checkOpened(ctx, v)
}

// configure gives a new handle its Spec, and tries to make or open the filter.
func (f *Handle) configure(ctx context.Context, spec stage.Spec) (*view, error) {
	if err := f.checkSpec(ctx, spec); err != nil {
		return nil, err
	}
	f.configured = new(stored(spec))
	f.view.Store(&view{header: header{Spec: *f.configured}})
	o := f.start()
	err := o.reload(ctx)
	if err == nil && o.v.Content == declaredEmpty && len(o.v.Tables) == 0 {
		err = o.extend(ctx) // the first add would, but a lack of memory should show now
	}
	return o.v, err
}

// establish makes the configured filter if v has none, and otherwise checks that v's will do.
func (f *Handle) establish(ctx context.Context, v *view) (*view, error) {
	if v.exists() {
		if !f.accepts(v.Spec) && !f.accepts(v.Created) {
			want := f.configured.spec()
			want.Capacity, want.Rate = v.Spec.Capacity, v.Spec.Rate
			return nil, fmt.Errorf("%w: the stored filter and this one differ in %s; open it as it is, or rebuild or drop it",
				errs.Incompatible, v.Spec.spec().Difference(want))
		}
		return v, nil
	}
	histories, err := f.histories(ctx)
	if err != nil {
		return nil, err
	}
	h := f.newHeader(v, f.configured.spec(), unbuilt, histories)
	if f.opts.StartEmpty {
		h.Content = declaredEmpty
	}
	h.Lost = f.late && !f.opts.AllowRollback // Redis may have come back without it
	return f.commit(ctx, v, h)
}

// reconfigures reports whether a rebuild by this handle brings its configured size to the filter.
// It does not once a later configuration has come in, as in a rolling deployment.
func (f *Handle) reconfigures(h *header) bool {
	first := f.firstCreated.Load()
	return f.configured != nil && first != nil && *first == h.Created
}

// sizeFor is the capacity and rate of a rebuild that asks for these; zero keeps a value. Only
// what the configuration has changed counts, so one that has not leaves a grown filter as it is.
func (f *Handle) sizeFor(h *header, capacity uint64, rate float64) (uint64, float64) {
	if !f.reconfigures(h) {
		return capacity, rate
	}
	if f.configured.Capacity != h.Created.Capacity {
		capacity = max(capacity, f.configured.Capacity)
	}
	if f.configured.Rate != h.Created.Rate && rate == 0 {
		rate = f.configured.Rate
	}
	return capacity, rate
}

// schemeFor is the scheme of a rebuild: the stored one, unless the configuration names a later version of it.
func (f *Handle) schemeFor(stored string) string {
	if f.configured != nil && !f.opts.AnyVersion && spell.Version(f.configured.Scheme) > spell.Version(stored) &&
		spell.AtVersion(f.configured.Scheme, spell.Version(stored)) == stored {
		return f.configured.Scheme
	}
	return stored
}

// accepts reports whether a stored filter serves for the configured one.
func (f *Handle) accepts(stored storedSpec) bool {
	s := *f.configured
	if version := spell.Version(stored.Scheme); f.opts.AnyVersion || version < spell.Version(s.Scheme) {
		s.Scheme = spell.AtVersion(s.Scheme, version)
	}
	return s.sameButForSize(stored)
}

func (s storedSpec) sameButForSize(other storedSpec) bool {
	s.Capacity, s.Rate, s.WideHash = other.Capacity, other.Rate, other.WideHash // the rate decides the hash
	return s == other
}

// newHeader is the header of a filter that does not exist, as of absent.
func (f *Handle) newHeader(absent *view, spec stage.Spec, c content, histories []string) header {
	h := header{
		Version: layoutVersion, ID: newID(), Spec: stored(spec), Created: stored(spec),
		Histories: histories, Generation: newID(), Content: c, Unwritten: true, Watched: f.opts.KeepLost,
	}
	if absent.ID != "" { // the header was lost, perhaps without its shards
		h.Created, h.Retired, h.Unwritten = absent.Created, absent.all(), false
	}
	if f.opts.TTL != 0 {
		h.ExpiresAt = absent.millis() + ceilMillis(f.opts.TTL)
	}
	return h
}
