package keyreader

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// chunkSize is large enough that taking turns costs nothing, and small enough that a chunk
// with its keys and digests stays in a core's own cache.
const chunkSize = 256 << 10

var errLongLine = fmt.Errorf("the line is %w: the limit is %d MiB", ErrTooLarge, MaxLine>>20)

// text cuts a stream into runs of whole rows.
type text struct {
	r         io.Reader
	room      spell.Room // for pending, and for a chunk until it is filled
	ready     bool       // reads never wait, so chunks can be filled
	loneCR    bool       // a CR with no LF after it ends a line
	decoded   bool       // from another encoding, so U+FFFD stands for bytes that were not valid in it
	unended   bool       // the last line had no line end
	delimiter string     // the one that was given, if any
	pending   []byte     // read and not yet handed out
	err       error      // of the last read
}

// more appends the result of one read to buf. At the end it completes the last line.
func (t *text) more(buf []byte) []byte {
	old := len(buf)
	size := chunkSize - old
	if size < chunkSize/2 {
		size = chunkSize
	}
	if err := t.room.AtLeast(uint64(2*size + 3*old)); err != nil {
		t.err = err
		return buf
	}
	buf = slices.Grow(buf, size)
	for t.err == nil && len(buf) < old+size && (t.ready || len(buf) == old) {
		var n int
		n, t.err = t.r.Read(buf[len(buf) : old+size])
		buf = buf[:len(buf)+n]
	}
	if atEnd(t.err) && len(buf) > 0 && buf[len(buf)-1] != '\n' {
		buf, t.unended = append(buf, '\n'), true
	}
	if t.loneCR {
		replaceLoneCRs(buf[max(old-1, 0):])
	}
	return buf
}

// replaceLoneCRs leaves a CR at the very end, whose LF may be yet to come.
func replaceLoneCRs(b []byte) {
	if crs := bytes.Count(b, []byte{'\r'}); crs == 0 || crs == countCRLFs(view(b)) {
		return
	}
	for {
		i := bytes.IndexByte(b, '\r')
		if i < 0 || i == len(b)-1 {
			return
		}
		if b[i+1] != '\n' {
			b[i] = '\n'
		}
		b = b[i+1:]
	}
}

// countCRLFs takes a third of the time that a search for each would.
func countCRLFs(text string) (n int) {
	var room lineFeeds
	for at := 1; at < len(text); at += scanSize {
		feeds, _ := room.find(text[at:min(at+scanSize, len(text))])
		for _, feed := range feeds {
			n += block.One(text[at+int(feed)-1] == '\r')
		}
	}
	return n
}

// moreLines reads until buf has gained a line end, or cannot.
func (t *text) moreLines(buf []byte) []byte {
	for t.err == nil {
		old := len(buf)
		buf = t.more(buf)
		// A CR that was the last byte may have become a line end.
		if bytes.IndexByte(buf[old:], '\n') >= 0 || old > 0 && t.loneCR && buf[old-1] == '\n' || overlong(buf) {
			break
		}
	}
	return buf
}

// overlong reports whether buf holds more than the longest line and its CR.
func overlong(buf []byte) bool { return len(buf) > MaxLine+1 }

func completeLines(buf []byte) string { return view(buf[:bytes.LastIndexByte(buf, '\n')+1]) }

// next fills buf with whole rows, as soon as there is one. With the last of them, or after it, comes io.EOF.
func (t *text) next(buf []byte, f format) ([]byte, error) {
	buf = append(buf, t.pending...)
	for {
		lines := completeLines(buf)
		first := lines[:strings.IndexByte(lines, '\n')+1]
		if len(trimLineEnd(first)) > MaxLine || first == "" && overlong(buf) {
			return buf[:0], errLongLine
		}
		n := f.whole(lines)
		if n == 0 && (t.err != nil || overlong(buf)) {
			n = len(first) // a quote is never closed, which split will report
		}
		if n > 0 || t.err != nil {
			t.pending = append(t.pending[:0], buf[n:]...)
			if n < len(lines) {
				return buf[:n], nil
			}
			return buf[:n], t.err
		}
		buf = t.moreLines(buf)
	}
}

// survey shows look the first lines, more of them each time, until it has seen enough. It never
// waits for lines that look has not asked for. When final is set, no more will be shown.
func (t *text) survey(look func(lines string, final bool) (enough bool, err error)) error {
	for {
		t.pending = t.moreLines(t.pending)
		lines := completeLines(t.pending)
		if t.err != nil && !atEnd(t.err) && len(lines) < chunkSize/2 {
			return t.err // it says more than a complaint about what little came before it
		}
		if lines == "" && overlong(t.pending) {
			return fmt.Errorf("line 1: %w", errLongLine)
		}
		if len(lines) > 2*chunkSize { // look takes a long line apart
			if err := t.room.AtLeast(3*uint64(len(lines)) + t.separators(lines)*cellBytes); err != nil {
				return err
			}
		}
		final := t.err != nil || len(lines) >= chunkSize/2 || overlong(t.pending)
		if enough, err := look(lines, final); enough || final || err != nil {
			return err
		}
	}
}

func atEnd(err error) bool {
	return err == io.EOF //nolint:errorlint // an error that wraps io.EOF is a failure, and the input is not whole
}

func trimLineEnd(line string) string {
	return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
}

func visible(c byte) bool { return ' ' < c && c < utf8.RuneSelf }

// trim takes off spaces, and the byte order mark that joining two files leaves inside.
func trim(s string) string {
	if s == "" || visible(s[0]) && visible(s[len(s)-1]) {
		return s
	}
	return strings.TrimFunc(s, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
}
