package redisengine

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate/internal/redistrip"
)

// maxTries bounds how often a call starts over because the filter changed under it.
const maxTries = 200

// errStale means that the header has changed, and the operation should try again.
var errStale = errors.New("the filter has changed")

// operation is one call's dealings with Redis.
type operation struct {
	*Handle
	v *view
	// now is Redis's clock at some moment of the call, or 0 before it is known. Windows go by it.
	now int64
	// answered is the replication IDs of the nodes that have answered.
	answered   []string
	redirected bool
	// journaled is how many of an add's first keys are in a rebuild's journal.
	journaled int
}

func (f *Handle) start() *operation { return &operation{Handle: f, v: f.view.Load()} }

func (o *operation) see(v *view, err error) error {
	if err == nil {
		o.v = v
		o.observe(v.now)
	}
	return err
}

func (o *operation) observe(now int64) {
	if o.now == 0 {
		o.now = now
	}
}

func (o *operation) reload(ctx context.Context) error { return o.see(o.load(ctx)) }

// change edits the header of a filter that exists, and stores it if that made a difference.
// Whenever the header is no longer the view's, edit runs again on the new one; after a lost
// reply that may already hold its own work.
func (o *operation) change(ctx context.Context, edit func(h *header)) error {
	return retry(func() error {
		if !o.v.exists() {
			return nil
		}
		h := o.v.clone()
		if edit(&h); reflect.DeepEqual(h, o.v.header) {
			return nil
		}
		v, err := o.commit(ctx, o.v, h)
		if errors.Is(err, errStale) {
			return cmp.Or(o.reload(ctx), errStale)
		}
		return o.see(v, err)
	})
}

func (o *operation) trip() *redistrip.Trip { return &redistrip.Trip{Identify: !o.opts.AllowRollback} }

func (o *operation) send(ctx context.Context, trip *redistrip.Trip) error {
	report, err := o.router.Send(ctx, trip)
	for _, node := range report.Nodes {
		if !slices.Contains(o.answered, node.History) {
			o.answered = append(o.answered, node.History)
		}
	}
	o.redirected = o.redirected || report.Redirected
	return err
}

// sendChecked sends a trip together with a look at the header: after the trip's commands if
// ordered, and otherwise alongside them. If the header is no longer the view's, it loads the
// new one and returns errStale. room is what the open table of a growing filter has left.
func (o *operation) sendChecked(ctx context.Context, trip *redistrip.Trip, ordered bool) (room int64, err error) {
	add := trip.Add
	if ordered {
		add = trip.Then
	}
	fields := redis.NewSliceCmd(ctx, "hmget", o.key, "rev", "room")
	add(o.key, fields)
	var clock *redis.TimeCmd
	if o.v.Spec.Window != 0 {
		clock = redis.NewTimeCmd(ctx, "time")
		add(o.key, clock)
	}
	if err := o.send(ctx, trip); err != nil {
		return 0, err
	}
	if clock != nil {
		o.observe(clock.Val().UnixNano())
	}
	// A view from before the clock stepped back leaves out tables that are live again.
	if text(fields, 0) == o.v.rev && (clock == nil || clock.Val().UnixNano() >= o.v.now) {
		return number(fields, 1), nil
	}
	return 0, cmp.Or(o.reload(ctx), errStale)
}

// unlessRetired turns errLost into errStale if the table was let go on purpose, by a rebuild or a window.
func (o *operation) unlessRetired(ctx context.Context, t table, err error) error {
	if !errors.Is(err, errLost) {
		return err
	}
	if err := o.reload(ctx); err != nil {
		return err
	}
	if o.v.exists() && holds(o.v.live(o.v.now), t.ID) {
		return errLost
	}
	return errStale
}

// retry runs attempt until it returns something other than errStale.
func retry(attempt func() error) error {
	for range maxTries {
		if err := attempt(); !errors.Is(err, errStale) {
			return err
		}
	}
	return errRestless
}

// problem says why the view cannot vouch for a "no", if the header alone shows it.
func (o *operation) problem() error {
	switch v := o.v; {
	case !v.exists():
		return ErrNotFound
	case v.Content == unbuilt && v.Build != nil:
		return errBuilding
	case v.Content == unbuilt && v.Lost:
		return errVanished
	case v.Content == unbuilt:
		return errUnbuilt
	case v.Lost:
		return errStandIn
	case v.Content == declaredEmpty && !o.opened(v.ID):
		// Whoever made it again took it for new. This handle knows that there were keys before.
		return errRecreated
	}
	return nil
}

// ready is problem, but never on the word of a view from before the call.
func (o *operation) ready(ctx context.Context) error {
	if o.problem() == nil {
		return nil
	}
	if err := o.reload(ctx); err != nil {
		return err
	}
	return o.problem()
}
