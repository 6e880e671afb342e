package keyreader_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/internal/keyreader"
	"github.com/bloomgate/bloomgate/internal/scheme"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// wideRange is stored as over 6,000 blocks.
func wideRange(i int) string {
	return fmt.Sprintf("%x::1-%[1]x:ffff:ffff:ffff:ffff:ffff:ffff:fffe", 0x2000+i)
}

func TestRangesComeInPiecesThatKeepTheirRows(t *testing.T) {
	var keys []string
	var lines, invalid []int64
	table, printed := "range,note\n", "range,note\n"
	for i := range 25 {
		rows := fmt.Sprintf("%s,a\n,empty\n%s,b\n", wideRange(2*i), wideRange(2*i+1))
		table, printed = table+rows+"bad,key\n1,2,3\n", printed+rows
		line := int64(2 + 5*i)
		keys, lines, invalid = append(keys, wideRange(2*i), wideRange(2*i+1)), append(lines, line, line+2), append(invalid, line+3, line+4)
	}
	r := read(options{Scheme: "ip", Columns: cols("range"), SkipInvalid: true, PrintsRows: true}, piped(table))
	r.wantKeys(t, keys...)
	if r.printed != printed || !slices.Equal(r.lines, lines) || !slices.Equal(r.invalid, invalid) || r.totals.Empty != 25 {
		t.Errorf("keys on lines %v, invalid lines %v, %+v, and printed\n%s", r.lines, r.invalid, r.totals, r.printed)
	}

	r = read(options{Scheme: "ip", Columns: cols("range")}, piped("range,note\n"+strings.Join(keys, ",\n")+",\n1,2,3\n::1,\n"))
	if r.wantError(t, "in:52: invalid key"); !slices.Equal(r.keys, keys) {
		t.Errorf("%d keys came before the error", len(r.keys))
	}
}

func TestPiecesAreSmallAndInOrderAcrossChunks(t *testing.T) {
	var want, got []string
	var list strings.Builder
	for i := range 120 {
		want = append(want, wideRange(i))
		fmt.Fprintf(&list, "%s # %s\n", wideRange(i), strings.Repeat("-", 5000))
	}
	speller, most := spell.Speller{Rule: must(scheme.Find("ip"))}, 0
	must(keyreader.Process(context.Background(), []keyreader.Input{saved(t, "ranges", list.String())}, options{Scheme: "ip"},
		func(c *keyreader.Chunk, b *spell.Batch) error { c.Spell(speller, spell.ToStore, b); return nil },
		func(_ *keyreader.Chunk, b *spell.Batch) error { most = max(most, len(b.Digests)); return nil },
		func(c *keyreader.Chunk, _ *spell.Batch) error {
			got = append(got, keyreader.CloneKeys(c.Keys)...)
			return nil
		}))
	if !slices.Equal(got, want) || most > 150_000 {
		t.Errorf("got %d ranges, in batches of up to %d digests", len(got), most)
	}
}
