package keyreader

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/bloomgate/bloomgate/internal/errs"
)

var (
	errNotUTF8    = askForEncoding(errors.New("it is not UTF-8 text"))
	errRawNotUTF8 = orWholeLines(errNotUTF8)
	errNUL        = errs.Advise(errors.New("it holds a NUL byte"), "if the file is UTF-16, pass %s or utf-16be", encodingOption("utf-16le"))
	errUndecoded  = errs.Advise(errors.New("it has bytes that are not valid in the file's encoding"), "check %s", encodingOption("NAME"))
	errInnerMark  = errors.New("it holds a byte order mark, as where a file was joined to one whose last line has no end; give the files one by one")
)

func askForEncoding(err error) error {
	return errs.Advise(err, "name the file's encoding, such as %s", encodingOption("gbk"))
}

// encoding is nil for UTF-8, which needs no decoding.
func (o Options) encoding() (encoding.Encoding, error) {
	if o.Encoding == "" {
		return nil, nil
	}
	enc, err := htmlindex.Get(o.Encoding)
	name, _ := htmlindex.Name(enc)
	switch {
	case err != nil, name == "replacement":
		return nil, errs.Advise(fmt.Errorf("the encoding %q is unknown", o.Encoding),
			"try %s, or gb18030, big5, shift_jis, euc-kr, windows-1252, utf-16le or utf-16be", encodingOption("gbk"))
	case name == "utf-8":
		return nil, nil
	}
	return enc, nil
}

const utf8BOM = "\uFEFF"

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
	return &text{r: r, room: s.textRoom, ready: s.ready, loneCR: !s.options.rawList(), decoded: enc != nil, delimiter: dialectOf(s.options.Delimiter).separator}, err
}

func (c *Chunk) marked() bool { return strings.Contains(view(c.data), utf8BOM) }

// unmarked is data, once it has lost the byte order marks that joined files have at the start of lines.
func (c *Chunk) unmarked() string {
	if c.marked() {
		kept := c.data[:0]
		for line := range bytes.Lines(c.data) {
			for bytes.HasPrefix(line, []byte(utf8BOM)) {
				line = line[len(utf8BOM):]
			}
			kept = append(kept, line...)
		}
		c.data = kept
	}
	return view(c.data)
}

// garbled reports whether any of data fails legible, which then need not run on every key.
func (c *Chunk) garbled() bool { return c.part.encodingFault(view(c.data)) != nil }

// legible refuses a value that was read in the wrong encoding: no check would spell it alike.
func (c *Chunk) legible(value string, r row) bool {
	err := c.part.encodingFault(value)
	if err != nil {
		c.refuse(value, r, err)
	}
	return err == nil
}

func (p *part) encodingFault(s string) error {
	switch o := p.options; {
	case p.text.decoded && strings.Contains(s, "\uFFFD"):
		return errUndecoded
	case o.rawList() && (o.takesAnyRows() || o.wholeLines()): // the bytes are what is wanted
		return nil
	case o.typed() && strings.IndexByte(s, 0) >= 0:
		return errNUL
	case !o.PrintsRows && strings.Contains(s, utf8BOM):
		return errInnerMark
	case utf8.ValidString(s):
		return nil
	case o.rawList():
		return errRawNotUTF8
	}
	return errNotUTF8
}
