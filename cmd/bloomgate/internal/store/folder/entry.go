package folder

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// entryBytes is about what a filter takes besides its bits.
const entryBytes = 1 << 10

// entry is one filter of a folder, and a store.Filter. Lookups take no lock.
type entry struct {
	folder  *Folder
	name    string
	content atomic.Pointer[content]
	expires atomic.Pointer[time.Time] // nil for never
	items   atomic.Uint64
	renamed atomic.Pointer[entry] // where its content went; it is then dropped

	// mu makes a change and its record one step, so the journal has changes in their true order.
	mu    sync.Mutex
	last  uint64 // the number of the latest record that content includes
	added bool   // it has taken adds since it was last replaced
	room  *quota.Lease
}

// content is what replacing a filter replaces.
type content struct {
	*store.InMemory
	settings store.Settings
	floor    uint64 // the memory that it was promised
	fault    error  // why it cannot answer; it then has nothing else
}

var dropped = &content{fault: store.ErrNotFound}

func newContent(core *memfilter.Filter, settings store.Settings) (c *content, err error) {
	c = &content{settings: settings}
	if c.settings.Spec = core.Spec(); core.Spec().Window != 0 {
		plan, err := core.Spec().Plan(0)
		if err != nil {
			return nil, err
		}
		c.floor = plan.Bytes
	}
	c.InMemory, err = store.NewInMemory(core)
	return c, err
}

func damagedContent(cause string) *content {
	return &content{fault: fmt.Errorf("%w: its stored copy was damaged (%s); replace it or drop it", errs.NotReady, cause)}
}

// start gives the entry an empty filter.
func (e *entry) start(settings store.Settings) error {
	core, err := memfilter.New(settings.Spec, e.folder.clock)
	if err != nil {
		return err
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
	return min(max(c.Core.Demand(n), c.floor), 1<<62) + entryBytes
}

func (e *entry) settle() { e.room.Settle(e.content.Load().demand(0)) }

// expireAt takes Unix milliseconds, or 0 for never. From then on the monotonic clock counts, so
// that a wall clock which jumps ahead drops no filter.
func (e *entry) expireAt(millis int64) {
	if now := time.Now(); millis == 0 {
		e.expires.Store(nil)
	} else {
		e.expires.Store(new(now.Add(time.UnixMilli(millis).Sub(now))))
	}
}

// expiry goes by the wall clock as it is now set. The zero time is never.
func (e *entry) expiry() time.Time {
	if at := e.expires.Load(); at != nil {
		return at.Round(0).Add(stepSince(*at))
	}
	return time.Time{}
}

// stepSince is how far the wall clock has been set ahead since it was read for t, in whole seconds.
func stepSince(t time.Time) time.Duration {
	now := time.Now()
	return (now.Round(0).Sub(t) - now.Sub(t)).Round(time.Second) // Round(0) drops the monotonic reading
}

// unixMillis is a time as expireAt takes it.
func unixMillis(at time.Time) int64 {
	if at.IsZero() {
		return 0
	}
	return max(at.UnixMilli(), 1)
}

func (e *entry) expired() bool {
	at := e.expires.Load()
	return at != nil && time.Until(*at) <= 0
}

// current is the content, or dropped.
func (e *entry) current() *content {
	if e.expired() {
		return dropped
	}
	return e.content.Load()
}

func (e *entry) gone() bool { return e.current() == dropped }

// reading calls use on the content, if that can answer.
func reading[T any](e *entry, use func(*content) (T, error)) (none T, _ error) {
	c := e.current()
	if c.fault != nil {
		return none, c.fault
	}
	return use(c)
}

func (e *entry) Spec() stage.Spec  { return e.current().settings.Spec }
func (e *entry) InfoIsCheap() bool { return true }

func (e *entry) Speller() spell.Speller {
	speller, _ := reading(e, func(c *content) (spell.Speller, error) { return c.Speller(), nil })
	return speller
}

func (e *entry) Origin() string {
	origin, _ := reading(e, func(c *content) (string, error) { return c.Core.Origin, nil })
	return origin
}

// restoreOrigin is for an entry that does not serve yet.
func (e *entry) restoreOrigin(origin string) {
	if c := e.content.Load(); c.fault == nil {
		c.Core.Origin = origin
	}
}

func (e *entry) Has(ctx context.Context, b *feed.Batch) ([]bool, error) {
	return reading(e, func(c *content) ([]bool, error) { return c.Has(ctx, b) })
}

func (e *entry) Explain(ctx context.Context, key string) (store.Explanation, error) {
	return reading(e, func(c *content) (store.Explanation, error) { return c.Explain(ctx, key) })
}

func (e *entry) Info(ctx context.Context) (bloomgate.Info, error) {
	return reading(e, func(c *content) (bloomgate.Info, error) { return c.Info(ctx) })
}

func (e *entry) Load(context.Context, *quota.Lease) (*memfilter.Filter, error) {
	return reading(e, func(c *content) (*memfilter.Filter, error) { return c.Core, nil })
}

func (e *entry) Status(ctx context.Context) (status store.Status, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	c := e.current()
	if c == dropped {
		return status, c.fault
	} else if c.fault == nil {
		status, err = c.Status(ctx)
	}
	status.Settings, status.Problem, status.Items = c.settings, c.fault, new(e.items.Load())
	status.Added, status.Expires = e.added, e.expiry()
	_, status.Rebuilding = e.folder.replacing.Load(e.name)
	return status, err
}

// lockFor spells a batch, which can be slow, and then takes e.mu unless it fails.
func (e *entry) lockFor(b *feed.Batch) (*content, error) {
	for {
		c := e.current()
		if c.fault != nil {
			return nil, c.fault
		}
		if err := b.Spell(c.Speller()); err != nil {
			return nil, err
		}
		if err := e.folder.diskReady(len(b.Digests) * c.Speller().Hasher.DigestBytes()); err != nil {
			return nil, err
		}
		if e.mu.Lock(); e.current() == c {
			return c, nil
		}
		e.mu.Unlock()
	}
}

// Add journals every key, not only the new ones. One that is "already there" may be a false
// positive, and a replay, whose stages fill up at other points, need not repeat that.
func (e *entry) Add(_ context.Context, b *feed.Batch) (added []bool, err error) {
	c, err := e.lockFor(b)
	if err != nil {
		return nil, err
	}
	defer e.mu.Unlock()
	spec, digests := &c.settings.Spec, b.Digests
	if spec.Staged() {
		if err := e.room.AtLeast(c.demand(len(digests))); err != nil {
			return nil, err
		}
		defer e.settle()
	}
	if left := spec.Capacity - min(e.items.Load(), spec.Capacity); c.settings.Strict && uint64(len(digests)) > left {
		b.Answers, err = addUpTo(c.Core, b.Answers[:0], digests, left)
		digests = digests[:len(b.Answers)]
	} else {
		b.Answers = c.Core.AddBatch(b.Answers, &b.Batch)
	}
	e.log(recordAdd, c, b.Answers, digests)
	e.added = e.added || len(digests) > 0
	if r, ok := e.folder.replacing.Load(e.name); ok {
		r.(*replacement).collect(b.Keys[:len(b.Answers)])
	}
	return b.Answers, err
}

// addUpTo adds raw keys until one more than left would be new.
func addUpTo(core *memfilter.Filter, added []bool, digests []block.Digest, left uint64) ([]bool, error) {
	for _, d := range digests {
		if left == 0 && !core.Has(d) {
			return added, store.ErrFull
		}
		isNew := core.Add(d)
		added, left = append(added, isNew), left-uint64(block.One(isNew))
	}
	return added, nil
}

// Remove leaves a replacement alone: a key that stays is safe, and one removed twice is not.
func (e *entry) Remove(ctx context.Context, b *feed.Batch, skipAbsent bool) ([]bool, error) {
	c, err := e.lockFor(b)
	if err != nil {
		return nil, err
	}
	defer e.mu.Unlock()
	removed, err := c.Remove(ctx, b, skipAbsent)
	if err != nil {
		return nil, err
	}
	var taken []block.Digest
	for i := range removed {
		if start, end := b.Span(i); removed[i] {
			taken = append(taken, b.Digests[start:end]...)
		}
	}
	e.log(recordRemove, c, removed, taken)
	return removed, nil
}

var recordBuffers = sync.Pool{New: func() any { return new([]byte) }}

// log journals an add or a remove that has just been made.
func (e *entry) log(kind byte, c *content, answers []bool, digests []block.Digest) {
	change := keysChange{items: uint64(block.CountTrue(answers))}
	if c.settings.Spec.Window != 0 {
		change.time = time.Now().UnixNano() // not before the add's own, so a replay keeps the keys as long
	}
	buffer := recordBuffers.Get().(*[]byte)
	*buffer = c.Speller().Hasher.AppendDigests(change.append(startRecord((*buffer)[:0], kind, e.name)), digests)
	if e.last = e.folder.journal.Append(*buffer); cap(*buffer) <= 1<<20 {
		recordBuffers.Put(buffer)
	}
	e.count(kind, change.items)
}

func (e *entry) count(kind byte, items uint64) {
	if kind == recordRemove {
		items = -min(items, e.items.Load())
	}
	e.items.Add(items)
}

// Expire drops the filter at a time. The zero time keeps it.
func (e *entry) Expire(_ context.Context, at time.Time) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.gone() {
		return store.ErrNotFound
	}
	if err := e.folder.diskReady(0); err != nil { // the journal's slack holds so short a record
		return err
	}
	e.expireLocked(at)
	return nil
}

func (e *entry) expireLocked(at time.Time) {
	millis := unixMillis(at)
	e.last = e.folder.journal.Append(le.AppendUint64(startRecord(nil, recordExpire, e.name), uint64(millis)))
	e.expireAt(millis)
}
