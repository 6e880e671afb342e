// Package folder is the server's own store: filters in memory, and on disk as a snapshot and a
// journal of the changes since.
package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store/folder/journal"
	"github.com/bloomgate/bloomgate/internal/atomicfile"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/wait"
)

// Options say how a folder is kept.
type Options struct {
	// Filters and Memory bound what it keeps.
	Filters int
	Memory  *quota.Budget
	// Relaxed makes Commit hand changes to the system, and syncs them to disk once a second.
	Relaxed bool
	// JournalBytes is how long the journal may get before a snapshot replaces it. It may also
	// grow to the size of the filters, so that snapshots at most double what is written.
	JournalBytes uint64
}

// Folder is a store.Store that is safe for concurrent use. A change lasts once a later Commit has returned nil.
type Folder struct {
	dir     string
	options Options
	lock    *flock.Flock
	journal *journal.Journal

	// clock gives filters replayAt, the time of the record that is being replayed. It is nil,
	// and so the system's, once the folder serves.
	clock    memfilter.Clock
	replayAt int64
	// dated is when the times on disk were last known to suit the wall clock.
	dated time.Time

	// mu is taken after an entry's mu. A filter comes or goes in one step with its record.
	mu      sync.RWMutex
	entries map[string]*entry
	uploads map[string]upload // by id
	garbage uint64            // bytes on disk that a snapshot would free, the journal aside

	// saving is held to write the snapshot or to free parts of it.
	saving sync.Mutex
	saved  []extent
	// full is the disk's refusal while a snapshot makes room, which changes must not take from it.
	full  atomic.Pointer[error]
	drops chan struct{} // ends the rest after a snapshot that failed

	replacing sync.Map // of a name to its *replacement

	stop   context.CancelFunc
	chores sync.WaitGroup
}

// Open opens a folder, or starts one. A damaged filter is reported by every call on it;
// damage that could be any filter's is an error here.
func Open(dir string, options Options) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("another server is using %s; stop it, or give this one another --data", dir)
	}
	f := &Folder{
		dir: dir, options: options, lock: lock, dated: time.Now(),
		entries: map[string]*entry{}, uploads: map[string]upload{}, drops: make(chan struct{}, 1),
	}
	if err := f.restore(); err != nil {
		if errors.Is(err, errs.Corrupt) {
			err = fmt.Errorf("%w; any filter may lack keys, so restore the folder from a backup, or move it away and fill the filters again", err)
		}
		return nil, errors.Join(err, lock.Close())
	}
	ctx, stop := context.WithCancel(context.Background())
	f.stop = stop
	f.chores.Go(func() { every(ctx, time.Second, nil, "syncing the journal", f.journal.Sync) })
	f.chores.Go(func() { every(ctx, time.Second, nil, "dropping expired filters", f.dropExpired) })
	f.chores.Go(func() {
		every(ctx, 100*time.Millisecond, f.drops, "taking a snapshot", func() error { return f.snapshotIfDue(ctx) })
	})
	return f, nil
}

func (f *Folder) restore() error {
	if _, err := os.Stat(f.snapshotPath()); errors.Is(err, fs.ErrNotExist) {
		// The journal comes first, so a snapshot without one is always damage.
		if err := journal.Create(f.dir); err != nil {
			return err
		}
		if err := atomicfile.Write(f.snapshotPath(), &snapshot{ctx: context.Background()}); err != nil {
			return err
		}
		if err := atomicfile.SyncDir(filepath.Join(f.dir, "..")); err != nil {
			return err
		}
	}
	f.clock, f.replayAt = func() int64 { return f.replayAt }, f.dated.UnixNano()
	from, err := f.loadSnapshot()
	if err != nil {
		return err
	}
	if f.journal, err = journal.Open(f.dir, from, new(replayer{Folder: f}).replay); err != nil {
		return err
	}
	f.clock = nil
	for name, e := range f.entries {
		if c := e.content.Load(); c.fault == nil {
			c.Core.UseSystemClock()
		} else if c != reserved {
			slog.Error("a filter is damaged, and answers with errors until it is replaced or dropped", "filter", name, "error", c.fault)
		}
		e.settle()
	}
	return errors.Join(atomicfile.Sweep(f.snapshotPath()), f.sweepUploads())
}

// every runs a chore until ctx ends. After a failure it rests unless it is woken, since a full
// disk stays full for a while.
func every(ctx context.Context, period time.Duration, wake <-chan struct{}, chore string, work func() error) {
	for rest := time.Duration(0); wait.For(ctx, period) == nil; {
		err := work()
		if err == nil || ctx.Err() != nil {
			rest = 0
			continue
		}
		slog.Error(chore+" failed", "error", err)
		rest = min(max(2*rest, time.Second), 30*time.Second)
		select {
		case <-time.After(rest):
		case <-wake:
		case <-ctx.Done():
		}
	}
}

func (f *Folder) lookUp(name string) *entry {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.entries[name]
}

func (f *Folder) all() []*entry {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return slices.Collect(maps.Values(f.entries))
}

// Open asks for a replacement first: one that ends before the lookup has left its filter.
func (f *Folder) Open(_ context.Context, name string) (store.Filter, error) {
	_, building := f.replacing.Load(name)
	if e := f.lookUp(name); e != nil && !e.expired() {
		return e, nil
	} else if building {
		return nil, store.ErrBuilding
	}
	return nil, store.ErrNotFound
}

func (f *Folder) Names(context.Context) (names []string, _ error) {
	for _, e := range slices.DeleteFunc(f.all(), (*entry).expired) {
		names = append(names, e.name)
	}
	return names, nil
}

func (f *Folder) Create(_ context.Context, name string, settings store.Settings) (store.Filter, error) {
	if e, err := f.live(name); e != nil || err != nil {
		return nil, cmp.Or(err, store.ErrExists)
	}
	e := f.newEntry(name)
	plan, err := settings.Spec.Plan(0)
	if err == nil {
		err = e.room.AtLeast(plan.Bytes + entryBytes)
	}
	if err == nil {
		err = e.start(settings)
	}
	if err == nil {
		err = f.insert(e, createRecord(e.name, settings, e.content.Load().Core))
	}
	if err != nil {
		e.room.End()
		return nil, err
	}
	return e, nil
}

// insert publishes a new entry.
func (f *Folder) insert(e *entry, record []byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.entries[e.name] != nil:
		return store.ErrExists
	case len(f.entries) >= f.options.Filters:
		return fmt.Errorf("%w: the server has its --max-filters of %d", quota.ErrNoRoom, f.options.Filters)
	}
	if err := f.diskReady(len(record)); err != nil {
		return err
	}
	e.last, f.entries[e.name] = f.journal.Append(record), e
	return nil
}

func (f *Folder) Drop(_ context.Context, name string) error {
	e := f.lookUp(name)
	if e == nil {
		return store.ErrNotFound
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.gone() {
		return store.ErrNotFound
	}
	return f.dropLocked(e)
}

// live is the entry of a name, or nil. One that has expired is dropped, so that the name is free.
func (f *Folder) live(name string) (*entry, error) {
	e := f.lookUp(name)
	if e == nil || !e.expired() {
		return e, nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.content.Load() == dropped:
		return nil, nil
	case e.expired():
		return nil, f.dropLocked(e)
	}
	return e, nil
}

func (f *Folder) dropExpired() error {
	for _, e := range slices.DeleteFunc(f.all(), func(e *entry) bool { return !e.expired() }) {
		if _, err := f.live(e.name); err != nil {
			return err
		}
	}
	return nil
}

// dropLocked leaves e.last alone: a snapshot that still lists e needs this record replayed.
func (f *Folder) dropLocked(e *entry) error {
	record := startRecord(nil, recordDrop, e.name)
	if err := f.journal.ReadyToFree(len(record)); err != nil {
		return refusedByDisk(err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.journal.Append(record)
	f.discard(e)
	return nil
}

// discard ends an entry once a record says so. The caller has its mu and the folder's.
func (f *Folder) discard(e *entry) {
	delete(f.entries, e.name)
	f.garbage += e.room.Bytes()
	e.content.Store(dropped) // whoever still has e must not keep its bits
	e.room.End()
	select {
	case f.drops <- struct{}{}:
	default:
	}
}

func (f *Folder) diskReady(length int) error {
	if err := f.full.Load(); err != nil {
		return refusedByDisk(*err)
	}
	return refusedByDisk(f.journal.Ready(length))
}

func refusedByDisk(err error) error {
	if err != nil {
		return fmt.Errorf("%w: the disk takes no writes: %w", quota.ErrNoRoom, err)
	}
	return nil
}

// Hold makes the changes until release last all together or not at all.
func (f *Folder) Hold() func() { return f.journal.Hold() }

// Ready reports why changes would be refused now.
func (f *Folder) Ready(context.Context) error { return f.diskReady(0) }

// Commit returns once every change so far is as durable as the Options ask.
func (f *Folder) Commit() error {
	if f.options.Relaxed {
		return refusedByDisk(f.journal.Flush())
	}
	return refusedByDisk(f.journal.Sync())
}

func (f *Folder) Close() error {
	f.stop()
	f.chores.Wait()
	return errors.Join(f.journal.Close(), f.lock.Close())
}

func (f *Folder) newEntry(name string) *entry {
	return &entry{folder: f, name: strings.Clone(name), room: f.options.Memory.Lease()}
}
