// Package store keeps the server's named filters, in a folder or in Redis, within its limits.
// Both protocols work on a Store, so they give the same answers.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/explain"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// The errors that the protocols tell apart, beside the root package's.
var (
	ErrNotFound = errors.New("no such filter")
	ErrExists   = errors.New("the filter exists")
	ErrInvalid  = errors.New("invalid request")
	// ErrLimit means that one request is too large.
	ErrLimit = errors.New("over the limit")
	// ErrNoRoom means that the server's memory, disk or number of filters is used up.
	ErrNoRoom = quota.ErrNoRoom
	// ErrFull means that a Strict filter is at its capacity.
	ErrFull = errors.New("non scaling filter is full")
	// ErrBusy means that another request is replacing the filter.
	ErrBusy = errors.New("the filter is being replaced")
)

// Settings are what a filter is made with.
type Settings struct {
	Spec stage.Spec
	// Strict refuses new keys beyond the capacity, as RedisBloom's NONSCALING does.
	Strict bool
	// Expansion is what a RedisBloom client asked for. It is only reported back.
	Expansion uint16
}

// Summary is what RedisBloom's clients ask about a filter.
type Summary struct {
	Settings
	Stages   int
	Capacity uint64 // of all stages
	Bytes    uint64
	Items    uint64 // adds that reported a new key, less removes
}

func bytesOf(spec stage.Spec, stages []stage.Stage) (bytes uint64) {
	for _, st := range stages {
		bytes += spec.Bytes(st)
	}
	return bytes
}

func summaryOf(settings Settings, stages []stage.Stage, items uint64) Summary {
	s := Summary{Settings: settings, Stages: len(stages), Bytes: bytesOf(settings.Spec, stages), Items: items}
	for _, st := range stages {
		s.Capacity += st.Capacity
	}
	return s
}

// backend is where filters are kept. It is safe for concurrent use, as are its filters.
type backend interface {
	find(ctx context.Context, name string) (filter, error)
	create(ctx context.Context, name string, settings Settings) error
	// replace stores what produce gives, with the keys that are added meanwhile, in one step.
	// It holds publish during that step, if the step is this server's to order.
	replace(ctx context.Context, name string, produce producer, publish sync.Locker) error
	drop(ctx context.Context, name string) error
	names(ctx context.Context) ([]string, error)
	// hold makes the changes until release last all together or not at all, if it can.
	hold() (release func())
	commit() error
	ready(ctx context.Context) error
	close() error
}

// A producer is told the Spec of the filter to replace, or nil. It says how to spell the keys that
// are added meanwhile, and gives the function that makes the new filter.
type producer func(old *stage.Spec) (stage.Spec, maker, error)

type maker func(ctx context.Context, room *quota.Lease) (*memfilter.Filter, error)

// filter is one filter of a backend. Calls with a buffer reuse it for their answers, and keep no key.
type filter interface {
	add(ctx context.Context, buffer []bool, keys []string) ([]bool, error)
	has(ctx context.Context, buffer []bool, keys []string) ([]bool, error)
	remove(ctx context.Context, buffer []bool, keys []string) ([]bool, error)
	expire(ctx context.Context, at time.Time) error
	expiry(ctx context.Context) (time.Time, error)
	summary(ctx context.Context) (Summary, error)
	measure(ctx context.Context) (stage.Info, error)
	// load gives the bits for reading, on loan from room if it has to copy them.
	load(ctx context.Context, room *quota.Lease) (*memfilter.Filter, error)
	speller(ctx context.Context) (spell.Speller, error)
	explain(ctx context.Context, key string) (explain.Explanation, error)
	watch() *watch
}

// Store is safe for concurrent use. A change lasts once a later Commit has returned nil, and no
// client may be told of it before. That also covers the earlier adds that an "already there" rests on.
type Store struct {
	backend backend
	memory  *quota.Budget
	// gate is shared by calls and taken whole by a transaction, whose own Store has none.
	gate *sync.RWMutex
}

func (s *Store) enter() {
	if s.gate != nil {
		s.gate.RLock()
	}
}

func (s *Store) leave() {
	if s.gate != nil {
		s.gate.RUnlock()
	}
}

// Atomically runs work while this server does nothing else. Work must use the Store that it is
// given, and must not Commit.
func (s *Store) Atomically(work func(*Store)) {
	s.gate.Lock()
	defer s.gate.Unlock()
	defer s.backend.hold()()
	inside := *s
	inside.gate = nil
	work(&inside)
}

// Commit returns once every change so far is as durable as the server was asked to make it.
func (s *Store) Commit() error { return s.backend.commit() }

// Ready reports why changes would be refused now.
func (s *Store) Ready(ctx context.Context) error { return s.backend.ready(ctx) }

// Close ends the Store's own work. No call may be running.
func (s *Store) Close() error { return s.backend.close() }

func (s *Store) find(ctx context.Context, name string, keys []string) (filter, error) {
	if err := checkKeys(keys); err != nil {
		return nil, err
	}
	f, err := s.backend.find(ctx, name)
	if err != nil {
		if invalid := CheckName(name); invalid != nil {
			return nil, invalid
		}
	}
	return f, err
}

// Create makes an empty filter, or is ErrExists.
func (s *Store) Create(ctx context.Context, name string, settings Settings) error {
	if err := CheckName(name); err != nil {
		return err
	}
	s.enter()
	defer s.leave()
	return s.backend.create(ctx, name, settings)
}

// Drop removes a filter.
func (s *Store) Drop(ctx context.Context, name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	s.enter()
	defer s.leave()
	return s.backend.drop(ctx, name)
}

// Names lists the filters in order.
func (s *Store) Names(ctx context.Context) ([]string, error) {
	s.enter()
	defer s.leave()
	names, err := s.backend.names(ctx)
	slices.Sort(names)
	return names, err
}

// Add adds keys and reports whether each was new, reusing buffer. With ErrFull it gives the
// answers for the keys before the one that was refused. Any other error leaves no answers.
func (s *Store) Add(ctx context.Context, name string, buffer []bool, keys []string) ([]bool, error) {
	s.enter()
	defer s.leave()
	f, err := s.find(ctx, name, keys)
	if err != nil {
		return nil, err
	}
	added, err := f.add(ctx, buffer, keys)
	f.watch().adds.count(added)
	return added, err
}

// Has reports whether each key may be present, reusing buffer.
func (s *Store) Has(ctx context.Context, name string, buffer []bool, keys []string) ([]bool, error) {
	s.enter()
	defer s.leave()
	f, err := s.find(ctx, name, keys)
	if err != nil {
		return nil, err
	}
	maybe, err := f.has(ctx, buffer, keys)
	f.watch().checks.count(maybe)
	return maybe, err
}

// Remove takes keys out of a counting filter and reports whether each was present, reusing buffer.
func (s *Store) Remove(ctx context.Context, name string, buffer []bool, keys []string) ([]bool, error) {
	s.enter()
	defer s.leave()
	f, err := s.find(ctx, name, keys)
	if err != nil {
		return nil, err
	}
	removed, err := f.remove(ctx, buffer, keys)
	f.watch().removes.count(removed)
	return removed, err
}

// Expire drops a filter at a time. The zero time keeps it.
func (s *Store) Expire(ctx context.Context, name string, at time.Time) error {
	s.enter()
	defer s.leave()
	f, err := s.find(ctx, name, nil)
	if err != nil {
		return err
	}
	return f.expire(ctx, at)
}

// Expiry is when a filter will be dropped, or the zero time. It is no error that the filter cannot answer.
func (s *Store) Expiry(ctx context.Context, name string) (time.Time, error) {
	s.enter()
	defer s.leave()
	f, err := s.find(ctx, name, nil)
	if err != nil {
		return time.Time{}, err
	}
	return f.expiry(ctx)
}

// Summary describes a filter briefly.
func (s *Store) Summary(ctx context.Context, name string) (Summary, error) {
	s.enter()
	defer s.leave()
	f, err := s.find(ctx, name, nil)
	if err != nil {
		return Summary{}, err
	}
	return f.summary(ctx)
}

// Speller is how a filter reads keys now.
func (s *Store) Speller(ctx context.Context, name string) (spell.Speller, error) {
	f, err := s.peek(ctx, name)
	if err != nil {
		return spell.Speller{}, err
	}
	return f.speller(ctx)
}

// Explain shows how a filter comes to its answer for a key.
func (s *Store) Explain(ctx context.Context, name, key string) (explain.Explanation, error) {
	s.enter()
	defer s.leave()
	f, err := s.find(ctx, name, []string{key})
	if err != nil {
		return explain.Explanation{}, err
	}
	return f.explain(ctx, key)
}

// Export writes a filter as a file. Adds may go on meanwhile.
func (s *Store) Export(ctx context.Context, name string, file io.Writer) error {
	f, err := s.peek(ctx, name)
	if err != nil {
		return err
	}
	room := s.memory.Lease()
	defer room.End()
	core, err := f.load(ctx, room)
	if err == nil {
		_, err = core.WriteTo(file)
	}
	return err
}

// peek finds a filter for long work, which must not keep a transaction waiting.
func (s *Store) peek(ctx context.Context, name string) (filter, error) {
	s.enter()
	defer s.leave()
	return s.find(ctx, name, nil)
}

// Invalid marks an error as the request's fault.
func Invalid(err error) error { return fmt.Errorf("%w: %w", ErrInvalid, err) }
