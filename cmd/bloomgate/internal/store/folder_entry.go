package store

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/explain"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// entryBytes is about what a filter takes besides its bits.
const entryBytes = 1 << 10

// entry is one filter of a folder. Lookups take no lock.
type entry struct {
	folder  *folder
	name    string
	content atomic.Pointer[content]
	expires atomic.Int64 // Unix milliseconds, or 0 for never
	items   atomic.Uint64
	watched watch

	// mu makes a change and its record one step, so the journal has changes in their true order.
	mu          sync.Mutex
	last        uint64 // the number of the latest record that content includes
	room        *quota.Lease
	dropped     bool
	replacement *replacement // collects added keys while new content is on its way
}

// content is what replacing a filter replaces.
type content struct {
	Settings
	core    *memfilter.Filter
	speller spell.Speller
	floor   uint64 // the memory that it was promised
	fault   error  // why it cannot answer; there is then no core
}

func newContent(core *memfilter.Filter, settings Settings) (c *content, err error) {
	c = &content{Settings: settings, core: core}
	if c.Spec = core.Spec(); c.Spec.Window != 0 {
		if c.floor, err = planned(c.Spec, 0); err != nil {
			return nil, err
		}
	}
	c.speller, err = c.Spec.Speller()
	return c, err
}

func damagedContent(cause string) *content {
	return &content{fault: fmt.Errorf("%w: its stored copy was damaged (%s); replace it or drop it", errs.NotReady, cause)}
}

// start gives the entry an empty filter.
func (e *entry) start(settings Settings) error {
	core, err := memfilter.New(settings.Spec, e.folder.now)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoRoom, err)
	}
	c, err := newContent(core, settings)
	e.content.Store(c)
	return err
}

// demand is the memory to have for adding n digests.
func (c *content) demand(n int) uint64 {
	if c.fault != nil {
		return entryBytes
	}
	return min(max(c.core.Demand(n), c.floor), 1<<62) + entryBytes
}

func (e *entry) settle() { e.room.Settle(e.content.Load().demand(0)) }

func (e *entry) expired() bool {
	at := e.expires.Load()
	return at != 0 && time.Now().UnixMilli() >= at
}

func (e *entry) gone() bool { return e.dropped || e.expired() }

func (e *entry) watch() *watch { return &e.watched }

func (e *entry) has(_ context.Context, buffer []bool, keys []string) ([]bool, error) {
	c := e.content.Load()
	if c.fault != nil {
		return nil, c.fault
	}
	batch, err := c.speller.Spell(spell.ToCheck, keys)
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	return c.core.HasBatch(buffer, batch), nil
}

// lockWith spells keys, which can be slow, and then takes e.mu unless it fails.
func (e *entry) lockWith(keys []string) (*content, *spell.Batch, error) {
	for {
		c := e.content.Load()
		if c.fault != nil {
			return nil, nil, c.fault
		}
		batch, err := c.speller.Spell(spell.ToStore, keys)
		if err != nil {
			return nil, nil, err
		}
		e.mu.Lock()
		gone := e.gone()
		if !gone && e.content.Load() == c {
			return c, batch, nil
		}
		e.mu.Unlock()
		if batch.Release(); gone {
			return nil, nil, ErrNotFound
		}
	}
}

// add journals every key, not only the new ones. One that is "already there" may be a false
// positive, and a replay, whose stages fill up at other points, need not repeat that.
func (e *entry) add(_ context.Context, buffer []bool, keys []string) (added []bool, err error) {
	c, batch, err := e.lockWith(keys)
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	defer e.mu.Unlock()
	digests := batch.Digests
	if err := e.folder.diskReady(len(digests) * c.speller.Hasher.DigestBytes()); err != nil {
		return nil, err
	}
	if c.Spec.Staged() {
		if err := e.room.AtLeast(c.demand(len(digests))); err != nil {
			return nil, err
		}
		defer e.settle()
	}
	if left := c.Spec.Capacity - min(e.items.Load(), c.Spec.Capacity); c.Strict && uint64(len(keys)) > left {
		added, err = addUpTo(c.core, buffer[:0], digests, left)
		digests = digests[:len(added)]
	} else {
		added = c.core.AddBatch(buffer, batch)
	}
	e.log(recordAdd, c, added, digests)
	if e.replacement != nil {
		e.replacement.collect(keys[:len(added)])
	}
	return added, err
}

// addUpTo adds raw keys until one more than left would be new.
func addUpTo(core *memfilter.Filter, added []bool, digests []block.Digest, left uint64) ([]bool, error) {
	for _, d := range digests {
		if left == 0 && !core.Has(d) {
			return added, ErrFull
		}
		isNew := core.Add(d)
		added, left = append(added, isNew), left-uint64(block.One(isNew))
	}
	return added, nil
}

// remove leaves a replacement alone: a key that stays is safe, and one removed twice is not.
func (e *entry) remove(_ context.Context, buffer []bool, keys []string) ([]bool, error) {
	c, batch, err := e.lockWith(keys)
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	defer e.mu.Unlock()
	if err := e.folder.diskReady(len(batch.Digests) * c.speller.Hasher.DigestBytes()); err != nil {
		return nil, err
	}
	removed, err := c.core.RemoveBatch(buffer, batch)
	if err != nil {
		return nil, err
	}
	taken := batch.Digests[:0]
	for i := range removed {
		if start, end := batch.Span(i); removed[i] {
			taken = append(taken, batch.Digests[start:end]...)
		}
	}
	e.log(recordRemove, c, removed, taken)
	return removed, nil
}

var recordBuffers = sync.Pool{New: func() any { return new([]byte) }}

// log journals an add or a remove that has just been made.
func (e *entry) log(kind byte, c *content, answers []bool, digests []block.Digest) {
	change := keysChange{items: uint64(block.CountTrue(answers))}
	if c.Spec.Window != 0 {
		change.time = e.folder.now() // not before the add's own, so a replay keeps the keys as long
	}
	buffer := recordBuffers.Get().(*[]byte)
	defer recordBuffers.Put(buffer)
	*buffer = c.speller.Hasher.AppendDigests(change.append(startRecord((*buffer)[:0], kind, e.name)), digests)
	e.last = e.folder.journal.Append(*buffer)
	e.count(kind, change.items)
}

func (e *entry) count(kind byte, items uint64) {
	if kind == recordRemove {
		items = -min(items, e.items.Load())
	}
	e.items.Add(items)
}

func (e *entry) expire(_ context.Context, at time.Time) error {
	var millis int64
	if !at.IsZero() {
		millis = max(at.UnixMilli(), 1)
	}
	record := le.AppendUint64(startRecord(nil, recordExpire, e.name), uint64(millis))
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.gone() {
		return ErrNotFound
	}
	if err := e.folder.diskReady(len(record)); err != nil {
		return err
	}
	e.last = e.folder.journal.Append(record)
	e.expires.Store(millis)
	return nil
}

func (e *entry) summary(context.Context) (Summary, error) {
	c := e.content.Load()
	if c.fault != nil {
		return Summary{}, c.fault
	}
	stages, _ := c.core.Stages()
	return summaryOf(c.Settings, stages, e.items.Load()), nil
}

func (e *entry) expiry(context.Context) (at time.Time, _ error) {
	if millis := e.expires.Load(); millis != 0 {
		at = time.UnixMilli(millis)
	}
	return at, nil
}

func (e *entry) measure(context.Context) (stage.Info, error) {
	c := e.content.Load()
	if c.fault != nil {
		return stage.Info{}, c.fault
	}
	return c.core.Info(), nil
}

func (e *entry) load(context.Context, *quota.Lease) (*memfilter.Filter, error) {
	c := e.content.Load()
	return c.core, c.fault
}

func (e *entry) explain(ctx context.Context, key string) (explain.Explanation, error) {
	c := e.content.Load()
	if c.fault != nil {
		return explain.Explanation{}, c.fault
	}
	return explain.Key(ctx, c.speller, explain.InMemory(c.core), key)
}

func (e *entry) speller(context.Context) (spell.Speller, error) {
	c := e.content.Load()
	return c.speller, c.fault
}
