package redisengine

import (
	"context"
	"slices"
	"time"
)

// smallDatabase is the most keys that a node may hold for a routine search for orphans, which
// then takes it some tens of milliseconds.
const smallDatabase = 100_000

// cleanupContext lets tidying up outlast a caller's cancellation, though not by much.
func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
}

// sweep removes the tables that the header lists as retired. Anyone may, and more than one.
func (o *operation) sweep(ctx context.Context) error {
	retired := o.v.Retired
	if len(retired) == 0 {
		return nil
	}
	if err := o.forEachKey(ctx, o.shardKeys(retired...), "unlink"); err != nil {
		return err
	}
	return o.change(ctx, func(h *header) {
		h.Retired = slices.DeleteFunc(h.Retired, func(t table) bool { return holds(retired, t.ID) })
	})
}

// sweepOrphans searches for shards that the header does not list, and removes them. They are left
// when the header is lost, or when a writer dies just after its late add made one again.
// It leaves out nodes with more than most keys, unless most is zero.
func (o *operation) sweepOrphans(ctx context.Context, most int64) (removed int, err error) {
	keys, err := o.router.Scan(ctx, o.shardPattern(), most)
	if err != nil {
		return 0, err
	}
	// The header is read after the search: a table is listed before its first shard is made.
	if err := o.reload(ctx); err != nil {
		return 0, err
	}
	var wanted []table
	if o.v.exists() {
		wanted = o.v.wanted()
	}
	keys = slices.DeleteFunc(keys, func(key string) bool {
		id, ours := o.tableOf(key)
		return !ours || holds(wanted, id)
	})
	return len(keys), o.forEachKey(ctx, keys, "unlink")
}
