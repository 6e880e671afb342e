package guard_test

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/guard"
)

type (
	stringGuard = guard.Guard[string]
	options     = guard.Options[string]
)

const absent = "(not found)"

var errDown = errors.New("connection refused")

// table is a database whose queries and scans a test can stop at a chosen moment.
type table struct {
	mu             sync.Mutex
	rows           map[string]string
	queries, scans atomic.Int64
	afterRead      hook
	afterScan      hook
}

func newTable(keys ...string) *table {
	db := &table{rows: map[string]string{}}
	for _, key := range keys {
		db.rows[key] = "row " + key
	}
	return db
}

func (db *table) load(ctx context.Context, key string) (string, error) {
	db.queries.Add(1)
	db.mu.Lock()
	value, found := db.rows[key]
	db.mu.Unlock()
	if err := db.afterRead.run(ctx); err != nil {
		return "", err
	}
	if !found {
		return "", guard.ErrNotFound
	}
	return value, nil
}

func (db *table) loadMany(_ context.Context, keys []string) (map[string]string, error) {
	db.queries.Add(1)
	db.mu.Lock()
	defer db.mu.Unlock()
	values := map[string]string{}
	for _, key := range keys {
		if value, found := db.rows[key]; found {
			values[key] = value
		}
	}
	return values, nil
}

func (db *table) keys(ctx context.Context, add func(...string) error) error {
	db.scans.Add(1)
	db.mu.Lock()
	keys := slices.Collect(maps.Keys(db.rows))
	db.mu.Unlock()
	if err := add(keys...); err != nil {
		return err
	}
	return db.afterScan.run(ctx)
}

func (db *table) put(key, value string) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.rows[key] = value; value == absent {
		delete(db.rows, key)
	}
}

// commit is put as the argument of a Write.
func (db *table) commit(key, value string) func(context.Context) error {
	return func(context.Context) error {
		db.put(key, value)
		return nil
	}
}

// hook runs a function at the next passage of some point.
type hook struct {
	next atomic.Pointer[func(context.Context) error]
}

func (h *hook) once(f func(context.Context) error) { h.next.Store(&f) }

func (h *hook) run(ctx context.Context) error {
	if f := h.next.Swap(nil); f != nil {
		return (*f)(ctx)
	}
	return nil
}

// stop holds up the next passage until resume is called.
func (h *hook) stop() (reached <-chan struct{}, resume func()) {
	arrived, resumed := make(chan struct{}), make(chan struct{})
	h.once(func(ctx context.Context) error {
		close(arrived)
		select {
		case <-resumed:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return arrived, func() { close(resumed) }
}

// remoteSet stands for a filter across a network, which can be unreachable or lost.
type remoteSet struct {
	*bloomgate.MemorySet
	down, lost    atomic.Bool
	rebuilding    atomic.Bool
	beforeRebuild hook
	checks        atomic.Int64
	afterHas      hook
	afterAdd      hook
}

func (s *remoteSet) Traits() bloomgate.Traits {
	traits := s.MemorySet.Traits()
	traits.Local = false
	return traits
}

func (s *remoteSet) trouble() error {
	switch {
	case s.down.Load():
		return errDown
	case s.lost.Load():
		return bloomgate.ErrNotReady
	}
	return nil
}

func (s *remoteSet) Has(ctx context.Context, keys ...string) ([]bool, error) {
	s.checks.Add(1)
	if err := s.trouble(); err != nil {
		return nil, err
	}
	maybe, err := s.MemorySet.Has(ctx, keys...)
	return maybe, errors.Join(err, s.afterHas.run(ctx))
}

func (s *remoteSet) Add(ctx context.Context, keys ...string) ([]bool, error) {
	if err := s.trouble(); err != nil && !s.rebuilding.Load() {
		return nil, err
	}
	added, err := s.MemorySet.Add(ctx, keys...)
	return added, errors.Join(err, s.afterAdd.run(ctx))
}

func (s *remoteSet) Probe(context.Context) (string, error) { return "", s.trouble() }

func (s *remoteSet) Info(ctx context.Context) (bloomgate.Info, error) {
	if err := s.trouble(); err != nil {
		return bloomgate.Info{}, err
	}
	return s.MemorySet.Info(ctx)
}

func (s *remoteSet) Rebuild(ctx context.Context, r bloomgate.Rebuild) error {
	if s.down.Load() {
		return errDown
	}
	if err := s.beforeRebuild.run(ctx); err != nil {
		return err
	}
	s.rebuilding.Store(true)
	defer s.rebuilding.Store(false)
	err := s.MemorySet.Rebuild(ctx, r)
	if err == nil {
		s.lost.Store(false)
	}
	return err
}

// newSet makes a filter so strict that a test meets no false positive.
func newSet(t *testing.T, scheme string) *bloomgate.MemorySet {
	t.Helper()
	return must(bloomgate.NewSet(bloomgate.Config{Capacity: 10_000, Rate: 1e-12, Scheme: scheme}))(t)
}

// filledSet spares a test on the real clock the wait of a fill.
func filledSet(t *testing.T, keys ...string) *bloomgate.MemorySet {
	t.Helper()
	set := newSet(t, "")
	passFilter(t, set, keys...)
	return set
}

// start makes a guard that fills its filter from db, and does not wait for that. Unless opts says
// otherwise it audits nothing, since an audit would hide a wrong "no" from the test.
func start(t *testing.T, set bloomgate.Set, db *table, opts options) *stringGuard {
	t.Helper()
	opts.Audit = cmp.Or(opts.Audit, -1)
	return newGuard(t, set, db, opts)
}

func readyToAudit(t *testing.T, set bloomgate.Set, db *table) *stringGuard {
	t.Helper()
	g := newGuard(t, set, db, options{})
	check(t, g.Ready(t.Context()))
	return g
}

func newGuard(t *testing.T, set bloomgate.Set, db *table, opts options) *stringGuard {
	t.Helper()
	opts.AllWritesGuarded = !opts.Shadow
	opts.Keys, opts.Logger = db.keys, slog.New(slog.DiscardHandler)
	g := must(guard.New(t.Context(), set, db.load, opts))(t)
	t.Cleanup(g.Close)
	return g
}

func ready(t *testing.T, set bloomgate.Set, db *table, opts options) *stringGuard {
	t.Helper()
	g := start(t, set, db, opts)
	check(t, g.Ready(t.Context()))
	return g
}

// passFilter makes keys false positives, so that lookups of them reach the cache.
func passFilter(t *testing.T, set bloomgate.Set, keys ...string) {
	t.Helper()
	must(set.Add(t.Context(), keys...))(t)
}

func get(ctx context.Context, g *stringGuard, key string) string {
	value, err := g.Get(ctx, key)
	if errors.Is(err, guard.ErrNotFound) {
		return absent
	} else if err != nil {
		return "error: " + err.Error()
	}
	return value
}

func getLater(ctx context.Context, g *stringGuard, key string) <-chan string {
	return later(func() string { return get(ctx, g, key) })
}

func later[T any](f func() T) <-chan T {
	result := make(chan T, 1)
	go func() { result <- f() }()
	return result
}

// dieAfter runs a write whose goroutine ends right after commit, as a killed process would.
func dieAfter(ctx context.Context, g *stringGuard, commit func(), key string) {
	dead := make(chan struct{})
	go func() {
		defer close(dead)
		_ = g.Write(ctx, func(context.Context) error {
			commit()
			runtime.Goexit()
			return nil
		}, key)
	}()
	<-dead
}

func wantGet(t *testing.T, g *stringGuard, key, want string) {
	t.Helper()
	equal(t, "Get "+key, get(t.Context(), g, key), want)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wantErr(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func numbers(first, n int) []string {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = strconv.Itoa(first + i)
	}
	return keys
}
