package keyreader_test

import (
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/internal/keyreader"
	"github.com/bloomgate/bloomgate/internal/scheme"
	"github.com/bloomgate/bloomgate/internal/spell"
)

func TestRejectsCanBeMendedAndReadAgain(t *testing.T) {
	for name, tt := range map[string]struct {
		column, encoding string
		inputs           []string
		want             string
		keys             int // once mended
	}{
		"none":               {"id", "", []string{"id,n\n1,a\n"}, "", 0},
		"a list":             {"", "", []string{"1\nbad # why\r\n2\nbad"}, "bad # why\r\nbad\n", 2},
		"one header":         {"id", "", []string{"n,id\na,1\n", "n,id\nb,bad\n", "n,id\n\"c\nd\",bad\n"}, "n,id\nb,bad\n\"c\nd\",bad\n", 2},
		"a named separator":  {"id", "", []string{"sep=|\nn|id\na|1\nb|bad\n"}, "sep=|\nn|id\nb|bad\n", 1},
		"a row of many keys": {"id", "", []string{`{"id":["bad",1,"bad"]}` + "\n"}, `{"id":["bad",1,"bad"]}` + "\n", 3},
		"another encoding":   {"号", "gbk", []string{"n,\xba\xc5\na,bad\n"}, "\uFEFFn,号\na,bad\n", 1},
	} {
		t.Run(name, func(t *testing.T) {
			o := options{Scheme: "id", Encoding: tt.encoding, SkipInvalid: true}
			o.Columns = cols(tt.column)
			var (
				inputs  []keyreader.Input
				rejects keyreader.Rejects
				text    []byte
			)
			for _, input := range tt.inputs {
				inputs = append(inputs, piped(input))
			}
			must(keyreader.Process(t.Context(), inputs, o, func(c *keyreader.Chunk, batch *spell.Batch) error {
				c.Spell(spell.Speller{Rule: must(scheme.Find("id"))}, spell.ToStore, batch)
				return nil
			}, func(c *keyreader.Chunk, _ *spell.Batch) error {
				text = rejects.Append(text, c)
				return nil
			}))
			if string(text) != tt.want {
				t.Errorf("the rejects are %q, want %q", text, tt.want)
			}
			if r := read(o, piped(strings.ReplaceAll(string(text), "bad", "7"))); r.err != nil || len(r.keys) != tt.keys || len(r.invalid) > 0 {
				t.Errorf("mended, they give %+v", r)
			}
		})
	}
}
