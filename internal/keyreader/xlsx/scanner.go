package xlsx

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"iter"
)

// A scanner finds the tags of a sheet or of the shared strings. They are so small and so many that
// reading took over four times as long with encoding/xml, which is left to decode escaped text.
// The first error ends the scan.
type scanner struct {
	pieces *bufio.Scanner
	err    error // io.EOF at the end of a whole file
	most   int64 // bytes in an element that find has found
	left   int64

	before  []byte // the text before the current piece of markup, still escaped
	literal []byte // of a CDATA section
	started bool   // the piece starts an element,
	empty   bool   // and also ends it
	name    []byte // without its prefix
	attrs   []byte

	open   []byte // the names of the open elements,
	starts []int  // and where each starts
}

const deepest = 100

func newScanner(r io.Reader, most int64) *scanner {
	s := &scanner{pieces: bufio.NewScanner(r), most: most, left: most}
	s.pieces.Buffer(make([]byte, min(64<<10, most)), int(most))
	s.pieces.Split(splitMarkup)
	return s
}

const cdata = "<![CDATA["

// splitMarkup gives a piece of markup with the text before it.
func splitMarkup(data []byte, atEOF bool) (n int, piece []byte, err error) {
	start := bytes.IndexByte(data, '<')
	if start < 0 {
		return 0, nil, nil
	}
	if n = markupLength(data[start:]); n > 0 {
		return start + n, data[:start+n], nil
	}
	if atEOF {
		err = io.ErrUnexpectedEOF
	}
	return 0, nil, err
}

// markupLength is 0 if the markup has yet to end.
func markupLength(data []byte) int {
	if len(data) > 1 && (data[1] == '!' || data[1] == '?') {
		for _, marks := range [][2]string{{"<!--", "-->"}, {cdata, "]]>"}, {"<?", "?>"}} {
			if inside, ok := bytes.CutPrefix(data, []byte(marks[0])); ok {
				if _, after, ended := bytes.Cut(inside, []byte(marks[1])); ended {
					return len(data) - len(after)
				}
				return 0
			}
		}
	}
	var quote byte
	for i, c := range data {
		switch {
		case quote == 0 && c == '>':
			return i + 1
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case c == quote:
			quote = 0
		}
	}
	return 0
}

func (s *scanner) depth() int { return len(s.starts) }

// step moves to the next piece of markup. An empty element takes two steps, like any other.
func (s *scanner) step() bool {
	s.before, s.literal, s.started = nil, nil, false
	if s.empty {
		s.empty = false
		s.pop()
		return true
	}
	if s.err != nil {
		return false
	}
	if !s.pieces.Scan() {
		if s.err = s.pieces.Err(); s.err == nil && s.depth() > 0 {
			s.err = io.ErrUnexpectedEOF
		} else if s.err == nil {
			s.err = io.EOF
		}
		return false
	}
	piece := s.pieces.Bytes()
	start := bytes.IndexByte(piece, '<')
	s.before = piece[:start]
	if s.left -= int64(len(piece)); s.left < 0 {
		s.err = bufio.ErrTooLong
	} else {
		s.err = s.take(piece[start:])
	}
	return s.err == nil
}

func (s *scanner) take(markup []byte) error {
	tag := markup[1 : len(markup)-1]
	switch markup[1] {
	case '?':
	case '!':
		if literal, ok := bytes.CutPrefix(markup, []byte(cdata)); ok {
			s.literal = literal[:len(literal)-len("]]>")]
		}
	case '/':
		if s.depth() == 0 || !bytes.Equal(bytes.TrimSpace(tag[1:]), s.open[s.starts[s.depth()-1]:]) {
			return fmt.Errorf("%.20q ends no open element", markup)
		}
		s.pop()
	default:
		if s.depth() == deepest {
			return errors.New("its elements are nested too deep")
		}
		tag, s.empty = bytes.CutSuffix(tag, []byte("/"))
		local, end := 0, 0
		for ; end < len(tag) && tag[end] > ' '; end++ {
			if tag[end] == ':' {
				local = end + 1
			}
		}
		s.started, s.name, s.attrs = true, tag[local:end], tag[end:]
		s.starts, s.open = append(s.starts, len(s.open)), append(s.open, tag[:end]...)
	}
	return nil
}

func (s *scanner) pop() {
	s.open, s.starts = s.open[:s.starts[s.depth()-1]], s.starts[:s.depth()-1]
}

// find moves to the start of the next element of this name, at any depth.
func (s *scanner) find(name string) bool {
	for s.left = s.most; s.step(); s.left = s.most {
		if s.started && string(s.name) == name {
			return true
		}
	}
	return false
}

// child moves to the start of the next element directly inside the one at this depth, or to that one's end.
func (s *scanner) child(depth int) bool {
	for s.step() && s.depth() >= depth {
		if s.started && s.depth() == depth+1 {
			return true
		}
	}
	return false
}

// attributes gives the names and values in the current tag, as they are written.
func (s *scanner) attributes() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for rest := s.attrs; ; {
			name, after, _ := bytes.Cut(rest, []byte("="))
			if after = bytes.TrimSpace(after); len(after) == 0 {
				return
			}
			var value []byte
			if value, rest, _ = bytes.Cut(after[1:], after[:1]); !yield(bytes.TrimSpace(name), value) {
				return
			}
		}
	}
}

// appendText appends the current element's own text, and moves to its end.
func (s *scanner) appendText(dst []byte) []byte {
	for own := s.depth(); s.depth() >= own; {
		inside := s.depth() == own
		if !s.step() {
			break
		}
		if inside {
			dst = append(append(dst, s.decoded(s.before)...), s.literal...)
		}
	}
	return dst
}

func (s *scanner) decoded(text []byte) []byte {
	if bytes.IndexByte(text, '&') < 0 && bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	token, err := xml.NewDecoder(bytes.NewReader(text)).RawToken()
	if err != nil {
		s.err = err
	}
	text, _ = token.(xml.CharData)
	return text
}
