package keyreader

import (
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/filterfile"
)

// This file refuses what is no list of keys, and would be read as lines of nonsense.

var (
	errUTF16 = errs.Advise(errors.New("it seems to be UTF-16 with no byte order mark"),
		"pass %s or utf-16be", encodingOption("utf-16le"))
	errBinary = errors.New("it is not text, but may be Arrow, ORC, Brotli or the like; unpack it, or export the keys as CSV")
	errMarkup = errors.New("it is HTML or XML, such as a server's error page, and not a list of keys")
)

var signatures = []struct {
	at            int
	magic, advice string
}{
	{0, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "it is a legacy Excel file (.xls) or has a password; save it as .xlsx or CSV, with no password"},
	{0, "\xfd7zXZ\x00", "it is compressed with xz; pipe it through xz -dc"},
	{4, "1AY&SY", "it is compressed with bzip2; pipe it through bzip2 -dc"},
	{0, "\x04\x22\x4d\x18", "it is compressed with lz4; pipe it through lz4 -dc"},
	{0, "7z\xbc\xaf\x27\x1c", "it is a 7z archive; unpack it first"},
	{0, "Rar!\x1a\x07", "it is a RAR archive; unpack it first"},
	{256, "\x00ustar", "it is a tar archive; unpack it first, or pipe it through tar -xO"},
	{0, "PAR1\x15", "it is a Parquet file; export the column as CSV"},
	{0, "ARROW1\x00\x00", "it is an Arrow file; export the column as CSV"},
	{0, "Obj\x01", "it is an Avro file; export the column as CSV"},
	{0, "%PDF-", "it is a PDF; export the keys as text or CSV"},
	{0, filterfile.Magic[:6], "it is a filter, not a file of keys; the filter comes first"}, // to its first line feed
	{0, gzipMagic, "it is compressed twice; unpack it first"},
	{0, zstdMagic, "it is compressed twice; unpack it first"},
}

// refuseBySignature looks at the first bytes, before they are decoded.
func refuseBySignature(start string) error {
	for _, s := range signatures {
		if strings.HasPrefix(start[min(s.at, len(start)):], s.magic) {
			return errors.New(s.advice)
		}
	}
	return nil
}

var (
	document = regexp.MustCompile(`(?i)^<(!doctype\s|\?xml\s|!--|(html|head|body)(\s|>))`)
	elements = regexp.MustCompile(`(?is)^<[a-z][\w:.-]*(\s[^<>]*)?>.*(</[a-z]|/>)`)
)

// refuseForeign looks at the first lines, for what has no signature.
func (p *part) refuseForeign(lines string) error {
	o := p.options
	start := view(p.text.pending[:min(len(p.text.pending), 4096)])
	switch {
	case o.rawList() && o.wholeLines(): // any bytes may be keys
	case looksUTF16(start):
		return errUTF16
	case looksBinary(start, lines) && o.rawList():
		return orWholeLines(errBinary)
	case looksBinary(start, lines):
		return errBinary
	}
	switch start = trim(start); {
	case o.PrintsRows && !o.table() && o.takesAnyText():
	case document.MatchString(start): // also for whole lines: a feed that is read so can fail too
		return errMarkup
	case elements.MatchString(start) && !o.wholeLines():
		return orWholeLines(errMarkup)
	}
	return nil
}

// looksUTF16 looks for the NUL that UTF-16 puts beside a line feed, and beside each ASCII letter.
func looksUTF16(start string) bool {
	nuls := strings.Count(start, "\x00")
	besideFeeds := max(strings.Count(start, "\n\x00"), strings.Count(start, "\x00\n"))
	return nuls > 0 && !strings.Contains(start, "\x00\x00\x00\x00") &&
		(3*nuls >= len(start) || 2*besideFeeds >= strings.Count(start, "\n") && besideFeeds > 0)
}

// looksBinary looks for control bytes that no text encoding uses, where a file's own header would
// be or all through its start. Compressed data has one in twelve; a log may have a stray one,
// and a single NUL may join the parts of a key.
func looksBinary(start, lines string) bool {
	const header, rarest = 16, 64
	controls, early := 0, false
	for i := range len(start) {
		if c := start[i]; c < '\t' || '\r' < c && c < 0x1a {
			controls, early = controls+1, early || i < header
		}
	}
	return controls > 1 && (early || controls*rarest > len(start)) && (strings.Contains(start, "\x00\x00") || !utf8.ValidString(lines))
}
