package keyfile_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/keyfile"
	"github.com/bloomgate/bloomgate/normalize"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func saved(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "keys")
	must(0, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// rebuilt fills a new set from source.
func rebuilt(t *testing.T, scheme string, source bloomgate.Source) (has func(string) bool, err error) {
	set := must(bloomgate.NewSet(bloomgate.Config{Capacity: 100, Rate: 1e-9, Scheme: scheme}))
	err = set.Rebuild(t.Context(), bloomgate.Rebuild{Keys: source})
	return func(key string) bool { return must(set.Has(t.Context(), key))[0] }, err
}

func TestWorkbook(t *testing.T) {
	book := excelize.NewFile()
	defer book.Close()
	must(book.NewSheet("Notes"))
	must(0, book.SetSheetCol("Sheet1", "B1", &[]any{"手机", 13800138000, "unknown", "139 0013 9000"}))
	must(0, book.SetSheetCol("Notes", "A1", &[]any{"made today"}))
	path := saved(t, must(book.WriteToBuffer()).String())

	var skipped []string
	options := keyfile.Options{Columns: []string{"手机"}, SkipInvalid: true, OnSkip: func(err error) { skipped = append(skipped, err.Error()) }}
	has, err := rebuilt(t, normalize.Phone("CN"), keyfile.Source(options, path))
	if err != nil || !has("+8613800138000") || !has("+8613900139000") || has("+8613700137000") {
		t.Errorf("the set lacks a number, or has another: %v", err)
	}
	if len(skipped) != 2 || !strings.Contains(skipped[0], "keys[Notes]") || !strings.Contains(skipped[1], `keys[Sheet1]:3: invalid key "unknown"`) {
		t.Errorf("skipped %q", skipped)
	}
}

func TestTheFiltersSchemeCounts(t *testing.T) {
	has, err := rebuilt(t, normalize.Domain, keyfile.Source(keyfile.Options{Scheme: "raw"}, "testdata/hosts.txt"))
	if err != nil || !has("tracker.example") {
		t.Errorf("the set lacks a name: %v", err)
	}
}

func TestSeveralColumns(t *testing.T) {
	path := saved(t, "first:last\n192.0.2.1:192.0.2.9\n")
	options := keyfile.Options{Columns: []string{"first", "last"}, Delimiter: ":"}
	if has, err := rebuilt(t, normalize.IP, keyfile.Source(options, path)); err != nil || !has("192.0.2.9") || has("192.0.2.5") {
		t.Errorf("each cell is not a key: %v", err)
	}
	pairs := normalize.Combined(normalize.IP, "from", "to")
	if _, err := rebuilt(t, pairs, keyfile.Source(options, path)); err == nil || !strings.Contains(err.Error(), "Options.Combine") {
		t.Errorf("single cells for a combined filter give %v", err)
	}
	options.Combine = true
	if has, err := rebuilt(t, pairs, keyfile.Source(options, path)); err != nil || !has(normalize.Join("192.0.2.1", "192.0.2.9")) {
		t.Errorf("the cells are not one key: %v", err)
	}
	options.Combine, options.Range = false, true
	if has, err := rebuilt(t, normalize.IP, keyfile.Source(options, path)); err != nil || !has("192.0.2.5") {
		t.Errorf("the cells are not a range: %v", err)
	}
}

func TestErrorsNameGoFields(t *testing.T) {
	for _, test := range []struct {
		name, scheme string
		paths        []string
		message      string
		is           error
	}{
		{"a table", "", []string{saved(t, "id,name\n1,Ann\n")}, `choose one with Options.Columns = {"NAME"}, or whole lines with Options.Columns = {"0"}`, nil},
		{"GBK", normalize.Text, []string{saved(t, "\xd5\xc5\n")}, `Options.Encoding = "gbk"`, bloomgate.ErrInvalidKey},
		{"a bad line", normalize.IP, []string{saved(t, "192.0.2.1\nten\n")}, "; Options.SkipInvalid passes over", bloomgate.ErrInvalidKey},
		{"a hosts file for raw keys", "", []string{"testdata/hosts.txt"}, `Config.Scheme = "domain"`, nil},
		{"a missing file", "", []string{"testdata/missing"}, "keyfile: testdata/missing: ", fs.ErrNotExist},
		{"no file", "", nil, "no file is named", nil},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, err := rebuilt(t, test.scheme, keyfile.Source(keyfile.Options{}, test.paths...))
			if err == nil || !strings.Contains(err.Error(), test.message) || strings.Contains(err.Error(), " --") || test.is != nil && !errors.Is(err, test.is) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestCalledByHand(t *testing.T) {
	var want, got []string
	for i := range 300_000 { // enough for the reader to use its buffers again
		want = append(want, fmt.Sprintf("key %07d", i))
	}
	path := saved(t, strings.Join(want, "\n"))
	var mu sync.Mutex
	keep := func(keys ...string) error {
		mu.Lock()
		defer mu.Unlock()
		got = append(got, keys...)
		return nil
	}
	if err := keyfile.Source(keyfile.Options{}, path)(t.Context(), keep); err == nil || !strings.Contains(err.Error(), "Options.Scheme") {
		t.Fatalf("with no scheme: %v", err)
	}
	source := keyfile.Source(keyfile.Options{Scheme: "raw"}, path)
	must(0, source(t.Context(), keep))
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("got %d keys that are not the file's %d", len(got), len(want))
	}
	full := errors.New("full")
	if err := source(t.Context(), func(...string) error { return full }); !errors.Is(err, full) {
		t.Errorf("add's error became %v", err)
	}
}
