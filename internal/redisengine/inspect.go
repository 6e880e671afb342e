package redisengine

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// survey runs read on the live tables of a filter that is ready, again if they were replaced meanwhile.
func (f *Handle) survey(ctx context.Context, read func(o *operation, spec stage.Spec, tables []table) error) error {
	return f.named(retry(func() error {
		o := f.start()
		if err := o.reload(ctx); err != nil {
			return err
		}
		if err := o.problem(); err != nil {
			return err
		}
		if _, err := o.sendChecked(ctx, o.trip(), false); err != nil { // so that the header's node is checked too
			return err
		}
		if err := read(o, o.v.Spec.spec(), o.v.live(o.now)); err != nil {
			return err
		}
		return o.checkHistories(ctx)
	}))
}

// Info implements bloomgate.Set. It reads all of the filter's bits.
func (f *Handle) Info(ctx context.Context) (bloomgate.Info, error) {
	return f.describe(ctx, func(o *operation, t table, c *block.Census) error {
		c.Geometry = t.geometry()
		return o.download(ctx, t, func(words []uint64, _ uint64) { c.CountShard(words) })
	})
}

// sampleBlocks is 32 KiB, which gives the count of a table at its capacity a standard error under 1%.
const sampleBlocks = 512

// Estimate is Info from a sample of each table: the first blocks of each part of one shard.
func (f *Handle) Estimate(ctx context.Context) (bloomgate.Info, error) {
	return f.describe(ctx, func(o *operation, t table, c *block.Census) error {
		g := t.geometry()
		c.Geometry = block.Geometry{Shards: 1, PartBlocks: min(g.PartBlocks, sampleBlocks/uint64(g.Probes)), Probes: g.Probes}
		trip, key, gets := o.trip(), o.shardKey(t, 0), make([]*redis.StringCmd, g.Probes)
		for part := range gets {
			first := uint64(part) * g.PartBlocks
			gets[part] = redis.NewStringCmd(ctx, "getrange", key, blockOffset(first), blockOffset(first+c.Geometry.PartBlocks)-1)
			trip.Add(key, gets[part])
		}
		if err := o.send(ctx, trip); err != nil {
			return err
		}
		var data []byte
		for _, get := range gets {
			data = append(data, get.Val()...)
		}
		if uint64(len(data)) != c.Geometry.Bytes() {
			return errLost
		}
		words := make([]uint64, len(data)/8)
		decodeWords(words, data)
		c.CountShard(words)
		return o.checkStamps(ctx, o.shardKeys(t))
	})
}

func (f *Handle) describe(ctx context.Context, count func(*operation, table, *block.Census) error) (bloomgate.Info, error) {
	var info stage.Info
	err := f.survey(ctx, func(o *operation, spec stage.Spec, tables []table) error {
		censuses := make([]block.Census, len(tables))
		for i, t := range tables {
			if err := count(o, t, &censuses[i]); err != nil {
				return o.unlessRetired(ctx, t, err)
			}
		}
		info = spec.Describe(stagesOf(tables), censuses)
		return nil
	})
	if err != nil {
		return bloomgate.Info{}, err
	}
	return bloomgate.Info(info), nil
}

// Download copies the filter into memory. Every add that ended before the call is in the copy.
func (f *Handle) Download(ctx context.Context) (*memfilter.Filter, error) {
	var local *memfilter.Filter
	err := f.survey(ctx, func(o *operation, spec stage.Spec, tables []table) (err error) {
		if len(tables) == 0 && spec.Window == 0 {
			local, err = memfilter.New(spec, nil)
			return err
		}
		bits := make([]*block.Table, len(tables))
		for i, t := range tables {
			if bits[i], err = block.NewTable(t.geometry()); err != nil {
				return err
			}
			if err := o.download(ctx, t, bits[i].LoadShard); err != nil {
				return o.unlessRetired(ctx, t, err)
			}
		}
		local = memfilter.FromTables(spec, nil, stagesOf(tables), bits)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return local, nil
}

// Explain reads the blocks that a lookup would. They are indexed by digest, stage and probe.
func (f *Handle) Explain(ctx context.Context, digests []block.Digest) (stages []stage.Stage, blocks [][][][block.Lanes]uint64, err error) {
	if len(digests) > keysATrip {
		return nil, nil, f.named(errors.New("too many spellings to explain"))
	}
	spelled := f.view.Load().Spec
	err = f.survey(ctx, func(o *operation, spec stage.Spec, tables []table) error {
		if stored(spec).spelling() != spelled.spelling() {
			return errRespelled
		}
		stages, blocks = stagesOf(tables), make([][][]lanes, len(digests))
		for i := range blocks {
			blocks[i] = make([][]lanes, len(tables))
		}
		trip := o.trip()
		readings := o.readAll(ctx, trip, tables, digests)
		if err := o.send(ctx, trip); err != nil {
			return err
		}
		for j, r := range readings {
			if err := o.blocks(ctx, r, func(i int, _ block.Probe, bits *lanes) { blocks[i][j] = append(blocks[i][j], *bits) }); err != nil {
				return o.unlessRetired(ctx, r.table, err)
			}
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	return stages, blocks, nil
}

// Probes is how many blocks a lookup of one digest reads, as last seen.
func (f *Handle) Probes() (n int) {
	for _, t := range f.view.Load().Tables {
		n += t.Probes
	}
	return max(n, 1)
}

// Status is what can be said of a filter without reading its bits.
type Status struct {
	Spec       stage.Spec
	Stages     []stage.Stage
	Bytes      uint64
	Rebuilding bool
	ExpiresIn  time.Duration // zero is never
	Problem    error         // why it is not ready, missing bits included, or nil
	// Added is false if the filter is known to have taken no add since it was made or replaced.
	// Within a Builder, an add that it does not tell of is one that Publish will keep.
	Added bool
}

// Status gives an error only if the filter does not exist or cannot be reached.
func (f *Handle) Status(ctx context.Context) (Status, error) {
	problem := f.survey(ctx, func(o *operation, _ stage.Spec, _ []table) error { return o.checkTables(ctx) })
	if problem != nil && (errors.Is(problem, ErrNotFound) || !errors.Is(problem, errs.NotReady)) {
		return Status{}, problem
	}
	v := f.view.Load()
	status := Status{Spec: v.Spec.spec(), Stages: stagesOf(v.live(v.now)), Rebuilding: v.Build != nil, Problem: errors.Unwrap(problem), Added: !v.Unwritten}
	for _, t := range v.live(v.now) {
		status.Bytes += t.geometry().Bytes()
	}
	if v.ExpiresAt != 0 {
		status.ExpiresIn = time.Duration(max(v.ExpiresAt-v.millis(), 1)) * time.Millisecond
	}
	return status, nil
}
