package keyreader

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/bloomgate/bloomgate/internal/spell"
)

// A source is an open input, with its compression taken off.
type source struct {
	input    Input
	options  Options
	stored   counter // the input as it is stored
	ready    bool    // reads never wait
	nextPart func() (*part, error)

	closeInput func()
	textRoom   spell.Room
	rooms      []spell.Room
}

// lease starts a share of memory that lasts until the source is closed.
func (s *source) lease() spell.Room {
	s.rooms = append(s.rooms, s.options.room())
	return s.rooms[len(s.rooms)-1]
}

func (s *source) close() {
	s.closeInput()
	for _, room := range s.rooms {
		room.End()
	}
}

func openSource(ctx context.Context, in Input, options Options) (*source, error) {
	r, closeInput, err := in.open()
	if err != nil {
		return nil, err
	}
	s := &source{input: in, options: options, stored: counter{r: r}, closeInput: closeInput}
	s.textRoom = s.lease()
	_, s.ready = r.(*io.SectionReader)
	if err := s.unwrap(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

const (
	gzipMagic = "\x1f\x8b\x08"
	zstdMagic = "\x28\xb5\x2f\xfd"
	zipMagic  = "PK\x03\x04"
)

// unwrap finds out from the content what the input is, and sets nextPart.
func (s *source) unwrap(ctx context.Context) error {
	start, r, err := peek(&s.stored)
	if err != nil {
		return err
	}
	if r, err = s.decompress(start, r); err != nil {
		return err
	}
	if start, r, err = peek(&counter{r: r, most: s.options.MaxBytes}); err != nil {
		return err
	}
	if err := refuseBySignature(start); err != nil {
		return err
	}
	if strings.HasPrefix(start, zipMagic) {
		return s.openWorkbook(ctx, r)
	}
	t, err := s.decode(start, r)
	s.nextPart = func() (*part, error) {
		s.nextPart = func() (*part, error) { return nil, nil }
		p := &part{name: s.input.name, options: s.options, text: t}
		return p, t.survey(p.chooseFormat)
	}
	return err
}

func isZstd(start string) bool {
	skippable := len(start) >= 4 && start[0]&0xf0 == 0x50 && start[1:4] == "\x2a\x4d\x18" // as pzstd starts
	return skippable || strings.HasPrefix(start, zstdMagic)
}

func (s *source) decompress(start string, r io.Reader) (io.Reader, error) {
	switch {
	case strings.HasPrefix(start, gzipMagic):
		if err := s.lease().AtLeast(inflateBytes); err != nil {
			return nil, err
		}
		z, err := gzip.NewReader(r)
		return archive{"gzip", z}, archiveFault("gzip", err)
	case isZstd(start):
		window := uint64(cmp.Or(s.options.MaxHeld, zstd.MaxWindowSize))
		if err := s.lease().AtLeast(window + window/8 + inflateBytes); err != nil {
			return nil, err
		}
		// With a concurrency of 1 it starts no goroutine, and so needs no closing.
		z, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
		return archive{"zstd", z}, err
	}
	return r, nil
}

// peek returns enough of the start of r to tell its kind, and a reader of the whole. No
// signature holds a line feed, so it never waits for more than the first line.
func peek(r io.Reader) (start string, whole io.Reader, err error) {
	buf := make([]byte, 4096)
	n := 0
	for n < 10 && err == nil && bytes.IndexByte(buf[:n], '\n') < 0 {
		var got int
		got, err = r.Read(buf[n:])
		n += got
	}
	start = string(buf[:n])
	if err == io.EOF { // a terminal would wait again if it were asked again
		return start, strings.NewReader(start), nil
	}
	return start, io.MultiReader(strings.NewReader(start), r), err
}

// A counter counts the bytes read, and fails beyond most, unless that is zero.
type counter struct {
	r          io.Reader
	read, most int64
	room       spell.Room // unless nil, holds what is read, and a copy
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	if c.read += int64(n); c.most > 0 && c.read > c.most {
		return 0, fmt.Errorf("the input is %w: the limit is %d bytes, unpacked", ErrTooLarge, c.most)
	}
	if c.room != nil {
		err = cmp.Or(c.room.AtLeast(2*uint64(c.read)), err)
	}
	return n, err
}

// archive explains a decompressor's errors.
type archive struct {
	kind string
	r    io.Reader
}

func (a archive) Read(p []byte) (int, error) {
	n, err := a.r.Read(p)
	return n, archiveFault(a.kind, err)
}

func archiveFault(kind string, err error) error {
	if err == nil || atEnd(err) {
		return err
	}
	return fmt.Errorf("its %s data is cut short or damaged: %w", kind, err)
}
