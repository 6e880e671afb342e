package location

import (
	"context"
	"io"
	"time"
)

// A command on an endless pipe saves when another writer waits, and now and then for the sake
// of readers and crashes. A large filter stretches both times, so that most goes to the keys.
const (
	shortestTurn = time.Second
	longestTurn  = 30 * time.Second
	shortestCost = 3 // times what loading and saving take
	longestCost  = 20
)

// turns changes a file by turns: lock, load, change, save, unlock. Merging with what others
// saved meanwhile would need no turns, but it doubles counters and overfills stages.
// It is the saving half of an Editor.
type turns struct {
	file *file
	load func(context.Context) (io.WriterTo, error)

	content io.WriterTo
	changed bool
	started time.Time     // of this turn
	cost    time.Duration // of loading, or of saving if that was slower
}

// resume starts a turn, unless one is under way.
func (t *turns) resume(ctx context.Context) (err error) {
	if t.file.turn != nil {
		return nil
	}
	if err := t.file.takeTurn(ctx); err != nil {
		return err
	}
	start := time.Now()
	t.content = nil // two copies may not fit
	if t.content, err = t.load(ctx); err != nil {
		t.file.endTurn()
		return err
	}
	t.started, t.cost = time.Now(), max(t.cost, time.Since(start))
	return nil
}

// change is resume for a caller that is about to change the content.
func (t *turns) change(ctx context.Context) error {
	err := t.resume(ctx)
	t.changed = t.changed || err == nil
	return err
}

func (t *turns) Save(ctx context.Context) error {
	if t.changed {
		start := time.Now()
		if err := t.file.write(ctx, t.content); err != nil {
			return err
		}
		t.changed, t.cost = false, max(t.cost, time.Since(start))
	}
	t.file.endTurn()
	return nil
}

func (t *turns) SaveDue() bool {
	if t.file.turn == nil {
		return false
	}
	held := time.Since(t.started)
	return held > max(longestTurn, longestCost*t.cost) ||
		held > max(shortestTurn, shortestCost*t.cost) && t.file.turn.Wanted()
}

func (t *turns) Unsaved() bool { return t.changed }
