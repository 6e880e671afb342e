package declared

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/config"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/keyreader"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/upkeep"
	"github.com/bloomgate/bloomgate/internal/wait"
)

// reading is one pass over a source. A filter's origin is its config.Filter.Source, a space and this.
type reading struct {
	Time    time.Time `json:"time"` // at its start
	Keys    []uint64  `json:"keys"` // of each list, or of all databases together
	Invalid uint64    `json:"invalid,omitempty"`
}

func (r *reading) origin(source string) string {
	text, _ := json.Marshal(r) // it holds nothing that can fail
	return source + " " + string(text)
}

// parseOrigin is nil for a filter that no server has read from a source.
func parseOrigin(origin string) *reading {
	_, text, _ := strings.Cut(origin, " ")
	r := new(reading)
	if json.Unmarshal([]byte(text), r) != nil {
		return nil
	}
	return r
}

func (r *reading) total() (keys uint64) {
	for _, n := range r.Keys {
		keys += n
	}
	return keys
}

// maxShrinkKey has, in the context of a fill, the share that its request gave.
type maxShrinkKey struct{}

func (f *stored) Rebuild(ctx context.Context, maxShrink *float64) error {
	ctx, cancel := context.WithCancel(context.WithValue(ctx, maxShrinkKey{}, maxShrink))
	defer cancel()
	defer context.AfterFunc(f.life, cancel)()
	err := f.keeper.Rebuild(ctx)
	if errors.Is(err, errs.Rebuilding) {
		return store.ErrBusy
	}
	return err
}

// fill replaces the filter with a new reading, or changes nothing.
func (f *stored) fill(ctx context.Context, job upkeep.Job) (keys uint64, err error) {
	var read reading
	r := f.Replacement
	r.Recipe.Capacity = f.capacity(job)
	r.MaxShrink = 1 // count goes by each list, and also knows a filter that was lost
	r.Origin = func() string { return read.origin(f.Filter.Source) }
	// The store asks for the keys once it keeps what any server adds. A row that was announced
	// before then is committed by the end of Settle.
	r.Keys = func(ctx context.Context, speller spell.Speller, use feed.Step) error {
		if err := job.Needed(ctx); err != nil {
			return err
		} else if job.Reason != upkeep.Requested && errors.Is(f.keeper.Status().Problem, errSuperseded) {
			return errs.Rebuilding
		} else if err := wait.For(ctx, f.Settle); err != nil {
			return err
		}
		read.Time = time.Now().UTC()
		if f.Kind == config.SQL {
			return f.readDatabases(ctx, &read, speller, use)
		}
		return f.readLists(ctx, &read, speller, use)
	}
	if err = f.prepare(ctx); err == nil {
		err = f.all.service.Fill(ctx, f.Name, r)
	}
	if errors.Is(err, store.ErrBusy) {
		return 0, errs.Rebuilding
	} else if err != nil {
		return 0, explained(err)
	}
	slog.Info("read a filter's source", "filter", f.Name, "reason", job.Reason, "keys", read.total(), "invalid", read.Invalid, "took", time.Since(read.Time))
	return read.total(), nil
}

// capacity is the declared one, unless the filter cannot grow and its source has outgrown that.
func (f *stored) capacity(job upkeep.Job) *uint64 {
	declared := f.Replacement.Recipe.Capacity
	least := job.Capacity
	if last := f.last.Load(); !f.Filter.Spec.Grow && last != nil && last.total() > f.Filter.Spec.Capacity {
		least = max(least, 2*last.total())
	}
	if least > f.Filter.Spec.Capacity {
		return &least
	}
	return declared
}

// prepare undoes what would outlast a replacement, and that no client can undo.
func (f *stored) prepare(ctx context.Context) error {
	var status store.Status
	h, err := f.open(ctx)
	if err == nil {
		status, err = h.Status(ctx)
	}
	switch {
	case errors.Is(err, errs.Corrupt):
		f.handle.Store(nil)
		return f.all.service.Store().Drop(ctx, f.Name)
	case !status.Expires.IsZero():
		return h.Filter.(store.Expirer).Expire(ctx, time.Time{})
	}
	return nil
}

func (f *stored) readDatabases(ctx context.Context, read *reading, speller spell.Speller, use feed.Step) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	idle := f.all.limits.Idle
	stall := time.AfterFunc(idle, func() { cancel(fmt.Errorf("the query has stalled for %v", idle)) })
	defer stall.Stop()
	in := feed.Input{Options: f.Reading, Databases: feed.Databases{Query: f.Query}}
	for _, from := range f.From {
		in.Databases.URLs = append(in.Databases.URLs, from.URL)
	}
	err := in.Feed(ctx, speller, func(b *feed.Batch) error {
		stall.Reset(idle)
		return use(b)
	})
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return cmp.Or(f.count(ctx, read, "the query", in.Totals, false), f.checkNotEmpty(ctx, read))
}

func (f *stored) readLists(ctx context.Context, read *reading, speller spell.Speller, use feed.Step) error {
	for _, from := range f.From {
		in := feed.Input{Options: f.Reading}
		in.Options.MaxBytes, in.Options.MaxHeld = f.all.limits.Bytes, 16<<20
		in.Options.Room = f.all.limits.Buffers.Lease().Rooms(ctx)
		if err := f.all.readList(ctx, from, &in, speller, use); err != nil {
			return err
		} else if err := f.count(ctx, read, from.Name, in.Totals, from.URL != ""); err != nil {
			return err
		}
	}
	return f.checkNotEmpty(ctx, read)
}

func (d *Filters) readList(ctx context.Context, from config.Location, in *feed.Input, speller spell.Speller, use feed.Step) error {
	if err := d.readers.Acquire(ctx, 1); err != nil {
		return err
	}
	defer d.readers.Release(1)
	if from.URL != "" {
		body, err := feed.Download(ctx, from.URL, d.limits.Slow)
		if err != nil {
			return fmt.Errorf("%s: %w", from.Name, err)
		}
		defer body.Close()
		in.Files = []keyreader.Input{keyreader.Reader(from.Name, body)}
		return in.Feed(ctx, speller, use)
	}
	before, err := from.Stat()
	if err != nil {
		return err
	}
	in.Files = []keyreader.Input{keyreader.File(from.Path)}
	if err := in.Feed(ctx, speller, use); err != nil {
		return err
	}
	after, err := from.Stat()
	if err == nil && os.SameFile(before, after) && (before.Size() != after.Size() || !before.ModTime().Equal(after.ModTime())) {
		err = fmt.Errorf("%s was written to while it was read", from.Path)
	}
	return err
}

func (f *stored) maxShrink(ctx context.Context) float64 {
	given, _ := ctx.Value(maxShrinkKey{}).(*float64)
	return *cmp.Or(given, &f.Replacement.MaxShrink)
}

// count adds a list to a reading, unless it has shrunk. Each is weighed alone, or a long one would
// hide that a short one was cut. With no earlier size to go by, an empty download counts as shrunk.
func (f *stored) count(ctx context.Context, read *reading, name string, totals keyreader.Totals, downloaded bool) error {
	i, keys := len(read.Keys), uint64(totals.Keys)
	read.Keys, read.Invalid = append(read.Keys, keys), read.Invalid+uint64(totals.Invalid)
	if last := f.last.Load(); last != nil && i < len(last.Keys) && last.Keys[i] > 0 {
		return shrunk(name, errs.Shrunk(last.Keys[i], keys, f.maxShrink(ctx)))
	} else if last == nil && downloaded {
		return shrunk(name, errs.Shrunk(0, keys, f.maxShrink(ctx)))
	}
	return nil
}

func (f *stored) checkNotEmpty(ctx context.Context, read *reading) error {
	if last := f.last.Load(); last != nil && last.total() == 0 { // it has been accepted so
		return nil
	}
	return shrunk("its source", errs.Shrunk(0, read.total(), f.maxShrink(ctx)))
}

func shrunk(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w; if that is right, POST to the filter's /rebuild?max_shrink=1, or set max-shrink", name, err)
}

// explained is an error with its advice in the words of the configuration, for the log and the description.
func explained(err error) error {
	return explanation{err, errs.Message(err, func(o errs.Option) string { return `"` + o.Name + ": " + cmp.Or(o.Value, "true") + `"` })}
}

// explanation has no Unwrap, by which the advice would be found and given again.
type explanation struct {
	cause error
	text  string
}

func (e explanation) Error() string        { return e.text }
func (e explanation) Is(target error) bool { return errors.Is(e.cause, target) }
