package service

import (
	"context"
	"fmt"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/httpwire"
)

// Declared is a filter that the server fills itself. It is never store.ErrNotFound, which a
// client could take for an empty filter.
type Declared interface {
	store.Filter
	// Source says where its keys come from, and how that goes. It does no I/O.
	Source() httpwire.Source
	// Rebuild reads its source now. A maxShrink that is not nil stands for the declared one.
	Rebuild(ctx context.Context, maxShrink *float64) error
}

// Store has the filters that are not declared, and the content of those that are read into it.
func (k *known) Store() Store { return k.store }

// Declare makes these the declared filters. Each hides any stored filter of its name.
func (k *known) Declare(filters map[string]Declared) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for name, f := range k.open {
		if was, ok := f.Filter.(Declared); ok && was != filters[name] {
			delete(k.open, name)
		}
	}
	for name, filter := range filters {
		if f := k.open[name]; f == nil || f.Filter != store.Filter(filter) {
			k.open[name] = &served{Filter: filter}
		}
	}
}

// Declared is nil unless the name is a declared filter's. It does no I/O.
func (k *known) Declared(name string) (declared Declared) {
	if f := k.lookUp(name); f != nil {
		declared, _ = f.Filter.(Declared)
	}
	return declared
}

// CheckUndeclared is store.ErrDeclared if a client may not drop, replace or rename one of these.
func (k *known) CheckUndeclared(names ...string) error {
	for _, name := range names {
		if k.Declared(name) != nil {
			return fmt.Errorf("%w, so a client cannot drop, replace, rename or expire %q", store.ErrDeclared, name)
		}
	}
	return nil
}
