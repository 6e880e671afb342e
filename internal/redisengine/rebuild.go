package redisengine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/redistrip"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
	"github.com/bloomgate/bloomgate/internal/wait"
)

// Rebuild implements bloomgate.Rebuilder. It makes the filter again if it is gone.
func (f *Handle) Rebuild(ctx context.Context, r bloomgate.Rebuild) error {
	if r.Keys == nil {
		return f.named(errors.New("a rebuild needs Keys"))
	}
	var spec stage.Spec
	resize := func(present *view) (_ stage.Spec, err error) {
		if present.ID == "" {
			return spec, ErrNotFound
		}
		spec = present.Spec.spec()
		spec.Scheme = f.schemeFor(spec.Scheme)
		spec, err = spec.Resized(f.sizeFor(&present.header, r.Capacity, r.Rate))
		return spec, err
	}
	return f.named(f.publish(ctx, resize, r.Settle, func(ctx context.Context, clock memfilter.Clock) (*memfilter.Filter, error) {
		return fill(ctx, spec, clock, r.Keys)
	}))
}

func fill(ctx context.Context, spec stage.Spec, clock memfilter.Clock, keys bloomgate.Source) (*memfilter.Filter, error) {
	speller, err := spec.Speller()
	if err != nil {
		return nil, err
	}
	local, err := memfilter.New(spec, clock)
	if err != nil {
		return nil, err
	}
	return local, speller.Pour(ctx, keys, func(b *spell.Batch) { local.AddBatch(nil, b) })
}

// A Builder makes the filter that Publish uploads. A windowed one should go by clock, which is Redis's.
type Builder func(ctx context.Context, clock memfilter.Clock) (*memfilter.Filter, error)

// Publish replaces the filter, or makes it, with what build returns and the keys that others add
// meanwhile; those are added to build's filter too. It calls build once settle has passed since
// writers learned of the rebuild. The result must spell keys as spec does, and may have any size.
func (f *Handle) Publish(ctx context.Context, spec stage.Spec, settle time.Duration, build Builder) error {
	return f.named(f.publish(ctx, func(*view) (stage.Spec, error) { return spec, nil }, cmp.Or(settle, -1), build))
}

// rebuild is the rebuilder's side of a build in the header.
type rebuild struct {
	*operation
	id        string
	spec      storedSpec
	made      bool     // the filter did not exist before
	histories []string // the primaries before the fence
	journal   *drain

	local     *memfilter.Filter
	uploaded  []upload
	expiresAt int64 // the filter's expiry when the first table was uploaded
}

// publish takes settle as bloomgate.Rebuild does.
func (f *Handle) publish(ctx context.Context, specOf func(*view) (stage.Spec, error), settle time.Duration, build Builder) error {
	r := &rebuild{operation: f.start(), id: newID()}
	r.journal = &drain{filter: f, id: r.id}
	err := r.raiseFence(ctx, specOf)
	if errors.Is(err, ErrRebuilding) || r.spec == (storedSpec{}) {
		return err
	}
	if err == nil {
		if settle == 0 && !r.unwritten() {
			settle = wait.Settle
		}
		err = r.run(ctx, settle, build)
	}
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	if err != nil && !r.abandon(ctx) {
		return fmt.Errorf("rebuilding: %w", err)
	}
	r.finish(ctx)
	return nil
}

// raiseFence takes the one turn to rebuild. From then on adds go to the journal too.
func (r *rebuild) raiseFence(ctx context.Context, specOf func(*view) (stage.Spec, error)) error {
	return retry(func() error {
		if err := r.reload(ctx); err != nil {
			return err
		}
		spec, err := specOf(r.v)
		if err == nil {
			err = r.checkSpec(ctx, spec)
		}
		if err != nil {
			return err
		}
		if r.v.exists() && r.v.building(r.id) {
			return nil // the last try went through, and its reply was lost
		} else if r.v.exists() && r.v.Build != nil {
			return cmp.Or(r.awaitLease(ctx, r.v.Build.ID), errStale)
		}
		if r.histories, err = r.Handle.histories(ctx); err != nil {
			return err
		}
		h := r.v.clone()
		if r.spec, r.made = stored(spec), !r.v.exists(); r.made {
			h = r.newHeader(r.v, spec, unbuilt, r.histories)
		}
		h.Build = &build{ID: r.id, Spec: r.spec}
		return r.see(r.commit(ctx, r.v, h))
	})
}

// unwritten reports whether no add came before the fence. After a loss or a rollback the header
// cannot tell.
func (r *rebuild) unwritten() bool {
	return r.v.Unwritten && !r.v.Lost && r.opened(r.v.ID) && subset(r.v.Histories, r.histories)
}

// awaitLease watches another rebuild's lease. It gives ErrRebuilding at a sign of life, and calls the
// rebuild off if the lease runs out, so a rebuilder that was killed blocks nobody for long.
func (r *rebuild) awaitLease(ctx context.Context, id string) error {
	for first, try := int64(0), 0; ; try++ {
		fields, clock := redis.NewSliceCmd(ctx, "hmget", r.key, "builder", "lease"), redis.NewTimeCmd(ctx, "time")
		if err := r.router.Do(ctx, r.key, fields, clock); err != nil {
			return err
		}
		switch lease := number(fields, 1); {
		case text(fields, 0) != id:
			return nil
		case clock.Val().Unix() > lease:
			return r.callOff(ctx, id)
		case try == 0:
			first = lease
		case lease != first:
			return ErrRebuilding
		}
		if err := redistrip.Pause(ctx, try); err != nil {
			return err
		}
	}
}

func (r *rebuild) run(ctx context.Context, settle time.Duration, build Builder) (err error) {
	var beating sync.WaitGroup
	ctx, stop := context.WithCancelCause(ctx)
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		stop(nil)
		beating.Wait()
	}()
	beating.Go(func() { stop(r.journal.beat(ctx)) })

	if err := r.sweep(ctx); err != nil { // a dead rebuilder's tables would take the room of ours
		return err
	}
	// An add that ended before the fence is in no journal. Its row is committed by the end of this wait.
	if err := wait.For(ctx, settle); err != nil {
		return err
	}
	if r.local, err = build(ctx, r.v.clock); err != nil {
		return err
	}
	if err := r.checkSpec(ctx, r.local.Spec()); err != nil {
		return err
	}
	if stored(r.local.Spec()).spelling() != r.spec.spelling() {
		return errors.New("the new filter does not spell keys as the rebuild announced")
	}
	return r.switchOver(ctx)
}

// abandon undoes a rebuild that failed, unless it turns out to have switched: the reply may be
// all that was lost. What it cannot undo is swept once the lease has run out.
func (r *rebuild) abandon(ctx context.Context) (switched bool) {
	if r.reload(ctx) != nil {
		return false
	}
	leftovers := tablesOf(r.uploaded)
	err := r.change(ctx, func(h *header) {
		if !h.building(r.id) {
			return
		}
		if h.dropBuild(); r.made && !h.Lost {
			leftovers, *h = h.all(), header{}
		}
	})
	if err != nil || r.v.exists() && r.v.Generation == r.id {
		return err == nil
	}
	_ = r.forEachKey(ctx, r.shardKeys(leftovers...), "unlink")
	_ = r.sweep(ctx)
	return false
}

// finish tidies up after the switch. The rebuild has succeeded whatever happens here.
func (r *rebuild) finish(ctx context.Context) {
	if r.v.ExpiresAt != r.expiresAt {
		_ = r.applyExpiry(ctx, &r.v.header, r.v.Tables...)
	}
	_ = r.sweep(ctx)
	most := int64(smallDatabase)
	if r.made { // a header that was lost has left all of its shards
		most = 0
	}
	_, _ = r.sweepOrphans(ctx, most)
}
