package follow

import (
	"sync"
	"sync/atomic"

	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// bits is the filter that answers, and during a rebuild the one that will. All shards share it.
type bits struct {
	asked   stage.Spec
	current atomic.Pointer[filter]
	// writing is shared by adds and taken whole by route, so each add is either over before a
	// rebuild begins or made in both filters.
	writing sync.RWMutex
	next    *filter
}

// filter counts what has become of its keys.
type filter struct {
	*memfilter.Filter
	held    atomic.Uint64
	dead    atomic.Uint64 // of those held; too many if rows share a key
	outworn atomic.Bool   // whether any may be dead
}

// sizedFor makes a filter with room for as many rows again, unless the asked capacity holds them.
func (b *bits) sizedFor(rows uint64) (*filter, error) {
	spec := b.asked
	if rows >= spec.Capacity || spec.Capacity == 1 {
		spec.Capacity = max(2*rows, 1024)
	}
	core, err := memfilter.New(spec, nil)
	return &filter{Filter: core}, err
}

func (b *bits) route(current, next *filter) {
	b.writing.Lock()
	defer b.writing.Unlock()
	b.current.Store(current)
	b.next = next
}

func (b *bits) each(change func(*filter)) {
	b.writing.RLock()
	defer b.writing.RUnlock()
	if b.next != nil {
		change(b.next)
	}
	change(b.current.Load())
}

func (b *bits) add(batch *spell.Batch) (added []bool) {
	b.each(func(f *filter) {
		added = f.AddBatch(added, batch)
		var fresh uint64
		for _, isNew := range added {
			if isNew {
				fresh++
			}
		}
		f.held.Add(fresh)
	})
	return added
}

func (b *bits) lost(keys uint64) {
	b.each(func(f *filter) {
		f.dead.Add(keys)
		f.outworn.Store(true)
	})
}
