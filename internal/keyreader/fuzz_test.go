package keyreader_test

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// Whatever the bytes, reading ends without a panic, and keys come in order from real lines.
func FuzzAnyInput(f *testing.F) {
	for _, test := range readable {
		f.Add(test.content, strings.Join(test.options.Columns, "\n"), "", uint8(0))
		f.Add(test.content, strings.Join(test.options.Columns, "\n"), test.options.Delimiter, uint8(len(test.name)))
	}
	for _, test := range refused {
		f.Add(test.content[:min(len(test.content), 200)], strings.Join(test.options.Columns, "\n"), test.options.Delimiter, uint8(len(test.name)))
	}
	for _, test := range blocklists {
		f.Add(test.content, "", "", uint8(3))
	}
	f.Add(workbook([][]any{{"a", "b"}, {1, "x"}}), "b", "", uint8(0))
	schemes := []string{"", "text", "id", "domain", "email", "ip", "url"}
	f.Fuzz(func(t *testing.T, content, column, delimiter string, pick uint8) {
		o := options{Scheme: schemes[int(pick)%len(schemes)], Columns: strings.Split(column, "\n"), SkipInvalid: pick < 128, PrintsRows: pick%2 == 1, MaxBytes: 1 << 20}
		if o.Delimiter, o.Range = delimiter, o.Scheme == "ip" && len(o.Columns) == 2; len(o.Columns) == 3 && pick%3 == 0 {
			o.Scheme, o.Combine = combined(o.Scheme, o.Columns...).Scheme, true
		}
		whole, slow := read(o, piped(content)), read(o, trickled(content))
		if o.Scheme == "domain" && column+delimiter == "" && whole.err == nil && slow.err == nil && !slices.Equal(whole.keys, slow.keys) {
			t.Errorf("a blocklist gives %q at once, and %q slowly", whole.keys, slow.keys)
		}
		for _, r := range []result{whole, slow} {
			if int64(len(r.keys)) != r.totals.Keys || slices.Contains(r.keys, "") || len(r.lines) > 0 && slices.Min(r.lines) < 1 {
				t.Errorf("keys %q on lines %v, with %+v", r.keys, r.lines, r.totals)
			}
		}
	})
}

func FuzzRawLines(f *testing.F) {
	f.Add("a\r\n\n\r\r\n" + strings.Repeat("b", 70) + "\n\xff")
	f.Add(strings.Repeat("\n", 9000) + "a")
	for at := range 130 { // a mark in every place of a vector
		f.Add(strings.Repeat("k", at) + "\n\uFEFFa\n" + strings.Repeat("k\n", 40))
	}
	for length := range 70 { // every number of line feeds in a vector, and past the end of a scan
		f.Add(strings.Repeat(strings.Repeat("k", length)+"\n", 4200/(length+1)))
	}
	f.Fuzz(func(t *testing.T, content string) {
		o, content := options{Columns: cols("0")}, "first\n"+content
		var want []string
		for line := range strings.SplitSeq(content, "\n") {
			if line = strings.TrimSuffix(strings.TrimLeft(line, "\uFEFF"), "\r"); line != "" {
				want = append(want, line)
			}
		}
		read(o, piped(content)).wantKeys(t, want...)
		if len(content) < 200 {
			read(o, trickled(content)).wantKeys(t, want...)
		}
	})
}

// Rows are framed here and parsed by encoding/csv, so the two must agree on where a row ends.
func FuzzCSVAgreesWithTheLibrary(f *testing.F) {
	f.Add("1,x\n\"2\n\",\"y\"\"\"\n3,z\"\n")
	f.Add("1,\"x\n2,y\n3,\"z\" \n")
	f.Fuzz(func(t *testing.T, rows string) {
		o, content := options{Columns: cols("key"), SkipInvalid: true}, "number,key\n"+rows
		whole, slow := read(o, piped(content)), read(o, trickled(content))
		if whole.err != nil || slow.err != nil {
			return
		}
		if !slices.Equal(whole.keys, slow.keys) || !slices.Equal(whole.lines, slow.lines) || !slices.Equal(whole.invalid, slow.invalid) {
			t.Fatalf("read at once: %+v\nread slowly: %+v", whole, slow)
		}
		records, err := csv.NewReader(strings.NewReader(content)).ReadAll()
		if err != nil || strings.ContainsAny(rows, "\r#=E\uFEFF") || strings.Contains(strings.ToLower(rows), "key") || !utf8.ValidString(rows) {
			return // these have meanings of their own
		}
		var want []string
		for _, record := range records[1:] {
			if strings.TrimSpace(record[1]) != "" {
				want = append(want, record[1])
			}
		}
		whole.wantKeys(t, want...)
	})
}

// One quote keeps a chunk from the fast path, which must not show in what it gives.
func FuzzPlainRowsAgreeWithOthers(f *testing.F) {
	f.Add("1,x,y\r\n# 2,x,y\n#3,x,y\n4, x,y\n5,#N/A,y\n6,1.5E+12,y\n7,,y\n8,x\n9,x,y,z\n\nA,B,C\n10,é,y\n11;x;y\n", uint8(1))
	f.Add("1\n,\n2,x\r\n,,3\n", uint8(3))
	f.Fuzz(func(t *testing.T, rows string, pick uint8) {
		o := options{Columns: cols([]string{"a", "b", "c", "1", "2", "3"}[pick%6]), Delimiter: ",", SkipInvalid: true, PrintsRows: pick > 127}
		if rows = "a,b,c\n" + rows + "\n"; strings.Contains(rows, `"`) || !utf8.ValidString(rows) || strings.Contains(rows, "\x00") {
			return
		}
		plain, quoted := read(o, piped(rows+"1,2,3\n")), read(o, piped(rows+"1,2,\"3\"\n"))
		if !slices.Equal(plain.keys, quoted.keys) || !slices.Equal(plain.lines, quoted.lines) || !slices.Equal(plain.invalid, quoted.invalid) ||
			plain.totals.Empty != quoted.totals.Empty {
			t.Errorf("plain: %+v\nquoted: %+v", plain, quoted)
		}
	})
}
