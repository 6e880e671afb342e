package keyreader_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/bloomgate/bloomgate/internal/keyreader"
)

func TestOrderAndProgressAcrossChunks(t *testing.T) {
	keys := urls(40_000)
	content := joined(keys)
	inputs := []keyreader.Input{saved(t, "a", content), keyreader.Keys("# in place"), saved(t, "b", gzipped(content))}
	var progress []int64
	r := read(options{Progress: func(read int64) { progress = append(progress, read) }}, inputs...)
	r.wantKeys(t, slices.Concat(keys, []string{"# in place"}, keys)...)
	if r.printed != content+"# in place\n"+content || r.lines[len(r.lines)-1] != int64(len(keys)) {
		t.Error("the rows or their numbers differ from the input")
	}
	size, known, err := keyreader.Size(inputs)
	if err != nil || !known || len(progress) < 10 || !slices.IsSorted(progress) || progress[len(progress)-1] != size {
		t.Errorf("progress is %v of %d, %v, %v", progress, size, known, err)
	}
}

func TestRowsPicksTheKeptOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var got, want strings.Builder
	_, err := keyreader.Process(t.Context(), []keyreader.Input{piped(joined(urls(30_000)))}, options{}, nil,
		func(c *keyreader.Chunk, _ *struct{}) error {
			keep, share := make([]bool, len(c.Keys)), random.IntN(5)
			for i := range keep {
				if keep[i] = random.IntN(4) < share; keep[i] {
					want.WriteString(c.Row(i) + "\n")
				}
			}
			got.Write(c.Rows(keep))
			return nil
		})
	if err != nil || want.Len() == 0 || got.String() != want.String() {
		t.Errorf("got %d bytes, want %d, %v", got.Len(), want.Len(), err)
	}
}

func TestKeylessRowsKeepTheirPlaces(t *testing.T) {
	var content, want, got strings.Builder
	content.WriteString("n,key\n")
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 60_000 {
		key := []string{"", "kept", "dropped"}[random.IntN(3)]
		if fmt.Fprintf(&content, "%d,%s\n", i, key); key != "dropped" {
			fmt.Fprintf(&want, "%d,%s\n", i, key)
		}
	}
	_, err := keyreader.Process(t.Context(), []keyreader.Input{piped(content.String())}, options{Columns: cols("key"), PrintsRows: true}, nil,
		func(c *keyreader.Chunk, _ *struct{}) error {
			var keep []bool
			for _, key := range c.Keys {
				keep = append(keep, key == "kept")
			}
			got.Write(c.RowsAndKeyless(keep))
			return nil
		})
	if err != nil || got.String() != want.String() {
		t.Errorf("got %d bytes, want %d, %v", got.Len(), want.Len(), err)
	}
}

func TestTheFirstBadLineEndsTheWork(t *testing.T) {
	keys := urls(30_000)
	keys[20_000], keys[20_001], keys[29_000] = "http://", "http://a.example/\xff", "http://["
	r := read(options{Scheme: "url"}, saved(t, "urls", joined(keys)))
	if r.wantError(t, `urls:20001: invalid key "http://"`); r.printed != joined(keys[:20_000]) {
		t.Errorf("%d keys came before the error", len(r.keys))
	}
	r = read(options{Scheme: "url", SkipInvalid: true}, piped(joined(keys)))
	r.wantKeys(t, slices.Concat(keys[:20_000], keys[20_002:29_000], keys[29_001:])...)
	if !slices.Equal(r.invalid, []int64{20_001, 20_002, 29_001}) {
		t.Errorf("invalid lines are %v", r.invalid)
	}
}

func TestQuotedRowsAcrossChunks(t *testing.T) {
	keys := urls(20_000)
	var content strings.Builder
	content.WriteString("note,url\n")
	for _, key := range keys {
		fmt.Fprintf(&content, "\"one,\n\"\"two\"\"\nthree\",%s\n", key)
	}
	r := read(options{Columns: cols("url")}, saved(t, "t.csv", content.String()))
	if r.wantKeys(t, keys...); r.printed != content.String() || r.lines[len(keys)-1] != int64(3*len(keys)-1) {
		t.Error("the rows or their numbers differ from the input")
	}
}

func TestLongLines(t *testing.T) {
	longest := strings.Repeat("x", keyreader.MaxLine)
	read(options{}, piped("a\n"+longest+"\r\nb")).wantKeys(t, "a", longest, "b")
	for _, tail := range []string{"x", "x\nb\n"} {
		r := read(options{SkipInvalid: true}, piped("a\n\n"+longest+tail))
		if r.wantError(t, "in:3: ", "16 MiB"); !errors.Is(r.err, keyreader.ErrTooLarge) || len(r.keys) != 1 {
			t.Errorf("%d keys and %v", len(r.keys), r.err)
		}
	}
	for _, o := range []options{{}, {Scheme: "text"}, {Columns: cols("a")}} {
		read(o, keyreader.Reader("in", endless('x'))).wantError(t, "16 MiB")
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(rune(e)), len(p))), nil
}

func TestACutArchiveIsAnError(t *testing.T) {
	keys := urls(20)
	for _, whole := range []string{gzipped(joined(keys)), zstandard(joined(keys))} {
		for n := 4; n < len(whole); n++ {
			r := read(options{SkipInvalid: true}, piped(whole[:n]))
			if r.wantError(t, "cut short"); !slices.Equal(r.keys, keys[:len(r.keys)]) {
				t.Fatalf("half a line became a key: %q", r.keys)
			}
		}
	}
}

func TestAFailedReadGivesNoHalfLine(t *testing.T) {
	broken := errors.New("broken")
	r := read(options{}, keyreader.Reader("in", io.MultiReader(strings.NewReader("a\nhalf"), iotest.ErrReader(broken))))
	if !errors.Is(r.err, broken) || !slices.Equal(r.keys, []string{"a"}) {
		t.Errorf("got %q, %v", r.keys, r.err)
	}
}

func TestAMissingFileIsFoundBeforeAnyWork(t *testing.T) {
	for _, path := range []string{filepath.Join(t.TempDir(), "missing"), t.TempDir()} {
		r := read(options{}, piped("a\n"), keyreader.File(path))
		if r.wantError(t, path); len(r.keys) > 0 || strings.Count(r.err.Error(), path) != 1 {
			t.Errorf("got %q, %v", r.keys, r.err)
		}
	}
}

// The pipe stays open, so a reader that waited for more would hang this test.
func TestASlowPipeDeliversEachLineAndCanBeCancelled(t *testing.T) {
	for _, test := range []struct {
		name         string
		options      options
		first, later string
	}{
		{"raw", options{}, "1\n", "2\n"},
		{"raw, printed", options{PrintsRows: true}, "1\n", "2\n"},
		{"typed", options{Scheme: "id"}, "# ids\n1\r\n", "2\r\n"},
		{"UTF-16", options{}, "\xff\xfe1\x00\n\x00", "2\x00\n\x00"},
		{"named column", options{Columns: cols("b")}, "a,b\nx,1\n", "\"y\n\",2\n"},
		{"only column", options{Columns: cols("b")}, "b\n1\n", "2\n"},
		{"numbered column", options{Columns: cols("2")}, "x\t1\n", "y\t2\n"},
		{"JSON Lines", options{Columns: cols("b")}, "{\"b\":1}\n", "{\"b\":2}\n"},
	} {
		t.Run(test.name, func(t *testing.T) {
			r, w, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer r.Close()
			defer w.Close()
			ctx, cancel := context.WithCancel(t.Context())
			keys, done := make(chan string), make(chan error)
			go func() {
				_, err := keyreader.Process(ctx, keyreader.Args(nil, nil, r), test.options, nil, func(c *keyreader.Chunk, _ *struct{}) error {
					for _, key := range c.Keys {
						keys <- strings.Clone(key)
					}
					return nil
				})
				close(keys)
				done <- err
			}()
			for i, line := range []string{test.first, test.later} {
				must(w.WriteString(line))
				if key := <-keys; key != fmt.Sprint(i+1) {
					t.Errorf("got %q after %q", key, line)
				}
			}
			cancel()
			if err := <-done; !errors.Is(err, context.Canceled) {
				t.Error(err)
			}
		})
	}
}

func TestWhatBeganTheOrderedStepsFinishesThem(t *testing.T) {
	failure := errors.New("failure")
	for _, want := range []error{context.Canceled, failure} {
		ctx, cancel := context.WithCancel(t.Context())
		added, written := 0, 0
		_, err := keyreader.Process(ctx, []keyreader.Input{piped(strings.Repeat(strings.Repeat("k", 999)+"\n", 10_000))}, options{}, nil,
			func(*keyreader.Chunk, *struct{}) error {
				if added == 5 && errors.Is(want, failure) {
					return failure
				}
				if added++; added == 5 && !errors.Is(want, failure) {
					cancel()
				}
				return nil
			},
			func(*keyreader.Chunk, *struct{}) error { written++; return nil })
		if cancel(); !errors.Is(err, want) || added != 5 || written != 5 {
			t.Errorf("added %d chunks and wrote %d, with %v", added, written, err)
		}
	}
}

func TestRedirectedInputCanBeReadTwice(t *testing.T) {
	path := filepath.Join(t.TempDir(), "keys")
	must(0, os.WriteFile(path, []byte("taken\na\nb\n"), 0o600))
	stdin := must(os.Open(path))
	defer stdin.Close()
	must(stdin.Seek(6, io.SeekStart))
	inputs := keyreader.Args([]string{"-", "-"}, []string{"k"}, stdin)
	if n, err := keyreader.Estimate(t.Context(), inputs, options{}); n != 3 || err != nil {
		t.Errorf("estimated %d, %v", n, err)
	}
	read(options{}, inputs...).wantKeys(t, "k", "a", "b")
}

func TestEstimate(t *testing.T) {
	keys := urls(120_000)
	byLength := slices.SortedFunc(slices.Values(keys), func(a, b string) int { return len(a) - len(b) })
	for name, test := range map[string]struct {
		options options
		content string
	}{
		"a list unlike its start": {options{}, joined(byLength)},
		"a table":                 {options{Columns: cols("url")}, "url\n" + joined(keys)},
		"compressed":              {options{}, zstandard(joined(keys))},
	} {
		n, err := keyreader.Estimate(t.Context(), []keyreader.Input{saved(t, "keys", test.content)}, test.options)
		if err != nil || n < int64(len(keys)) || n > int64(len(keys))*11/10 {
			t.Errorf("%s: estimated %d of %d, %v", name, n, len(keys), err)
		}
	}
	if _, err := keyreader.Estimate(t.Context(), []keyreader.Input{piped("a\n")}, options{}); err == nil {
		t.Error("a pipe was used up")
	}
}

func BenchmarkProcess(b *testing.B) {
	keys := urls(1_000_000)
	rows := func(form string) string {
		var s strings.Builder
		for _, key := range keys {
			fmt.Fprintf(&s, form, key)
		}
		return s.String()
	}
	for _, bench := range []struct {
		name         string
		options      options
		header, form string
	}{
		{"raw", options{}, "", "%s\n"},
		{"typed", options{Scheme: "url"}, "", "%s\n"},
		{"csv", options{Columns: cols("url")}, "id,url,note\n", "1,%s,x\n"},
		{"quoted", options{Columns: cols("url")}, "id,url,note\n", "1,\"%s\",x\n"},
		{"combined", combined("", "id", "url"), "id,url,note\n", "1,%s,x\n"},
		{"blanks", options{Columns: cols("2"), Delimiter: "space"}, "", "1  %s x\n"},
		{"json", options{Columns: cols("url")}, "", "{\"id\":1,\"url\":\"%s\"}\n"},
	} {
		b.Run(bench.name, func(b *testing.B) {
			inputs := []keyreader.Input{saved(b, "keys", bench.header+rows(bench.form))}
			b.ReportAllocs()
			for b.Loop() {
				must(keyreader.Process[struct{}](b.Context(), inputs, bench.options, nil))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(len(keys)), "ns/key")
		})
	}
}

// The time for a byte is the same at every width.
func BenchmarkWideTable(b *testing.B) {
	for _, width := range []int{1000, 16000} {
		names := make([]string, width)
		for i := range names {
			names[i] = fmt.Sprintf("col%05d", i)
		}
		header := strings.Join(names, ",") + "\n"
		for name, rows := range map[string]string{"joined": strings.Repeat(header, 20), "short rows": strings.Repeat("10000000,x\n", 20*width)} {
			b.Run(fmt.Sprint(name, "/", width), func(b *testing.B) {
				b.SetBytes(int64(len(header + rows)))
				for b.Loop() {
					must(keyreader.Process[struct{}](b.Context(), []keyreader.Input{piped(header + rows)}, options{Columns: cols(names[1])}, nil))
				}
			})
		}
	}
}
