package xlsx

import (
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

// sharedStrings is the table in which most workbooks keep all their text.
type sharedStrings struct {
	text string
	ends []uint32 // string i is text[ends[i]:ends[i+1]]
}

func (s sharedStrings) at(i int) (text string, found bool) {
	if i < 0 || i >= len(s.ends)-1 {
		return "", false
	}
	return s.text[s.ends[i]:s.ends[i+1]], true
}

func (w *Workbook) readSharedStrings(name string) error {
	if w.files[name] == nil { // a cell that needs it will say so
		return nil
	}
	d, err := w.open(name)
	if err != nil {
		return err
	}
	var text strings.Builder
	ends := []uint32{0}
	for int64(text.Len()+4*len(ends)) <= w.limits.Held {
		start, err := d.next("si")
		if err == io.EOF { //nolint:errorlint // a decoder returns it as it is
			w.shared = sharedStrings{text.String(), ends}
			return nil
		}
		var item richText
		if err == nil {
			err = d.decoder.DecodeElement(&item, &start)
		}
		if err != nil {
			return d.explain(err)
		}
		text.WriteString(item.String())
		ends = append(ends, uint32(text.Len()))
	}
	return tooLarge(w.limits.Held, "of distinct text")
}

// richText is plain text, or runs in several fonts. A reading aid above the text is no part of it.
type richText struct {
	Plain string   `xml:"t"`
	Runs  []string `xml:"r>t"`
}

func (t richText) String() string { return unescape(t.Plain + strings.Join(t.Runs, "")) }

// Characters that XML cannot hold are written in UTF-16, as _x000D_.
var escapes = regexp.MustCompile(`(?:_x[0-9A-Fa-f]{4}_)+`)

func unescape(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapes.ReplaceAllStringFunc(text, func(run string) string {
		var units []uint16
		for ; run != ""; run = run[len("_x000D_"):] {
			unit, _ := strconv.ParseUint(run[2:6], 16, 16)
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}
