// Package declared keeps the filters of a server's configuration true to their sources. One that
// follows a table is in this process (followed.go). Any other is in the server's store, where all
// servers on one Redis share it (stored.go), and is read again as package upkeep decides (reading.go).
package declared

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/config"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/service"
	"github.com/bloomgate/bloomgate/internal/httpwire"
)

// Limits bound the reading of a source.
type Limits struct {
	// Bytes is the most that a list has, also once it is unpacked.
	Bytes int64
	// Slow is how long a download may take over 64 KiB, and Idle how long a query may give no row.
	Slow, Idle time.Duration
	// Buffers is the memory that readers of key files share with requests.
	Buffers *quota.Budget
}

// listsAtOnce bounds the memory that readers of key files take.
const listsAtOnce = 4

// filter is a declared filter of either kind.
type filter interface {
	service.Declared
	declaration() *config.Filter
	// start is called once it serves, and again at each reload that leaves its declaration as it was.
	start(ctx context.Context)
	close()
}

// Filters are those that a file declares. Load, Watch and Close must not overlap.
type Filters struct {
	path    string
	service *service.Filters
	limits  Limits
	readers *semaphore.Weighted

	current atomic.Pointer[map[string]filter]
	refused atomic.Bool // the file, when it was last loaded
}

// New declares nothing until [Filters.Load].
func New(path string, s *service.Filters, limits Limits) *Filters {
	d := &Filters{path: path, service: s, limits: limits, readers: semaphore.NewWeighted(listsAtOnce)}
	d.current.Store(&map[string]filter{})
	return d
}

// Load makes these the declared filters, or changes nothing. It does not wait for them to be filled.
func (d *Filters) Load(ctx context.Context, declarations []config.Filter) error {
	var (
		old      = *d.current.Load()
		prepared = make([]filter, len(declarations))
		work     errgroup.Group // a database that is down takes its time to say so
	)
	for i, c := range declarations {
		work.Go(func() (err error) {
			if f := old[c.Name]; f != nil && f.declaration().Digest == c.Digest {
				prepared[i] = f
			} else if c.Kind != config.Follow {
				prepared[i] = d.newStored(c, f)
			} else if prepared[i], err = d.newFollowed(ctx, c); err != nil {
				return fmt.Errorf("%s: %s: %w", c.At, c.Name, err)
			}
			return nil
		})
	}
	err := work.Wait()
	next, served := map[string]filter{}, map[string]service.Declared{}
	for i, f := range prepared {
		if name := declarations[i].Name; f != nil {
			next[name], served[name] = f, f
		}
	}
	if err != nil {
		closeAll(next, old)
		return err
	}
	d.service.Declare(served)
	d.current.Store(&next)
	closeAll(old, next)
	for _, f := range prepared {
		f.start(ctx)
	}
	return nil
}

// closeAll closes the filters that are not among those kept.
func closeAll(filters, kept map[string]filter) {
	var closing sync.WaitGroup
	for name, f := range filters {
		if kept[name] != f {
			closing.Go(f.close)
		}
	}
	closing.Wait()
}

// Watch loads the file again at each signal, until ctx ends.
func (d *Filters) Watch(ctx context.Context, signals <-chan os.Signal) {
	for {
		select {
		case <-signals:
			d.reload(ctx)
		case <-ctx.Done():
			return
		}
	}
}

func (d *Filters) reload(ctx context.Context) {
	declarations, err := config.Read(d.path)
	for _, c := range declarations {
		// A mistyped path must not take a filter out of service.
		if f := (*d.current.Load())[c.Name]; f == nil || f.declaration().Source != c.Source {
			err = errors.Join(err, c.CheckFiles())
		}
	}
	if err == nil {
		err = d.Load(ctx, declarations)
	}
	if d.refused.Store(err != nil); err != nil {
		slog.Error("the configuration is refused, and the one before it stays", "error", explained(err))
	} else {
		slog.Info("reloaded the configuration", "filters", len(declarations))
	}
}

// Close ends all reading and following.
func (d *Filters) Close() { closeAll(*d.current.Load(), nil) }

// describe gives the part of a description that the declaration has.
func describe(c *config.Filter) httpwire.Source {
	return httpwire.Source{Kind: string(c.Kind), From: c.Names(), Table: c.Table, Column: c.Column, Query: c.Query, EverySeconds: c.Every.Seconds()}
}
