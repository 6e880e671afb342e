package folder

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/service"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/atomicfile"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/keyreader"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

var (
	ctx    = context.Background()
	update = flag.Bool("update", false, "write the golden folders that are missing")
)

func init() { slog.SetDefault(slog.New(slog.DiscardHandler)) }

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

// opened is a folder whose snapshots are taken only on request.
type opened struct {
	*service.Filters
	folder *Folder
	t      *testing.T
	dir    string
}

func tryOpen(t *testing.T, dir string, journalBytes uint64) (opened, error) {
	memory := &quota.Budget{Limit: 1 << 30}
	f, err := Open(dir, Options{Filters: 100, Memory: memory, JournalBytes: journalBytes})
	return opened{service.New(f, memory), f, t, dir}, err
}

func open(t *testing.T, dir string) opened {
	t.Helper()
	o, err := tryOpen(t, dir, 1<<40)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = o.Close() })
	return o
}

func batch(use spell.Use, keys ...string) *feed.Batch { return new(feed.Batch).Set(use, keys) }

func (o opened) upload(name string, file io.Reader) error {
	return o.Replace(ctx, name, store.Replacement{Whole: store.WholeFrom(file), Shed: true, MaxShrink: 1})
}

func copyOf(t *testing.T, dir string) string {
	copied := t.TempDir()
	must(0, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

// crash opens what is on disk after a commit, with nothing that closing would add.
func (o opened) crash() opened {
	o.folder.stop()
	o.folder.chores.Wait()
	must(0, o.Commit())
	dir := copyOf(o.t, o.dir)
	must(0, o.Close())
	return open(o.t, dir)
}

func (o opened) snapshot() { must(0, o.folder.takeSnapshot(ctx)) }

// beginSnapshot lists the filters now, and saves them as they are at end.
func (o opened) beginSnapshot() (end func()) {
	s := &snapshot{ctx: ctx, from: o.folder.journal.Next(), entries: o.folder.all(), sync: o.folder.journal.Sync}
	return func() { must(0, atomicfile.Write(o.folder.snapshotPath(), s)) }
}

// closeAsGolden leaves the folder without the zeros at its journal's end.
func (o opened) closeAsGolden() {
	must(0, o.Close())
	for _, path := range must(filepath.Glob(filepath.Join(o.dir, "journal-*"))) {
		must(0, os.Truncate(path, int64(len(bytes.TrimRight(must(os.ReadFile(path)), "\x00")))))
	}
}

func (o opened) dump(name string) *bytes.Buffer {
	var dump bytes.Buffer
	must(0, o.Dump(ctx, name, &dump))
	return &dump
}

func (o opened) create(name string, config stage.Config, counting bool) {
	must(0, o.Create(ctx, name, store.Settings{Spec: must(stage.NewSpec(config, stage.Kind{Counting: counting}))}))
}

func (o opened) add(name string, keys ...string) {
	must(o.Add(ctx, name, batch(spell.ToStore, keys...)))
}

func (o opened) export(name string) *bytes.Buffer {
	var file bytes.Buffer
	must(0, o.Export(ctx, name, &file))
	return &file
}

func (o opened) answers(name string, want bool, keys ...string) {
	o.t.Helper()
	if i := slices.Index(must(o.Has(ctx, name, batch(spell.ToCheck, keys...))), !want); i >= 0 {
		o.t.Fatalf("%s answers %v for %q", name, !want, keys[i])
	}
}

// At this rate no false positive occurs, so a filter must agree with its map both ways.
const exact = 1e-12

func TestFolderAgreesWithMapsThroughSnapshotsAndCrashes(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 0))
		o, model := open(t, t.TempDir()), map[string]map[string]int{}
		names := []string{"growing-a", "growing-b", "counting-a", "counting-b"}
		endSnapshot := func() {}
		for range 400 {
			i, key := random.IntN(len(names)), fmt.Sprint(random.IntN(60))
			name, twin, counting := names[i], names[i^1], i >= 2
			switch roll := random.IntN(100); {
			case model[name] == nil && counting:
				o.create(name, stage.Config{Capacity: 100, Rate: exact}, true)
				model[name] = map[string]int{}
			case model[name] == nil:
				o.create(name, stage.Config{Capacity: 4, Rate: exact, Grow: true}, false)
				model[name] = map[string]int{}
			case roll < 2:
				must(0, o.Drop(ctx, name))
				delete(model, name)
			case roll < 6:
				must(0, o.upload(twin, o.export(name)))
				model[twin] = maps.Clone(model[name])
			case roll < 8:
				o.snapshot()
				endSnapshot = o.beginSnapshot()
			case roll < 12:
				endSnapshot()
				o = o.crash()
				endSnapshot = o.beginSnapshot()
			case roll < 15:
				must(o.folder.freeDropped())
				o = o.crash()
				endSnapshot = o.beginSnapshot()
			case roll < 22:
				must(0, o.Rename(name, twin, true))
				model[twin] = model[name]
				delete(model, name)
			case roll < 25:
				must(0, o.Copy(ctx, name, twin, true))
				model[twin] = maps.Clone(model[name])
			case counting && model[name][key] > 0:
				must(o.Remove(ctx, name, batch(spell.ToStore, key), false))
				model[name][key]--
			default:
				o.add(name, key)
				model[name][key]++
			}
			if got := must(o.Names(ctx)); !slices.Equal(got, slices.Sorted(maps.Keys(model))) {
				t.Fatalf("seed %d: the folder has %q", seed, got)
			}
			for name, counts := range model {
				for key, count := range counts {
					o.answers(name, count > 0, key)
				}
			}
		}
	}
}

func TestAddsSinceAReplacementAreRemembered(t *testing.T) {
	t.Parallel()
	o := open(t, t.TempDir())
	check := func(when string, want bool) {
		t.Helper()
		for _, by := range []string{"in memory", "in the journal", "in a snapshot"} {
			if got := must(o.Status(ctx, "f")).Added; got != want {
				t.Errorf("%s, %s: Added is %v", when, by, got)
			}
			if by == "in the journal" {
				o.snapshot()
			}
			o = o.crash()
		}
	}
	o.create("f", stage.Config{Capacity: 100, Rate: exact}, false)
	o.add("f")
	check("when it is new", false)
	o.add("f", "a")
	check("after an add", true)
	must(0, o.upload("f", o.export("f")))
	check("after a replacement", false)
	o.add("f", "a")
	check("after an add that sets no bit", true)
}

// wideRanges are a few bytes each, and over 6,000 blocks.
func wideRanges(n int) (ranges []string) {
	for i := range n {
		ranges = append(ranges, fmt.Sprintf("%x::1-%[1]x:ffff:ffff:ffff:ffff:ffff:ffff:fffe", 0x2000+i))
	}
	return ranges
}

func TestRangesAddedDuringAReplacementCountAgainstMemory(t *testing.T) {
	t.Parallel()
	o := open(t, t.TempDir())
	// It does not grow, so only the blocks themselves need memory.
	o.create("f", stage.Config{Capacity: 100_000, Rate: 0.01, Scheme: "ip"}, false)
	memory := o.folder.options.Memory
	replace := func(ranges []string) error {
		whole := store.WholeFrom(o.export("f"))
		load := whole.Load
		others := memory.Lease()
		defer others.End()
		whole.Load = func(ctx context.Context, room *quota.Lease) (*memfilter.Filter, error) {
			o.add("f", ranges...)
			defer func() { must(0, others.AtLeast(memory.Limit-memory.Used()-1<<20)) }()
			return load(ctx, room)
		}
		return o.Replace(ctx, "f", store.Replacement{Whole: whole, Shed: true, MaxShrink: 1})
	}
	if err := replace(wideRanges(1)); err != nil {
		t.Fatal(err)
	}
	before := memory.Used()
	if err := replace(wideRanges(8)); !errors.Is(err, quota.ErrNoRoom) || memory.Used() != before {
		t.Errorf("with 1 MiB free it gives %v, and %d bytes are in use where %d were", err, memory.Used(), before)
	}
	o.answers("f", true, "2000::2", "2007::2")
}

func TestRangesToRemoveCountAgainstMemory(t *testing.T) {
	t.Parallel()
	speller := must(must(stage.NewSpec(stage.Config{Rate: 0.01, Scheme: "ip"}, stage.Kind{Counting: true})).Speller())
	in := feed.Input{Files: keyreader.Args(nil, wideRanges(2), nil)}
	memory := quota.Budget{Limit: 1 << 20}
	if err := store.RemoveAll(ctx, speller, in.Feed, memory.Lease(), func(*feed.Batch) error { return nil }); !errors.Is(err, quota.ErrNoRoom) {
		t.Errorf("it gives %v", err)
	}
}

func TestCountsAreExactWhenASnapshotRacesWriters(t *testing.T) {
	t.Parallel()
	o := open(t, t.TempDir())
	o.create("f", stage.Config{Capacity: 100_000, Rate: 0.01}, true)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for range 5 {
			o.snapshot()
		}
	}()
	for i, running := 0, true; running; i++ {
		select {
		case <-done:
			running = false
		default:
			o.add("f", fmt.Sprint(i))
		}
	}
	if before := o.export("f"); !bytes.Equal(before.Bytes(), o.crash().export("f").Bytes()) {
		t.Error("the counters differ after a restart")
	}
}

func TestReplayKeepsTheOriginalTimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const window = 10 * time.Second
		o := open(t, t.TempDir())
		o.create("recent", stage.Config{Capacity: 100, Rate: exact, Window: window}, false)
		o.create("brief", stage.Config{Capacity: 100, Rate: exact}, false)
		must(0, o.Expire(ctx, "brief", time.Now().Add(window)))
		o.add("recent", "early")
		time.Sleep(window - time.Millisecond)
		o.add("recent", "late")

		o = o.crash()
		o.answers("recent", true, "early", "late")
		must(o.Status(ctx, "brief"))
		time.Sleep(window * 6 / 10)

		o = o.crash()
		o.answers("recent", false, "early")
		o.answers("recent", true, "late")
		if _, err := o.Status(ctx, "brief"); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("an expired filter gives %v", err)
		}
	})
}

// beforeStep is t as it was read from a wall clock that has since been set ahead by step.
// Package time cannot move one of a Time's two readings without the other.
func beforeStep(t time.Time, step time.Duration) time.Time {
	t = t.Add(-step)
	monotonic := reflect.ValueOf(&t).Elem().FieldByName("ext").Addr().UnsafePointer()
	*(*time.Duration)(monotonic) += step
	return t
}

func TestAStepOfTheWallClockAgesNothing(t *testing.T) {
	t.Parallel()
	const step = 365 * 24 * time.Hour
	for name, c := range map[string]struct {
		window, life time.Duration
		snapshot     bool
	}{
		"a window":     {window: time.Hour, snapshot: true},
		"an expiry":    {life: time.Hour, snapshot: true},
		"no time kept": {},
	} {
		t.Run(name, func(t *testing.T) {
			o := open(t, t.TempDir())
			o.folder.stop()
			o.folder.chores.Wait()
			o.create("f", stage.Config{Capacity: 100, Rate: exact, Window: c.window}, false)
			o.add("f", "a")
			if c.life != 0 {
				at := time.Now().Add(c.life)
				must(0, o.Expire(ctx, "f", at))
				o.folder.lookUp("f").expires.Store(new(beforeStep(at, step)))
			}
			o.folder.dated = beforeStep(o.folder.dated, step)
			must(0, errors.Join(o.folder.dropExpired(), o.folder.snapshotIfDue(ctx)))
			if taken := o.folder.journal.Size() == 0; taken != c.snapshot {
				t.Errorf("a snapshot was taken: %v", taken)
			}
			o.add("f", "b")
			if must(0, o.folder.snapshotIfDue(ctx)); o.folder.journal.Size() == 0 {
				t.Error("one step brought a second snapshot")
			}
			for _, when := range []string{"before", "after"} {
				o.answers("f", true, "a", "b")
				if left := time.Until(must(o.Status(ctx, "f")).Expires); c.life != 0 && (left < c.life/2 || left > c.life) {
					t.Errorf("%s a restart it has %v left", when, left)
				}
				o = o.crash()
			}
		})
	}
}

func TestSnapshotsBoundTheFolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		o := must(tryOpen(t, dir, 1<<10))
		defer o.Close()
		o.create("f", stage.Config{Capacity: 100, Rate: 0.01}, false)
		for range 3 {
			must(0, o.upload("f", o.export("f")))
			o.add("f", slices.Repeat([]string{"again"}, 1000)...)
			time.Sleep(time.Second)
			synctest.Wait()
		}
		if files, size := must(os.ReadDir(dir)), o.folder.journal.Size(); len(files) != 4 || size != 0 {
			t.Errorf("the folder has %v, with %d bytes to replay", files, size)
		}
	})
}

// Whichever byte is changed, the folder is refused, or the filter is, or no key is lost.
func TestDamageIsNeverANo(t *testing.T) {
	t.Parallel()
	o := open(t, t.TempDir())
	config := stage.Config{Capacity: 20, Rate: 0.01}
	o.create("saved", config, false)
	o.add("saved", "a")
	o.snapshot()
	must(0, o.upload("uploaded", o.export("saved")))
	o.add("saved", "b")
	o.add("uploaded", "b")
	must(0, o.Close())

	outcomes := map[string]int{}
	try := func(dir string) {
		s, err := tryOpen(t, dir, 1<<40)
		if err != nil {
			outcomes["refused"]++
			return
		}
		defer s.Close()
		for _, name := range []string{"saved", "uploaded"} {
			if maybe, err := s.Has(ctx, name, batch(spell.ToCheck, "a", "b")); errors.Is(err, errs.NotReady) {
				outcomes["not ready"]++
			} else if err != nil || slices.Contains(maybe, false) {
				t.Fatalf("%s answers %v, %v", name, maybe, err)
			}
		}
	}
	for _, file := range must(os.ReadDir(o.dir)) {
		content := bytes.TrimRight(must(os.ReadFile(filepath.Join(o.dir, file.Name()))), "\x00")
		for at := 0; at < len(content); at += 23 {
			dir, changed := copyOf(t, o.dir), slices.Clone(content)
			changed[at] ^= 4
			must(0, os.WriteFile(filepath.Join(dir, file.Name()), changed, 0o600))
			try(dir)
		}
		dir := copyOf(t, o.dir)
		must(0, os.Remove(filepath.Join(dir, file.Name())))
		try(dir)
	}
	if outcomes["refused"] == 0 || outcomes["not ready"] == 0 {
		t.Errorf("the outcomes are %v", outcomes)
	}
}

func TestADamagedFilterStaysSoUntilItIsReplaced(t *testing.T) {
	t.Parallel()
	o := open(t, t.TempDir())
	o.create("f", stage.Config{Capacity: 1000, Rate: 0.01}, false)
	o.add("f", "a")
	sound := o.export("f")
	o.snapshot()
	must(0, o.Close())
	path := filepath.Join(o.dir, "snapshot")
	content := must(os.ReadFile(path))
	content[500] ^= 1
	must(0, os.WriteFile(path, content, 0o600))

	o = open(t, o.dir)
	o.create("other", stage.Config{Capacity: 10, Rate: 0.01}, false)
	o.snapshot()
	o = o.crash()
	if _, err := o.Add(ctx, "f", batch(spell.ToStore, "b")); !errors.Is(err, errs.NotReady) {
		t.Fatalf("a damaged filter takes an add, with %v", err)
	}
	if err := o.Replace(ctx, "f", store.Replacement{Recipe: store.Recipe{DefaultRate: 0.01}}); !errors.Is(err, store.ErrInvalid) {
		t.Fatalf("it can be built again without saying its scheme, with %v", err)
	}
	must(0, o.upload("f", sound))
	o.crash().answers("f", true, "a")
}

// The golden folder has every kind of record, both in its snapshot and in its journal.
func TestGoldenFolder(t *testing.T) {
	const golden = "testdata/v1"
	expiry := time.Date(2190, 1, 1, 0, 0, 0, 0, time.UTC)
	if _, err := os.Stat(golden); err != nil && *update {
		o := open(t, golden)
		for _, part := range []string{"snapshot/", "journal/"} {
			o.create(part+"growing", stage.Config{Capacity: 1, Rate: exact, Grow: true, Seed: 7}, false)
			o.create(part+"window", stage.Config{Capacity: 9, Rate: 1e-4, Window: stage.MaxWindow}, false)
			o.create(part+"counting", stage.Config{Capacity: 9, Rate: 1e-4}, true)
			o.create(part+"dropped", stage.Config{Capacity: 9, Rate: 1e-4}, false)
			for _, kind := range []string{"growing", "window", "counting"} {
				o.add(part+kind, "a", "布隆")
			}
			o.add(part+"counting", "gone")
			must(o.Remove(ctx, part+"counting", batch(spell.ToStore, "gone"), false))
			must(0, errors.Join(o.Drop(ctx, part+"dropped"), o.Expire(ctx, part+"growing", expiry), o.upload(part+"upload", o.export(part+"counting"))))
			if part == "snapshot/" {
				o.snapshot()
			}
		}
		o.closeAsGolden()
	}
	o := open(t, copyOf(t, golden))
	names := must(o.Names(ctx))
	if len(names) != 8 {
		t.Fatalf("it has %q", names)
	}
	for _, name := range names {
		o.answers(name, true, "a", "布隆")
		o.answers(name, false, "gone")
		if added := must(o.Status(ctx, name)).Added; added == (name == "journal/upload") {
			t.Errorf("%s is taken to have had adds: %v", name, added) // a snapshot of that release does not say
		}
		if at := must(o.Status(ctx, name)).Expires; at.Equal(expiry) != strings.HasSuffix(name, "growing") {
			t.Errorf("%s expires at %v", name, at)
		}
	}
}

// This folder has what the first lacks: the other kinds of filter, RedisBloom's settings, an
// expiry that was taken back, and an upload with a key that was added meanwhile.
func TestGoldenFolderOfKinds(t *testing.T) {
	const golden = "testdata/v1-kinds"
	spec := func(config stage.Config, kind stage.Kind) stage.Spec {
		config.Capacity, config.Rate = 2, cmp.Or(config.Rate, 1e-4)
		return must(stage.NewSpec(config, kind))
	}
	kinds := map[string]store.Settings{
		"plain":          {Spec: spec(stage.Config{}, stage.Kind{})},
		"wide":           {Spec: spec(stage.Config{Rate: exact}, stage.Kind{})},
		"strict":         {Spec: spec(stage.Config{}, stage.Kind{}), Strict: true},
		"expansion":      {Spec: spec(stage.Config{Grow: true}, stage.Kind{}), Expansion: 4},
		"integers":       {Spec: spec(stage.Config{}, stage.Kind{IntegerKeys: true})},
		"phones":         {Spec: spec(stage.Config{Scheme: "phone/1 region=CN"}, stage.Kind{})},
		"growing-window": {Spec: spec(stage.Config{Grow: true, Window: stage.MaxWindow}, stage.Kind{})},
		"upload":         {Spec: spec(stage.Config{}, stage.Kind{})},
	}
	const first, second, absent = "13800138000", "13900139000", "13700137000"
	parts := []string{"snapshot/", "journal/"}
	if _, err := os.Stat(golden); err != nil && *update {
		o := open(t, golden)
		for _, part := range parts {
			for kind, settings := range kinds {
				must(0, o.Create(ctx, part+kind, settings))
				if o.add(part+kind, first); kind != "upload" {
					o.add(part+kind, second)
				}
			}
			must(0, errors.Join(o.Expire(ctx, part+"plain", time.Now().Add(time.Hour)), o.Expire(ctx, part+"plain", time.Time{})))
			file := o.export(part + "upload")
			body, upload := io.Pipe()
			go func() {
				must(upload.Write(file.Next(1)))
				o.add(part+"upload", second)
				must(file.WriteTo(upload))
				upload.Close()
			}()
			if must(0, o.upload(part+"upload", body)); part == "snapshot/" {
				o.snapshot()
			}
		}
		o.closeAsGolden()
	}
	o := open(t, copyOf(t, golden))
	for _, part := range parts {
		for kind, settings := range kinds {
			name := part + kind
			o.answers(name, true, first, second)
			o.answers(name, false, absent)
			if got := must(o.Status(ctx, name)); got.Settings != settings || *got.Items != 2 {
				t.Errorf("%s is %+v, want %+v with 2 keys", name, got, settings)
			}
			if at := must(o.Status(ctx, name)).Expires; !at.IsZero() {
				t.Errorf("%s expires at %v", name, at)
			}
		}
	}
}
