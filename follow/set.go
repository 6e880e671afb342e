package follow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/follow/internal/changelog"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
	"github.com/bloomgate/bloomgate/internal/wait"
)

// ErrSetup means that a table cannot be followed as things are. The error says what mends that.
var ErrSetup = errors.New("cannot follow")

var errClosed = fmt.Errorf("%w: it is closed", bloomgate.ErrNotReady)

// Table is one column of a table in one database. Packages follow/postgres and follow/mysql make one.
type Table interface{ changelog.Table }

// Set is a [bloomgate.Set] in this process that has the keys of its tables. Once a commit has
// returned to any client, no lookup that starts later says "no" to its row. Whenever the Set cannot
// vouch for that it is [bloomgate.ErrNotReady], and mends itself. It is safe for concurrent use.
type Set struct {
	opts    Options
	speller spell.Speller
	shards  []*shard
	unready atomic.Int64 // shards whose keys may be missing

	bits     bits
	marks    marks
	barriers barriers
	rebuilds chan chan error
	counters counters

	life    context.Context // ends with Close
	close   context.CancelCauseFunc
	running sync.WaitGroup
}

// New starts to follow tables, which are the shards of one. cfg needs a Rate; a zero Capacity is
// taken from the tables, and the Set always grows. The context is for this call alone.
//
// A wrong set-up is [ErrSetup]. A database that is down is no error: the Set is not ready until it
// has scanned every table, which [Set.Ready] waits for. Call [Set.Close] when done.
func New(ctx context.Context, cfg bloomgate.Config, opts Options, tables ...Table) (*Set, error) {
	opts, err := opts.withDefaults()
	switch {
	case err != nil:
		return nil, err
	case len(tables) == 0 || slices.Contains(tables, nil):
		return nil, errors.New("there is no table to follow")
	case cfg.Window != 0:
		return nil, errors.New("a filter that follows a table cannot have a window: it would forget rows that exist")
	}
	cfg.Grow = true
	spec, err := stage.NewSpec(stage.Config(cfg), stage.Kind{})
	if err != nil {
		return nil, err
	}
	s := &Set{opts: opts, bits: bits{asked: spec}, rebuilds: make(chan chan error)}
	if s.speller, err = spec.Speller(); err != nil {
		return nil, err
	}
	ctx = spell.WithSpeller(ctx, s.speller)
	rows, err := check(ctx, tables)
	if err != nil {
		return nil, err
	}
	first, err := s.bits.sizedFor(rows)
	if err != nil {
		return nil, err
	}
	s.bits.route(first, nil)
	s.start(ctx, tables)
	return s, nil
}

func check(ctx context.Context, tables []Table) (rows uint64, _ error) {
	var (
		total  atomic.Uint64
		checks errgroup.Group
	)
	for _, table := range tables {
		checks.Go(func() error {
			rows, err := table.Check(ctx)
			total.Add(rows)
			if err == nil || ctx.Err() != nil || errors.Is(err, changelog.ErrUnreachable) {
				return ctx.Err()
			}
			return fmt.Errorf("%w %s: %w", ErrSetup, table, err)
		})
	}
	err := checks.Wait()
	return total.Load(), err
}

func (s *Set) start(ctx context.Context, tables []Table) {
	s.life, s.close = context.WithCancelCause(context.WithoutCancel(ctx))
	s.barriers.epoch, s.barriers.wanted = time.Now(), make(chan struct{}, 1)
	s.unready.Store(int64(len(tables)))
	for _, table := range tables {
		s.shards = append(s.shards, &shard{set: s, table: table})
	}
	for _, shard := range s.shards {
		s.running.Go(shard.run)
	}
	s.running.Go(s.runBarriers)
	s.running.Go(s.settleMarks)
	s.running.Go(s.maintain)
}

// Has implements [bloomgate.Set]. It waits for the database only if a key is absent, and once for all of them.
func (s *Set) Has(ctx context.Context, keys ...string) (maybe []bool, err error) {
	batch, err := s.speller.Spell(spell.ToCheck, keys)
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	if err := s.notReady(); err != nil {
		return nil, err
	}
	if maybe = s.bits.current.Load().HasBatch(nil, batch); !slices.Contains(maybe, false) {
		return maybe, nil
	}
	if !s.freshEnough(ctx) {
		if err := s.CatchUp(ctx); err != nil {
			return nil, err
		}
	}
	return s.bits.current.Load().HasBatch(maybe, batch), nil
}

// Add implements [bloomgate.Set]. Nobody needs to call it, and a key that is in no table goes at the next rebuild.
func (s *Set) Add(_ context.Context, keys ...string) (added []bool, err error) {
	batch, err := s.speller.Spell(spell.ToStore, keys)
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	return s.bits.add(batch), nil
}

// Info implements [bloomgate.Set].
func (s *Set) Info(context.Context) (bloomgate.Info, error) {
	if err := s.notReady(); err != nil {
		return bloomgate.Info{}, err
	}
	return bloomgate.Info(s.bits.current.Load().Info()), nil
}

// Traits implements [bloomgate.Describer].
func (s *Set) Traits() bloomgate.Traits {
	return bloomgate.Traits{Config: bloomgate.Config(s.bits.current.Load().Spec().Config), Local: true, Follower: s}
}

// Ready waits until the Set answers. If ctx ends first, the error says why it does not.
func (s *Set) Ready(ctx context.Context) error {
	for {
		err := s.CatchUp(ctx)
		if err == nil || s.life.Err() != nil {
			return err
		}
		if ended := wait.For(ctx, 10*time.Millisecond); ended != nil {
			return fmt.Errorf("%w: %w", ended, err)
		}
	}
}

func (s *Set) notReady() error {
	if s.life.Err() != nil {
		return errClosed
	}
	if s.unready.Load() > 0 {
		for _, shard := range s.shards {
			if _, err := shard.ready(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close stops following and closes the connections.
func (s *Set) Close() {
	s.close(errClosed)
	s.running.Wait()
}

// eachShard calls work for all shards at once.
func (s *Set) eachShard(work func(*shard) error) error {
	var others errgroup.Group
	for _, shard := range s.shards[1:] {
		others.Go(func() error { return work(shard) })
	}
	return errors.Join(work(s.shards[0]), others.Wait())
}
