// Package store is where filters live, and the rules for making and changing them. The commands
// and both of the server's protocols work on a [Store], so a rule stands once.
package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// The errors that callers tell apart, beside the root package's.
var (
	ErrNotFound = errors.New("no such filter")
	ErrExists   = errors.New("the filter exists")
	// ErrBuilding is the ErrNotFound of a filter whose first content is on its way.
	ErrBuilding = fmt.Errorf("%w yet: it is being built", ErrNotFound)
	// ErrFull means that a Strict filter is at its capacity.
	ErrFull = errors.New("non scaling filter is full")
	// ErrBusy means that somebody else is replacing the filter.
	ErrBusy = errors.New("the filter is being replaced")
	// ErrDeclared refuses a change that only the server's configuration may make.
	ErrDeclared = errors.New("the filter is declared in the server's configuration")
	// ErrInvalid marks an error as the request's fault; see [Invalid].
	ErrInvalid = errors.New("invalid request")
)

type invalid struct{ error }

func (i invalid) Unwrap() []error { return []error{i.error, ErrInvalid} }

// Invalid makes an error also [ErrInvalid], and leaves its words alone.
func Invalid(err error) error { return invalid{err} }

// Store keeps filters by name.
type Store interface {
	// Open finds a filter, whether or not it is ready.
	Open(ctx context.Context, name string) (Filter, error)
	// Create makes an empty filter, or is ErrExists.
	Create(ctx context.Context, name string, settings Settings) (Filter, error)
	// Replace makes a filter or replaces it, in one step or not at all. Keys that others add
	// meanwhile are kept.
	Replace(ctx context.Context, name string, r Replacement) (bloomgate.Info, error)
	Drop(ctx context.Context, name string) error
	// Names lists the filters, in no order.
	Names(ctx context.Context) ([]string, error)
	// Close lets go of the store and of all that was opened from it, without saving.
	Close() error
}

// Filter is a bloomgate.Set for batches that may be hashed already. It follows its name through
// replacements. It keeps no key, and its answers may be in the batch's Answers.
type Filter interface {
	// Spec and Speller are the filter's as last seen. Java's formats have no Spec, and
	// a Speller that only refuses the keys that they cannot hold.
	Spec() stage.Spec
	Speller() spell.Speller

	// Has reports whether each key may be present. For a batch that is for storing, that is
	// whether adding the key would change nothing.
	Has(ctx context.Context, b *feed.Batch) (maybe []bool, err error)
	// Add reports whether each key was new. With ErrFull it gives the answers before the refusal.
	Add(ctx context.Context, b *feed.Batch) (added []bool, err error)
	// Remove reports whether each key was present. If one is not, it is [ErrAbsent] and
	// removes none, unless skipAbsent.
	Remove(ctx context.Context, b *feed.Batch, skipAbsent bool) (removed []bool, err error)
	Explain(ctx context.Context, key string) (Explanation, error)

	// Status reads none of the bits. It is no error that the filter cannot answer.
	Status(ctx context.Context) (Status, error)
	// Info reads all of the bits, and InfoIsCheap reports whether [Estimate] is worth it for a warning.
	Info(ctx context.Context) (bloomgate.Info, error)
	InfoIsCheap() bool
	// Load gives the bits for reading. If it has to copy them, it leases room first.
	Load(ctx context.Context, room *quota.Lease) (*memfilter.Filter, error)
}

// Saver is a Filter that writers take turns on, and whose changes last only once they are saved.
type Saver interface {
	// Begin takes the turn, as any change does.
	Begin(ctx context.Context) error
	// Save makes the changes so far last, and ends the turn.
	Save(ctx context.Context) error
	// SaveDue reports whether a command whose input may never end should Save now.
	SaveDue() bool
	// Unsaved reports whether there are changes that closing the store would drop.
	Unsaved() bool
}

// Expirer is a Filter that can be dropped at a time. The zero time keeps it.
type Expirer interface {
	Expire(ctx context.Context, at time.Time) error
}

// Sourced is a Filter that keeps its [Replacement.Origin].
type Sourced interface {
	// Origin is the filter's as last seen, or empty. It does no I/O.
	Origin() string
}

// Truster is a Filter that stops answering when it may have gone back to older data.
type Truster interface {
	Trust(ctx context.Context) error
}

// Trust declares that a filter has lost nothing.
func Trust(ctx context.Context, f Filter) error {
	if truster, ok := f.(Truster); ok {
		return truster.Trust(ctx)
	}
	return fmt.Errorf("%w: checksums decide whether this filter is whole; trust is for bloomgate's filters in Redis", errors.ErrUnsupported)
}

// Settings are what a filter is made with.
type Settings struct {
	Spec stage.Spec
	// Strict refuses new keys beyond the capacity, as RedisBloom's NONSCALING does.
	Strict bool
	// Expansion is what a RedisBloom client asked for. It is only reported back.
	Expansion uint16
}

// Status is what is known of a filter without reading its bits.
type Status struct {
	Settings
	Stages     []stage.Stage
	Bytes      uint64
	Items      *uint64   // adds that reported a new key, less removes; nil where nothing counts them
	Added      bool      // it may have taken adds since it was last replaced
	Rebuilding bool      // a replacement is on its way
	Expires    time.Time // zero is never
	Problem    error     // why it cannot answer, or nil
}

// cheapBytes is how much of a filter is worth reading just to warn that it is overfull.
const cheapBytes = 4 << 20

// small reports whether a filter of that Spec stays within cheapBytes.
func small(spec stage.Spec) bool {
	plan, err := spec.Plan(spec.Capacity)
	return err == nil && !spec.Grow && plan.Bytes <= cheapBytes
}

// BytesOf is the memory that stages take.
func BytesOf(spec stage.Spec, stages []stage.Stage) (bytes uint64) {
	for _, st := range stages {
		bytes += spec.Bytes(st)
	}
	return bytes
}

// Reserve leases the memory that a filter takes once it holds keys. A window counts with all its slices.
func Reserve(room *quota.Lease, spec stage.Spec, keys uint64) error {
	plan, err := spec.Plan(keys)
	if err != nil {
		return err
	}
	return room.AtLeast(plan.Bytes)
}
