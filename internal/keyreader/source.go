package keyreader

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/bloomgate/bloomgate/internal/filterfile"
)

// A source is an open input, with its compression taken off.
type source struct {
	input    Input
	options  Options
	stored   counter // the input as it is stored
	ready    bool    // reads never wait
	workbook bool
	nextPart func() (*part, error)
	closers  []func()
}

func openSource(ctx context.Context, in Input, options Options) (*source, error) {
	r, closeInput, err := in.open()
	if err != nil {
		return nil, err
	}
	s := &source{input: in, options: options, closers: []func(){closeInput}}
	s.stored.r = r
	_, s.ready = r.(*io.SectionReader)
	if err := s.unwrap(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *source) close() {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
}

const (
	gzipMagic = "\x1f\x8b\x08"
	zstdMagic = "\x28\xb5\x2f\xfd"
	zipMagic  = "PK\x03\x04"
	utf8BOM   = "\xef\xbb\xbf"
)

// foreign are files that would otherwise be read as lines of nonsense.
var foreign = []struct{ magic, advice string }{
	{"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "it is a legacy Excel file (.xls) or has a password; save it as .xlsx or CSV, with no password"},
	{"\xfd7zXZ\x00", "it is compressed with xz; pipe it through xz -dc"},
	{"\x04\x22\x4d\x18", "it is compressed with lz4; pipe it through lz4 -dc"},
	{"7z\xbc\xaf\x27\x1c", "it is a 7z archive; unpack it first"},
	{"Rar!\x1a\x07", "it is a RAR archive; unpack it first"},
	{"PAR1\x15", "it is a Parquet file; export the column as CSV"},
	{filterfile.Magic[:6], "it is a filter, not a file of keys; the filter comes first"}, // to its first line feed
	{gzipMagic, "it is compressed twice; unpack it first"},
	{zstdMagic, "it is compressed twice; unpack it first"},
}

// UTF-32LE comes before UTF-16LE, whose mark starts its own.
var byteOrderMarks = []struct {
	mark     string
	encoding encoding.Encoding
}{
	{utf8BOM, nil},
	{"\x84\x31\x95\x33", simplifiedchinese.GB18030},
	{"\xff\xfe\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"\x00\x00\xfe\xff", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// unwrap finds out from the content what the input is, and sets nextPart.
func (s *source) unwrap(ctx context.Context) error {
	start, r, err := peek(&s.stored)
	if err != nil {
		return err
	}
	if r, err = s.decompress(start, r); err != nil {
		return err
	}
	if s.options.MaxBytes > 0 {
		r = &limiter{r: r, most: s.options.MaxBytes}
	}
	if start, r, err = peek(r); err != nil {
		return err
	}
	for _, kind := range foreign {
		if strings.HasPrefix(start, kind.magic) {
			return errors.New(kind.advice)
		}
	}
	if strings.HasPrefix(start, "BZh") && strings.Index(start, "1AY&SY") == 4 { // its level lies between
		return errors.New("it is compressed with bzip2; pipe it through bzip2 -dc")
	}
	if strings.Index(start, "\x00ustar") == 256 {
		return errors.New("it is a tar archive; unpack it first, or pipe it through tar -xO")
	}
	if strings.HasPrefix(start, zipMagic) {
		return s.openWorkbook(ctx, r)
	}
	t, err := s.decode(start, r)
	s.nextPart = func() (*part, error) {
		s.nextPart = func() (*part, error) { return nil, nil }
		p := &part{name: s.input.name, options: s.options, text: t}
		return p, p.chooseFormat()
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
		z, err := gzip.NewReader(r)
		return archive{"gzip", z}, archiveFault("gzip", err)
	case isZstd(start):
		z, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(uint64(cmp.Or(s.options.MaxHeld, zstd.MaxWindowSize))))
		if err != nil {
			return nil, err
		}
		s.closers = append(s.closers, z.Close)
		return archive{"zstd", z}, nil
	}
	return r, nil
}

// decode gives UTF-8 with no byte order mark. A mark overrules the options, as it does in a browser.
func (s *source) decode(start string, r io.Reader) (*text, error) {
	enc, err := s.options.encoding()
	for _, bom := range byteOrderMarks {
		if strings.HasPrefix(start, bom.mark) {
			enc = bom.encoding
			_, err = io.CopyN(io.Discard, r, int64(len(bom.mark)))
			break
		}
	}
	if enc != nil {
		r = enc.NewDecoder().Reader(r)
	}
	return &text{r: r, ready: s.ready, loneCR: !s.options.rawList(), decoded: enc != nil}, err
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

type counter struct {
	r io.Reader
	n atomic.Int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.n.Add(int64(n))
	return n, err
}

type limiter struct {
	r          io.Reader
	read, most int64
}

func (l *limiter) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	if l.read += int64(n); l.read > l.most {
		return 0, fmt.Errorf("the input is %w: the limit is %d bytes, unpacked", ErrTooLarge, l.most)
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
	if err == io.EOF {
		return n, err
	}
	return n, archiveFault(a.kind, err)
}

func archiveFault(kind string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("its %s data is cut short or damaged: %w", kind, err)
}
