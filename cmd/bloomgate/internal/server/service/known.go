package service

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/errs"
)

// known keeps every filter that the server has met open. Only an open filter in Redis can tell
// that it was lost from that it never was.
type known struct {
	store Store

	mu      sync.RWMutex
	open    map[string]*served
	sweepAt int // how many may be open before those that have gone are forgotten
}

func (k *known) lookUp(name string) *served {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return k.open[name]
}

func (k *known) find(ctx context.Context, name string) (*served, error) {
	if f := k.lookUp(name); f != nil {
		return f, nil
	}
	if err := CheckName(name); err != nil {
		return nil, err
	}
	name = strings.Clone(name) // out of a connection's buffer
	filter, err := k.store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.open[name] == nil {
		k.open[name] = &served{Filter: filter}
	}
	if len(k.open) > max(k.sweepAt, 1<<10) {
		k.sweepAt = 2 * len(k.open)
		go func() { _, _ = k.names(context.Background()) }() // after a failure the next sweep has more to do
	}
	return k.open[name], nil
}

func (k *known) forget(name string, f *served) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.open[name] == f {
		delete(k.open, name)
	}
}

// recall brings the store up to date with what this server knows of a name: a filter that was
// lost is there again, not ready, and one that was dropped or has expired is forgotten.
func (k *known) recall(ctx context.Context, name string) error {
	f := k.lookUp(name)
	if f == nil {
		return CheckName(name)
	}
	_, err := f.Status(ctx)
	if errors.Is(err, store.ErrNotFound) {
		k.forget(name, f)
	} else if err != nil && !errors.Is(err, errs.Corrupt) { // one that is damaged must still be dropped
		return err
	}
	return nil
}

func (k *known) names(ctx context.Context) ([]string, error) {
	names, err := k.store.Names(ctx)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return CheckName(name) != nil }) // the library allows more
	slices.Sort(names)
	k.mu.RLock()
	open := slices.Collect(maps.Keys(k.open))
	k.mu.RUnlock()
	stored := len(names)
	for _, name := range open {
		if _, found := slices.BinarySearch(names[:stored], name); found {
			continue
		} else if err := k.recall(ctx, name); err != nil {
			return nil, err
		} else if k.lookUp(name) != nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.sweepAt = 2 * len(k.open)
	return names, nil
}
