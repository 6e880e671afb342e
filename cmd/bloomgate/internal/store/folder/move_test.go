package folder

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

func TestRenamesLoseNoRacingAdd(t *testing.T) {
	t.Parallel()
	o := open(t, t.TempDir())
	o.create("a", stage.Config{Capacity: 10_000, Rate: exact}, false)
	var (
		others       sync.WaitGroup
		acknowledged []string
	)
	others.Go(func() {
		for i := range 5000 {
			key := fmt.Sprint(i)
			if _, err := o.Add(ctx, "ab"[i%2:][:1], batch(spell.ToStore, key)); err == nil {
				acknowledged = append(acknowledged, key)
			} else if !errors.Is(err, store.ErrNotFound) {
				t.Error(err)
			}
		}
	})
	others.Go(o.snapshot)
	for range 1000 {
		must(0, errors.Join(o.Rename("a", "b", false), o.Rename("b", "a", false)))
	}
	others.Wait()
	o.crash().answers("a", true, acknowledged...)
}

func TestAFilterThatIsBeingReplacedIsNotRenamed(t *testing.T) {
	t.Parallel()
	o := open(t, t.TempDir())
	o.create("a", stage.Config{Capacity: 10, Rate: exact}, false)
	o.create("b", stage.Config{Capacity: 10, Rate: exact}, false)
	file := o.export("a")
	body, upload := io.Pipe()
	go func() {
		defer upload.Close()
		must(upload.Write(file.Next(1)))
		for _, err := range []error{o.Rename("a", "c", true), o.Rename("b", "a", true)} {
			if !errors.Is(err, store.ErrBusy) {
				t.Errorf("a rename gives %v", err)
			}
		}
		must(file.WriteTo(upload))
	}()
	must(0, o.upload("a", body))
}

// This folder has the records that rename, copy and load filters, and an origin. The dump is
// what BF.SCANDUMP's chunks hold.
func TestGoldenFolderOfMoves(t *testing.T) {
	const golden, goldenDump = "testdata/v1-moves", "testdata/v1.dump"
	expiry := time.Date(2190, 1, 1, 0, 0, 0, 0, time.UTC)
	settings := store.Settings{Spec: must(stage.NewSpec(stage.Config{Capacity: 2, Rate: 1e-4}, stage.Kind{})), Strict: true, Expansion: 4}
	parts := []string{"snapshot/", "journal/"}
	if _, err := os.Stat(golden); err != nil && *update {
		o := open(t, golden)
		for _, part := range parts {
			must(0, errors.Join(o.Create(ctx, "first", settings), o.Create(ctx, part+"renamed", settings)))
			o.add("first", "a", "布隆")
			dump := o.dump("first").Bytes()
			must(0, errors.Join(
				os.WriteFile(goldenDump, dump, 0o600), o.Expire(ctx, "first", expiry), o.Rename("first", part+"renamed", true),
				o.Copy(ctx, part+"renamed", part+"copied", false), o.Load(ctx, part+"loaded", bytes.NewReader(dump)),
				o.Replace(ctx, part+"sourced", store.Replacement{Whole: store.WholeFrom(o.export(part + "loaded")), Origin: func() string { return "a source" }})))
			if err := o.Load(ctx, part+"half", bytes.NewReader(dump[:len(dump)-20])); !errors.Is(err, errs.Corrupt) {
				t.Fatal(err)
			}
			if part == "snapshot/" {
				o.snapshot()
			}
		}
		o.closeAsGolden()
	}
	o := open(t, copyOf(t, golden))
	if names := must(o.Names(ctx)); len(names) != 10 || slices.Contains(names, "first") {
		t.Fatalf("it has %q", names)
	}
	for _, part := range parts {
		if _, err := o.Has(ctx, part+"half", batch(spell.ToCheck, "a")); !errors.Is(err, errs.NotReady) || !strings.Contains(err.Error(), "dump") {
			t.Errorf("%shalf gives %v", part, err)
		}
		must(0, o.Load(ctx, part+"half", bytes.NewReader(must(os.ReadFile(goldenDump)))))
		for kind, expires := range map[string]time.Time{"renamed": expiry, "copied": expiry, "loaded": {}, "half": {}} {
			o.answers(part+kind, true, "a", "布隆")
			o.answers(part+kind, false, "other")
			if got := must(o.Status(ctx, part+kind)); got.Settings != settings || *got.Items != 2 || !got.Added || !got.Expires.Equal(expires) {
				t.Errorf("%s is %+v", part+kind, got)
			}
		}
		if origin := o.folder.lookUp(part + "sourced").Origin(); origin != "a source" {
			t.Errorf("%ssourced is from %q", part, origin)
		}
	}
}
