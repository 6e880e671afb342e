package upkeep_test

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/scheme"
	"github.com/bloomgate/bloomgate/internal/upkeep"
	"github.com/bloomgate/bloomgate/internal/wait"
	_ "github.com/bloomgate/bloomgate/normalize"
)

const fillTime = 20 * time.Second

var errDown = errors.New("down")

// state is a filter that processes share, and its source. The guard's and the blocklist's tests
// run a Keeper on Redis; these need hours of a fake clock.
type state struct {
	problem    error // that a probe sees
	hiddenLoss error // that only Info sees
	sourceErr  error
	overfull   bool
	building   bool

	generation, scans, infos int
}

type shared struct {
	mu sync.Mutex
	state
}

func (f *shared) with(change func(*state)) state {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.state)
	return f.state
}

func (f *shared) now() state { return f.with(func(*state) {}) }

func (f *shared) fill(ctx context.Context, job upkeep.Job) (uint64, error) {
	var busy bool
	if f.with(func(s *state) { busy, s.building = s.building, true }); busy {
		return 0, errs.Rebuilding
	}
	defer f.with(func(s *state) { s.building = false })
	if err := job.Needed(ctx); err != nil {
		return 0, err
	}
	if err := f.with(func(s *state) { s.scans++ }).sourceErr; err != nil {
		return 0, err
	}
	if err := wait.For(ctx, fillTime); err != nil {
		return 0, err
	}
	f.with(func(s *state) { s.generation, s.problem, s.hiddenLoss = s.generation+1, nil, nil })
	return 100, nil
}

func (f *shared) keep(t *testing.T, every time.Duration) *upkeep.Keeper {
	k := upkeep.New(upkeep.Options{
		Probe: func(context.Context) (string, error) {
			s := f.now()
			return strconv.Itoa(s.generation), s.problem
		},
		Info: func(context.Context) (bloomgate.Info, error) {
			s := f.with(func(s *state) { s.infos++ })
			return bloomgate.Info{Capacity: 100, Overfull: s.overfull}, s.hiddenLoss
		},
		Fill: f.fill, Every: every, Logger: slog.New(slog.DiscardHandler),
	})
	k.Start(t.Context())
	t.Cleanup(k.Close)
	return k
}

func between(t *testing.T, what string, got, least, most int) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s: got %d, want %d to %d", what, got, least, most)
	}
}

func TestProcessesShareTheWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := new(shared)
		keepers := []*upkeep.Keeper{f.keep(t, time.Hour), f.keep(t, time.Hour), f.keep(t, time.Hour)}
		wantAllReady := func() {
			t.Helper()
			for _, k := range keepers {
				if s := k.Status(); s.Problem != nil || s.Failures > 0 || !k.Trusted() || time.Since(s.LastFill) > 10*time.Second {
					t.Errorf("got %+v", s)
				}
			}
		}
		time.Sleep(fillTime + 2*time.Second)
		wantAllReady()
		between(t, "scans at the start", f.now().scans, 1, 1)

		f.with(func(s *state) { s.problem = bloomgate.ErrNotReady })
		time.Sleep(fillTime + 3*time.Second)
		wantAllReady()
		infos := f.now().infos
		time.Sleep(40 * time.Minute)
		between(t, "scans after a loss", f.now().scans, 2, 2)
		between(t, "readings of all the bits while idle", f.now().infos-infos, 0, 0)

		time.Sleep(21 * time.Minute)
		between(t, "scans after an interval", f.now().scans, 3, 3)
	})
}

func TestARebuildThatItsCallerGivesUpIsNoFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := new(shared).keep(t, 0)
		time.Sleep(2 * fillTime)
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(fillTime/2, cancel)
		err := k.Rebuild(ctx)
		if s := k.Status(); !errors.Is(err, context.Canceled) || s.Failures != 0 || s.LastError != nil {
			t.Errorf("got %v and %+v", err, s)
		}
	})
}

func TestAnotherProcessTakesOverAFill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := new(shared)
		dying := f.keep(t, 0)
		synctest.Wait()
		other := f.keep(t, 0)
		time.Sleep(fillTime - time.Second)
		dying.Close()
		time.Sleep(5*time.Second + fillTime + time.Millisecond)
		between(t, "the other's fills", int(other.Status().Fills), 1, 1)
	})
}

func TestALossDoesNotWaitOutAPause(t *testing.T) {
	for name, c := range map[string]struct {
		before      error // the filter's problem while the source fails
		outage      bool
		least, most int // tries in that hour
	}{
		"of a refresh":          {nil, false, 12, 30},
		"from before an outage": {bloomgate.ErrNotReady, true, 120, 170},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := new(shared)
				k := f.keep(t, 10*time.Minute)
				if err := k.Ready(t.Context()); err != nil {
					t.Fatal(err)
				}
				f.with(func(s *state) { s.problem, s.sourceErr = c.before, errDown })
				for range 3600 {
					k.Failed(c.before)
					time.Sleep(time.Second)
				}
				between(t, "tries", f.now().scans, c.least, c.most)
				for tries := f.now().scans; f.now().scans == tries; { // so that a whole pause lies ahead
					time.Sleep(time.Second)
				}
				if c.outage {
					f.with(func(s *state) { s.problem = errDown })
					time.Sleep(2 * time.Second)
				}
				f.with(func(s *state) { s.problem, s.sourceErr = bloomgate.ErrNotReady, nil })
				time.Sleep(fillTime + 2*time.Second)
				if s := k.Status(); s.Problem != nil || s.LastError != nil || s.Fills != 2 {
					t.Errorf("got %+v", s)
				}
			})
		})
	}
}

func TestALossThatOnlyTrafficSees(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := new(shared)
		k := f.keep(t, 0)
		time.Sleep(time.Minute)
		f.with(func(s *state) { s.hiddenLoss, s.sourceErr = bloomgate.ErrNotReady, errDown })
		k.Failed(bloomgate.ErrNotReady)
		time.Sleep(time.Minute)
		if s := k.Status(); !errors.Is(s.Problem, bloomgate.ErrNotReady) || !errors.Is(s.LastError, errDown) {
			t.Errorf("got %+v", s)
		}
		f.with(func(s *state) { s.sourceErr = nil })
		time.Sleep(time.Minute)
		between(t, "fills", int(k.Status().Fills), 2, 2)
	})
}

func TestFillThatLeavesItOverfullIsNotRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &shared{state: state{overfull: true}}
		f.keep(t, 0)
		time.Sleep(time.Hour)
		between(t, "scans: one to count the keys, and one with room for them", f.now().scans, 2, 2)
	})
}

// asked is a Set that notes whether a lookup got past its scheme.
type asked struct {
	bloomgate.Set
	answered bool
}

func (a *asked) Has(ctx context.Context, keys ...string) ([]bool, error) {
	maybe, err := a.Set.Has(ctx, keys...)
	a.answered = err == nil
	return maybe, err
}

func TestEverySchemeCanBeProbed(t *testing.T) {
	for _, name := range scheme.Names() {
		inner, err := bloomgate.NewSet(bloomgate.Config{Capacity: 1, Rate: 0.01, Scheme: name})
		if err != nil {
			t.Fatal(err)
		}
		set := &asked{Set: inner}
		if _, err := upkeep.ProbeSet(t.Context(), set); err != nil || !set.answered {
			t.Errorf("%s reads none of the samples: %v", name, err)
		}
	}
}
