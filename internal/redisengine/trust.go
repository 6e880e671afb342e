package redisengine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bloomgate/bloomgate/internal/redistrip"
)

const (
	// auditInterval is how long a handle goes without asking all of a cluster's nodes who they
	// are. A node that restarts serves nothing for two seconds.
	auditInterval = time.Second
	// joinLimit bounds the wait for a new node, which is not listed until it owns a slot.
	joinLimit = 10 * time.Second
)

func subset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(s string) bool { return !slices.Contains(all, s) })
}

// checkHistories gives errRollback unless the nodes that answered have lost nothing since the filter was
// built or trusted.
//
// On a cluster, a node that went back to older data could hand a shard to one that did not. So
// every recorded node must still be there, which is checked when keys move and once a second.
func (o *operation) checkHistories(ctx context.Context) error {
	known := subset(o.answered, o.v.Histories)
	switch {
	case o.opts.AllowRollback:
		return nil
	case o.router.Clustered():
		if audited := o.audited.Load(); known && !o.redirected && audited != nil && time.Since(*audited) < auditInterval {
			return nil
		}
		return o.audit(ctx)
	case !known:
		return errRollback
	}
	return nil
}

func (o *operation) audit(ctx context.Context) error {
	o.audited.Store(nil)
	for start, try := time.Now(), 0; time.Since(start) < joinLimit; try++ {
		asked := time.Now()
		nodes, err := o.router.Census(ctx)
		if err != nil {
			return err
		}
		generation := o.v.Generation
		trusted, ok := admit(o.v.Histories, nodes)
		if !ok || slices.ContainsFunc(nodes, func(n redistrip.Node) bool {
			return slices.Contains(o.answered, n.History) && !slices.Contains(trusted, n.History)
		}) {
			return errRollback
		}
		if !subset(o.answered, trusted) {
			if err := redistrip.Pause(ctx, try); err != nil {
				return err
			}
			continue
		}
		// A node that has joined is recorded before an add on it returns, so that it will be missed.
		err = o.change(ctx, func(h *header) {
			if !subset(o.answered, h.Histories) && h.Generation == generation {
				h.Histories = slices.Compact(slices.Sorted(slices.Values(append(h.Histories, trusted...))))
			}
		})
		if err == nil {
			o.audited.Store(&asked)
		}
		return err
	}
	return errors.New("a node that answered is not among the cluster's primaries")
}

// admit reports whether the recorded nodes are all still there, and lists them with those
// newcomers that cannot have gone back to older data.
func admit(recorded []string, nodes []redistrip.Node) (trusted []string, ok bool) {
	for _, node := range nodes {
		if node.Pristine || slices.Contains(recorded, node.History) {
			trusted = append(trusted, node.History)
		}
	}
	return trusted, len(recorded) > 0 && subset(recorded, trusted)
}

// histories lists the present primaries' replication IDs. It is empty if they will not say and
// the options let that pass.
func (f *Handle) histories(ctx context.Context) ([]string, error) {
	nodes, err := f.router.Census(ctx)
	if errors.Is(err, redistrip.ErrNoIdentity) && f.opts.AllowRollback {
		return nil, nil
	}
	ids := make([]string, len(nodes))
	for i, node := range nodes {
		ids[i] = node.History
	}
	return ids, err
}

// Trust declares that the filter lost nothing in a restart, a failover or being made again.
// It refuses one that was never built or that lacks a shard.
func (f *Handle) Trust(ctx context.Context) error {
	o := f.start()
	return f.named(retry(func() error {
		histories, err := f.histories(ctx)
		if err != nil {
			return err
		}
		if err := o.reload(ctx); err != nil {
			return err
		}
		if err := o.problem(); err != nil && !errors.Is(err, errRecreated) && !errors.Is(err, errStandIn) {
			return err
		}
		if err := o.checkTables(ctx); err != nil {
			return err
		}
		generation := o.v.Generation
		err = o.change(ctx, func(h *header) {
			if h.Generation == generation {
				h.Histories, h.Content, h.Lost = histories, built, false
			}
		})
		if err == nil && o.v.Generation != generation {
			return errStale
		}
		return cmp.Or(err, o.problem())
	}))
}

// checkTables gives errLost unless every live shard is whole.
func (o *operation) checkTables(ctx context.Context) error {
	for _, t := range o.v.live(o.v.now) {
		if err := o.checkStamps(ctx, o.shardKeys(t)); err != nil {
			return o.unlessRetired(ctx, t, err)
		}
	}
	return nil
}
