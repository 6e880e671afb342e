package keyreader

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/miekg/dns"
)

const (
	maxRecord    = 8 << 10 // as text, with its comments
	maxGenerated = 4 << 20 // bytes of records in a file, which is about 100,000 names
	// unnamedZone stands for the zone's name until the file gives it. Most leave it to the resolver's settings.
	unnamedZone = "unnamed.invalid."
)

var (
	errRecord    = errors.New("it is not a whole record of a zone")
	errInclude   = errors.New("other files are never opened; give that one as an input too")
	errNoOwner   = errors.New("it starts with a space, and there is no name above it to repeat")
	errOutOfZone = errors.New("its name is outside the zone; make $ORIGIN and the zone's name the first line, or $ORIGIN . if names stand alone")
	errTrigger   = errors.New("it is a rule for an address or a name server, and not for a name")
	errGenerated = fmt.Errorf("what $GENERATE makes is %w: the limit is %d MiB of records", ErrTooLarge, maxGenerated>>20)
)

// zoneLine is a directive or a record with which a zone may start, and no line of another list.
var zoneLine = regexp.MustCompile(`(?i)^(\$(TTL|ORIGIN|INCLUDE|GENERATE)\s|\S+\s+((\d\w*|IN)\s+){0,2}` +
	`(SOA\s+(\(|\S*\.\S*\s+\S+\s*[(\d]|\S+\s+\S+\s*\()|(CNAME|NS)\s+\S*\.\s*(;|$)|A\s+(\d+\.){3}\d+\s*(;|$)|AAAA\s+\w*:\w*:))`)

// zone is the format of a response policy zone (RPZ). A record's name depends on the lines
// above it, so its chunks are split one at a time.
type zone struct {
	apex      string // the zone's own name, which ends every rule's
	origin    string // completes relative names
	owner     string // of the last record, for one that leaves it out
	generated int
}

func newZone() *zone { return &zone{apex: unnamedZone, origin: unnamedZone} }

func (c *Chunk) inZone() (is bool) {
	if c.part != nil {
		_, is = c.part.format.(*zone)
	}
	return is
}

func (*zone) whole(lines string) (end int) {
	for end < len(lines) {
		n, cut := frameRecord(lines[end:])
		if cut {
			break
		}
		end += n
	}
	return end
}

// frameRecord is the length of the first line, or of the lines that its parentheses join. If these
// do not close it is the first line's, and cut says whether more lines could close them.
func frameRecord(lines string) (n int, cut bool) {
	first := strings.IndexByte(lines, '\n') + 1
	if strings.IndexByte(lines[:first], '(') < 0 || startsComment(trim(lines[:first])) {
		return first, false
	}
	var open, quoted, comment, escaped bool
	for i := range min(len(lines), maxRecord) {
		switch c := lines[i]; {
		case c == '\n' && !open:
			return i + 1, false
		case c == '\n':
			quoted, comment, escaped = false, false, false
		case comment, escaped:
			escaped = false
		case c == '\\':
			escaped = true
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == ';':
			comment = true
		case c == '(' && open:
			return first, false
		case c == '(', c == ')':
			open = c == '('
		}
	}
	return first, len(lines) < maxRecord
}

func (z *zone) split(c *Chunk) {
	var r row
	for data := c.unmarked(); data != ""; data = data[r.end-r.start:] {
		n, _ := frameRecord(data)
		r = row{r.end, r.end + int32(n), int32(c.lines)}
		if text := trim(data[:n]); text == "" {
			c.empty++
		} else if !startsComment(text) {
			if err := z.read(c, data[:n], r); err != nil {
				c.refuse(text, r, err)
			}
		}
		if z.generated > maxGenerated {
			c.err = errGenerated
			return
		}
		c.lines += strings.Count(data[:n], "\n")
	}
}

// read takes one record or directive.
func (z *zone) read(c *Chunk, text string, r row) error {
	switch directive, rest := cutWord(text); {
	case len(text) > maxRecord:
		z.owner = ""
		return fmt.Errorf("a record can have up to %d KiB", maxRecord>>10)
	case strings.EqualFold(directive, "$INCLUDE"):
		return errInclude
	case strings.EqualFold(directive, "$TTL"):
		return nil
	case strings.EqualFold(directive, "$ORIGIN"):
		return z.setOrigin(rest)
	case strings.EqualFold(directive, "$GENERATE"):
		return z.generate(c, text, r)
	}
	record, err := firstOf(z.parser(text))
	switch {
	case err != nil:
		z.owner = ""
		return err
	case record.Header().Name != "":
		z.owner = strings.ToLower(record.Header().Name)
	case z.owner == "":
		return errNoOwner
	}
	return z.add(c, z.owner, record, r)
}

// parser is for one record, as the library's parser cannot go on after an error.
func (z *zone) parser(text string) *dns.ZoneParser {
	parser := dns.NewZoneParser(strings.NewReader(text), z.origin, "")
	parser.SetDefaultTTL(0)
	return parser
}

func firstOf(parser *dns.ZoneParser) (dns.RR, error) {
	if record, ok := parser.Next(); ok {
		return record, nil
	}
	return nil, cmp.Or(parseFault(parser), errRecord)
}

// parseFault leaves out the library's line number, which counts from the record.
func parseFault(parser *dns.ZoneParser) error {
	if parser.Err() == nil {
		return nil
	}
	cause, _, _ := strings.Cut(strings.TrimPrefix(parser.Err().Error(), "dns: "), " at line: ")
	return fmt.Errorf("%w (%.100s)", errRecord, cause)
}

// setOrigin leaves no origin after an error, so that no name is completed wrongly.
func (z *zone) setOrigin(name string) error {
	// The library does not tell its origin, but it completes a record's name in the same way.
	name, _, _ = strings.Cut(name, ";")
	probe, err := firstOf(z.parser(trim(name) + " NS .\n"))
	if z.origin = ""; err != nil {
		return err
	}
	if z.origin = strings.ToLower(probe.Header().Name); z.origin == "" {
		return errRecord
	}
	if z.apex == unnamedZone && z.owner == "" {
		z.apex = z.origin
	}
	return nil
}

func (z *zone) generate(c *Chunk, text string, r row) error {
	parser := z.parser(text)
	for record, ok := parser.Next(); ok; record, ok = parser.Next() {
		size := dns.Len(record)
		if z.generated += size; z.generated > maxGenerated {
			break
		}
		if c.leased += uint64(size + keyBytes); len(c.Keys)%1024 == 0 && c.err == nil {
			c.err = c.room.AtLeast(c.leased)
		}
		if err := z.add(c, strings.ToLower(record.Header().Name), record, r); err != nil {
			return err
		}
	}
	return parseFault(parser)
}

// add lists the name of a record that is a rule, whether it refuses the name or answers for it.
func (z *zone) add(c *Chunk, owner string, record dns.RR, r row) error {
	switch record.Header().Rrtype {
	case dns.TypeSOA:
		if z.apex = owner; z.origin == unnamedZone {
			z.origin = owner
		}
		return nil
	case dns.TypeNS, dns.TypeDS, dns.TypeDNSKEY, dns.TypeRRSIG, dns.TypeNSEC, dns.TypeNSEC3, dns.TypeTSIG:
		return nil
	}
	if owner == z.apex {
		return nil
	}
	name, inside := strings.CutSuffix(owner, strings.TrimPrefix(z.apex, "."))
	name, whole := strings.CutSuffix(name, ".")
	if !inside || !whole {
		return errOutOfZone
	}
	switch name[strings.LastIndexByte(name, '.')+1:] {
	case "rpz-ip", "rpz-client-ip", "rpz-nsip", "rpz-nsdname":
		return errTrigger
	}
	if alias, ok := record.(*dns.CNAME); ok && alias.Target == "" {
		return errRecord
	} else if ok && letsThrough(name, strings.ToLower(alias.Target)) {
		return errException
	}
	if c.legible(name, r) {
		c.add(name, r)
	}
	return nil
}

// letsThrough reports whether a rule has its name resolved. The name itself is the old way to say so.
func letsThrough(name, target string) bool {
	return strings.HasPrefix(target, "rpz-passthru.") || strings.HasPrefix(target, "rpz-tcp-only.") || strings.TrimSuffix(target, ".") == name
}
