package declared

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/config"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/service"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/follow"
	"github.com/bloomgate/bloomgate/follow/mysql"
	"github.com/bloomgate/bloomgate/follow/postgres"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/httpwire"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/sqlurl"
	"github.com/bloomgate/bloomgate/internal/stage"
	"github.com/bloomgate/bloomgate/internal/wait"
)

var errBits = fmt.Errorf("%w: a filter that follows a table gives answers and not its bits, which would be stale at once", errors.ErrUnsupported)

// followed is a filter that follows a table.
type followed struct {
	config.Filter
	set   *follow.Set
	store service.Store

	stop       context.CancelFunc
	accounting sync.WaitGroup
}

func (d *Filters) newFollowed(ctx context.Context, c config.Filter) (filter, error) {
	f, room := &followed{Filter: c, store: d.service.Store()}, d.service.Memory.Lease()
	if err := store.Reserve(room, c.Spec, 0); err != nil {
		return nil, err
	}
	cfg := bloomgate.Config(c.Spec.Config)
	if c.Replacement.Recipe.Capacity == nil {
		cfg.Capacity = 0
	}
	var tables []follow.Table
	for _, from := range c.From {
		table := mysql.Table
		if strings.HasPrefix(sqlurl.Name(from.URL), "postgres:") {
			table = postgres.Table
		}
		tables = append(tables, table(from.URL, c.Table, c.Column))
	}
	var err error
	options := follow.Options{MaxStaleness: c.MaxStaleness, MaxWait: c.MaxWait, Logger: slog.With("filter", c.Name)}
	if f.set, err = follow.New(ctx, cfg, options, tables...); err != nil {
		room.End()
		return nil, err
	}
	ctx, f.stop = context.WithCancel(context.WithoutCancel(ctx))
	f.accounting.Go(func() { // it grows with its table, whatever the limit, and other filters must leave it room
		defer room.End()
		for ok := true; ok; ok = wait.For(ctx, 5*time.Second) == nil {
			room.Settle(f.bytes())
		}
	})
	return f, nil
}

func (f *followed) declaration() *config.Filter { return &f.Filter }

func (f *followed) start(ctx context.Context) {
	if err := f.reserve(ctx); err != nil && !errors.Is(err, store.ErrExists) {
		slog.Warn("the folder has no record of a followed filter", "filter", f.Name, "error", err)
	}
}

// reserve keeps the name in a folder, where a server that lacks this declaration would take it for
// an empty filter, or answer from the last reading of an earlier source.
func (f *followed) reserve(ctx context.Context) error {
	folder, ok := f.store.(interface{ Reserve(name string) error })
	if !ok {
		return nil
	}
	if earlier, err := f.store.Open(ctx, f.Name); err == nil && earlier.(store.Sourced).Origin() != "" {
		if err := f.store.Drop(ctx, f.Name); err != nil {
			return err
		}
	}
	return cmp.Or(folder.Reserve(f.Name), f.store.Commit())
}

func (f *followed) close() {
	f.stop()
	f.set.Close()
	f.accounting.Wait()
}

func (f *followed) Has(ctx context.Context, b *feed.Batch) ([]bool, error) {
	if !b.Asked.IsZero() {
		ctx = follow.AskedAt(ctx, b.Asked)
	}
	return f.set.Has(ctx, b.Keys...)
}

// Add succeeds whether or not the filter is ready, since the writer did not need to call it.
func (f *followed) Add(ctx context.Context, b *feed.Batch) ([]bool, error) {
	maybe, unknown := f.Has(ctx, b)
	added, err := f.set.Add(ctx, b.Keys...)
	if err != nil {
		return nil, err
	}
	for i := range added { // "new" is a "no"
		added[i] = added[i] && unknown == nil && !maybe[i]
	}
	// A stored filter of this name serves again if the declaration goes, and on a server that lacks it.
	hidden, err := f.store.Open(ctx, f.Name)
	if err == nil {
		_, err = hidden.Add(ctx, b)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, errs.NotReady) {
		return nil, err
	}
	return added, nil
}

func (f *followed) Remove(context.Context, *feed.Batch, bool) ([]bool, error) { return nil, errRemove }
func (f *followed) Info(ctx context.Context) (bloomgate.Info, error)          { return f.set.Info(ctx) }
func (f *followed) InfoIsCheap() bool                                         { return true }
func (f *followed) Rebuild(ctx context.Context, _ *float64) error             { return f.set.Rebuild(ctx) }

func (f *followed) Explain(context.Context, string) (store.Explanation, error) {
	return store.Explanation{}, errBits
}

func (f *followed) Load(context.Context, *quota.Lease) (*memfilter.Filter, error) {
	return nil, errBits
}

func (f *followed) Spec() stage.Spec {
	spec := f.Filter.Spec
	spec.Config = stage.Config(f.set.Traits().Config)
	return spec
}

func (f *followed) Speller() spell.Speller {
	speller, _ := f.Spec().Speller() // the Spec has been checked
	return speller
}

func (f *followed) bytes() uint64 {
	plan, _ := f.Spec().Plan(0) // the filter has been made by it
	return plan.Bytes
}

// problem says why a Set with these Stats does not answer, or is nil.
func problem(stats follow.Stats) error {
	switch {
	case stats.State == follow.Ready:
		return nil
	case stats.State == follow.Connecting && stats.LastError != nil:
		return fmt.Errorf("%w: it is connecting: %w", errs.NotReady, stats.LastError)
	}
	return fmt.Errorf("%w: it is %s", errs.NotReady, stats.State)
}

func (f *followed) Status(context.Context) (store.Status, error) {
	spec, stats := f.Spec(), f.set.Stats()
	return store.Status{
		Settings: store.Settings{Spec: spec}, Stages: []stage.Stage{{Capacity: spec.Capacity}}, Bytes: f.bytes(),
		Rebuilding: stats.State == follow.Scanning, Problem: problem(stats),
	}, nil
}

func (f *followed) Source() httpwire.Source {
	s, stats := describe(&f.Filter), f.set.Stats()
	s.State, s.Scans, s.InvalidKeys = string(stats.State), stats.Scans, stats.InvalidKeys
	s.Following = &httpwire.Following{LagSeconds: stats.Lag.Seconds(), Barriers: stats.Barriers, Changes: stats.Changes}
	if err := problem(stats); err != nil {
		s.Problem = err.Error()
	} else {
		s.Ready = true
	}
	if stats.LastError != nil {
		s.LastError = explained(stats.LastError).Error()
	}
	s.Failing = stats.State == follow.Stalled || !s.Ready && stats.LastError != nil
	return s
}
