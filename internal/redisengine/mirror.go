package redisengine

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// mirrorInterval is how long a mirror answers members before it looks at the header again.
const mirrorInterval = time.Second

// mirror is a local copy of the live tables. It may lack keys but has none that Redis never had,
// so its "maybe" is final and its "no" is put to Redis.
type mirror struct {
	filter *Handle
	state  atomic.Pointer[mirrorState]
	// due is when the header should next be read, as the time since born.
	due  atomic.Int64
	born time.Time
}

// mirrorState is the copies of one view's tables. It never changes.
type mirrorState struct {
	view   *view
	copies []*tableCopy
	err    error // why a table has no copy
}

type tableCopy struct {
	table
	bits   *block.Table
	filled chan struct{} // closed when the download has ended, well or not
	stop   context.CancelFunc
}

func newMirror(f *Handle) *mirror {
	m := &mirror{filter: f, born: time.Now()}
	m.state.Store(&mirrorState{view: &view{}})
	return m
}

// follow lets go of the tables that v lacks, and starts to download those that are new.
// The caller holds the filter's adopting.
func (m *mirror) follow(v *view) {
	old, next := m.state.Load().copies, &mirrorState{view: v}
	var tables []table
	if v.exists() && v.Content != unbuilt {
		tables = v.live(v.now)
	}
	for _, c := range old {
		if !holds(tables, c.ID) {
			c.stop()
		}
	}
	for _, t := range tables {
		if i := slices.IndexFunc(old, func(c *tableCopy) bool { return c.ID == t.ID }); i >= 0 {
			next.copies = append(next.copies, old[i])
		} else if c, err := m.copy(t); err == nil {
			next.copies = append(next.copies, c)
		} else {
			next.err = err
		}
	}
	m.state.Store(next)
	m.due.Store(int64(v.asked.Sub(m.born) + mirrorInterval))
}

func (m *mirror) copy(t table) (*tableCopy, error) {
	bits, err := block.NewTable(t.geometry())
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	c := &tableCopy{t, bits, make(chan struct{}), stop}
	go func() {
		defer close(c.filled)
		// If this fails, lookups go to Redis, and the copy learns their keys one by one.
		_ = m.filter.start().download(ctx, t, bits.MergeShard)
	}()
	return c, nil
}

// wait waits for the downloads that are running.
func (m *mirror) wait(ctx context.Context) error {
	state := m.state.Load()
	for _, c := range state.copies {
		select {
		case <-c.filled:
		case <-ctx.Done():
			for _, c := range state.copies {
				c.stop()
			}
			return ctx.Err()
		}
	}
	return state.err
}

// learn copies the digests that Redis has in a table: those found, or all if that is nil.
func (m *mirror) learn(t table, digests []block.Digest, found []bool) {
	for _, c := range m.state.Load().copies {
		for i := 0; c.ID == t.ID && i < len(digests); i++ {
			if found == nil || found[i] {
				c.bits.Add(digests[i])
			}
		}
	}
}

func (m *mirror) has(ctx context.Context, keys []string) ([]bool, error) {
	f := m.filter
	if now, due := int64(time.Since(m.born)), m.due.Load(); now > due && m.due.CompareAndSwap(due, now+int64(mirrorInterval)) {
		_, _ = f.load(ctx) // while Redis is out of reach, "maybe" is still true
	}
	answers, err := m.local(keys)
	if err != nil || !slices.Contains(answers, false) {
		return answers, err
	}
	var misses []string
	for i, key := range keys {
		if !answers[i] {
			misses = append(misses, key)
		}
	}
	remote, err := f.submit(ctx, &f.lookups, &call{keys: misses, use: spell.ToCheck})
	if err != nil {
		return nil, err
	}
	for i := range answers {
		if !answers[i] {
			answers[i], remote = remote[0], remote[1:]
		}
	}
	return answers, nil
}

func (m *mirror) local(keys []string) ([]bool, error) {
	state := m.state.Load()
	if len(state.copies) == 0 {
		return make([]bool, len(keys)), nil
	}
	v := state.view
	speller, err := m.filter.speller(v.Spec)
	if err != nil {
		return nil, err
	}
	batch, err := speller.Spell(spell.ToCheck, keys)
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	copies := state.copies
	if v.Spec.Window != 0 {
		for spec, now := v.Spec.spec(), v.time(v.clock()); len(copies) > 0 && spec.Expired(copies[0].stage(), now); {
			copies = copies[1:]
		}
	}
	answers := make([]bool, len(batch.Digests))
	if len(copies) == 1 {
		copies[0].bits.HasMany(batch.Digests, answers, nil)
		return batch.Any(answers), nil
	}
	for i, d := range batch.Digests {
		answers[i] = slices.ContainsFunc(copies, func(c *tableCopy) bool { return c.bits.Has(d) })
	}
	return batch.Any(answers), nil
}
