package xlsx

import (
	"bytes"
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
	var (
		text strings.Builder
		item []byte
	)
	text.Grow(int(min(w.files[name].UncompressedSize64, uint64(w.limits.Held)) / 2)) // about half is markup
	ends := []uint32{0}
	for d.find("si") {
		item = d.appendRichText(item[:0])
		text.Write(unescape(item))
		if ends = append(ends, uint32(text.Len())); int64(text.Len()+4*len(ends)) > w.limits.Held {
			return tooLarge(w.limits.Held, "of distinct text")
		}
	}
	if d.err != io.EOF { //nolint:errorlint // the scanner's own
		return d.explain(d.err)
	}
	w.shared = sharedStrings{text.String(), ends}
	return nil
}

// appendRichText reads plain text, or runs in several fonts. A reading aid above the text is no part of it.
func (s *scanner) appendRichText(dst []byte) []byte {
	for depth := s.depth(); s.child(depth); {
		switch string(s.name) {
		case "t":
			dst = s.appendText(dst)
		case "r":
			dst = s.appendRichText(dst)
		}
	}
	return dst
}

// Characters that XML cannot hold are written in UTF-16, as _x000D_.
var escapes = regexp.MustCompile(`(?:_x[0-9A-Fa-f]{4}_)+`)

func unescape(text []byte) []byte {
	if !bytes.Contains(text, []byte("_x")) {
		return text
	}
	return escapes.ReplaceAllFunc(text, func(run []byte) []byte {
		var units []uint16
		for ; len(run) > 0; run = run[len("_x000D_"):] {
			unit, _ := strconv.ParseUint(string(run[2:6]), 16, 16)
			units = append(units, uint16(unit))
		}
		return []byte(string(utf16.Decode(units)))
	})
}
