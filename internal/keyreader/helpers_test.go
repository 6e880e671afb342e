package keyreader_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"

	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/keyreader"
	"github.com/bloomgate/bloomgate/internal/scheme"
	"github.com/bloomgate/bloomgate/internal/spell"
)

type options = keyreader.Options

func cols(columns ...string) []string { return columns }

// result is all that a command can learn from some inputs.
type result struct {
	keys    []string
	lines   []int64
	printed string // every row, under its header
	invalid []int64
	totals  keyreader.Totals
	err     error
}

func read(o options, inputs ...keyreader.Input) (r result) {
	var speller spell.Speller
	if o.Scheme != "" {
		speller.Rule = must(scheme.Find(o.Scheme))
	}
	var printed strings.Builder
	r.totals, r.err = keyreader.Process(context.Background(), inputs, o,
		func(c *keyreader.Chunk, batch *spell.Batch) error {
			c.Spell(speller, spell.ToStore, batch)
			return nil
		},
		func(c *keyreader.Chunk, batch *spell.Batch) error {
			if batch.Len() != len(c.Keys) {
				return fmt.Errorf("%d keys were spelled and %d are left", batch.Len(), len(c.Keys))
			}
			for i, key := range c.Keys {
				r.keys, r.lines = append(r.keys, strings.Clone(key)), append(r.lines, c.Line(i))
			}
			for _, err := range c.Invalid {
				r.invalid = append(r.invalid, err.Line)
			}
			printed.WriteString(c.Header)
			printed.Write(c.RowsAndKeyless(slices.Repeat([]bool{true}, len(c.Keys))))
			return nil
		})
	r.printed = printed.String()
	return r
}

func piped(content string) keyreader.Input { return keyreader.Reader("in", strings.NewReader(content)) }

// trickled arrives a byte at a time, so that every border between two reads is met.
func trickled(content string) keyreader.Input {
	return keyreader.Reader("in", iotest.OneByteReader(strings.NewReader(content)))
}

func saved(t testing.TB, name, content string) keyreader.Input {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return keyreader.File(path)
}

func (r result) wantKeys(t testing.TB, want ...string) {
	t.Helper()
	if r.err != nil {
		t.Fatal(r.err)
	}
	if !slices.Equal(r.keys, want) {
		t.Fatalf("got %d keys %.60q, want %d %.60q", len(r.keys), r.keys[:min(len(r.keys), 12)], len(want), want[:min(len(want), 12)])
	}
}

func (r result) wantError(t testing.TB, words ...string) {
	t.Helper()
	for _, word := range words {
		if r.err == nil || !strings.Contains(errs.Message(r.err, errs.AsFlag), word) {
			t.Fatalf("got %d keys and the error %.500v, want one with %q", len(r.keys), r.err, word)
		}
	}
	if strings.Contains(r.err.Error(), " --") {
		t.Errorf("a flag is named outside the advice: %v", r.err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func encoded(enc encoding.Encoding, s string) string { return must(enc.NewEncoder().String(s)) }

func gzipped(s string) string {
	var b bytes.Buffer
	return compressed(gzip.NewWriter(&b), &b, s)
}

func zstandard(s string) string {
	var b bytes.Buffer
	return compressed(must(zstd.NewWriter(&b)), &b, s)
}

func compressed(w io.WriteCloser, b *bytes.Buffer, s string) string {
	must(io.WriteString(w, s))
	must(0, w.Close())
	return b.String()
}

func urls(n int) []string {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = fmt.Sprintf("https://example.com/%s/%d", strings.Repeat("p", 1+i%1009*7919%61), uint64(i)*2654435761%1000000007)
	}
	return keys
}

func joined(lines []string) string { return strings.Join(lines, "\n") + "\n" }
