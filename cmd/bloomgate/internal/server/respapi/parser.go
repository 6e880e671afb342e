package respapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unsafe"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/internal/httpwire"
)

const (
	usualBuffer  = 32 << 10 // what every connection has without asking
	maxArguments = httpwire.MaxBatch + 16
	maxInline    = 16 << 10
	argumentCost = 96 // bytes of its span, string, digest, answer and record in the journal
)

var errProtocol = errors.New("Protocol error") //nolint:staticcheck // Redis's words

func protocolError(format string, args ...any) error {
	return fmt.Errorf("%w: %w", errProtocol, fmt.Errorf(format, args...))
}

// parser cuts a client's bytes into commands, without copying them. tidwall/redcon's reader
// would do, but it buffers a command of any size.
type parser struct {
	limit int // the most bytes of one command
	room  *quota.Lease

	buffer []byte
	start  int    // where the command that is being read begins
	at     int    // how far it is parsed, from start
	wanted int    // its number of arguments; 0 before its header
	spans  []span // its arguments so far, from start
	args   []string
}

// next gives a command whose strings last until fill, or nil if it needs more bytes.
// After an error the stream is lost.
func (p *parser) next() ([]string, error) {
	for p.wanted == 0 {
		rest := p.buffer[p.start:]
		if len(rest) == 0 {
			return nil, nil
		}
		if rest[0] != '*' {
			args, used, err := inline(rest)
			if p.start += used; used == 0 || len(args) > 0 {
				return args, err
			}
			continue // a blank line has no reply
		}
		count, used := number(rest)
		switch {
		case used == 0:
			return nil, nil
		case used < 0:
			return nil, protocolError("invalid multibulk length")
		case count > maxArguments:
			return nil, protocolError("a command has at most %d keys", httpwire.MaxBatch)
		case count == 0:
			p.start += used
		default:
			p.wanted, p.at, p.spans = count, used, p.spans[:0]
		}
	}
	command := p.buffer[p.start:]
	var err error
	if p.spans, p.at, err = findArguments(command, p.spans, p.at, p.wanted, p.limit); len(p.spans) < p.wanted {
		return nil, err
	}
	args := slices.Grow(p.args[:0], p.wanted)[:p.wanted]
	for i, s := range p.spans {
		args[i] = unsafe.String(&command[s.start], s.length)
	}
	p.args, p.start, p.wanted = args, p.start+p.at, 0
	return args, nil
}

// span is where an argument lies in its command. The buffer may move before the command is whole.
type span struct{ start, length uint32 }

// findArguments goes on from at, until it has the number wanted or needs more bytes.
// It is apart from the parser so that its loop works in registers.
func findArguments(command []byte, spans []span, at, wanted, limit int) ([]span, int, error) {
	for len(spans) < wanted {
		rest := command[at:]
		if len(rest) > 0 && rest[0] != '$' {
			return spans, at, protocolError("expected '$', got %q", rest[0])
		}
		length, used := number(rest)
		end := used + length + 2
		switch {
		case used < 0:
			return spans, at, protocolError("invalid bulk length")
		case at+end > limit:
			return spans, at, protocolError("a command has at most %d bytes", limit)
		case used == 0 || end > len(rest):
			return spans, at, nil
		case string(rest[end-2:end]) != "\r\n":
			return spans, at, protocolError("a bulk string is longer than it said")
		}
		spans, at = append(spans, span{uint32(at + used), uint32(length)}), at+end
	}
	return spans, at, nil
}

// number reads a line such as "$12\r\n". It uses 0 bytes of one that is incomplete, and -1 of a wrong one.
func number(line []byte) (n, used int) {
	const maxDigits = 9
	for i := 1; i < len(line); i++ {
		switch c := line[i]; {
		case c-'0' <= 9 && i <= maxDigits:
			n = 10*n + int(c-'0')
		case c != '\r' || i == 1:
			return 0, -1
		case i+1 == len(line):
			return 0, 0
		case line[i+1] != '\n':
			return 0, -1
		default:
			return n, i + 2
		}
	}
	return 0, 0
}

// inline reads a command as it is typed into telnet.
//
// A web page can send a request, or a TLS greeting, to any port, with lines of its choice further
// down. Both are known by their first line, and end the connection.
func inline(rest []byte) (args []string, used int, err error) {
	if c := rest[0]; c < ' ' && c != '\r' && c != '\n' && c != '\t' {
		return nil, 0, protocolError("this port does not speak TLS")
	}
	end := bytes.IndexByte(rest[:min(len(rest), maxInline)], '\n')
	if end < 0 {
		if len(rest) >= maxInline {
			err = protocolError("too big inline request")
		}
		return nil, 0, err
	}
	line := string(rest[:end])
	args = strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' || r == '\r' })
	switch {
	case len(args) == 3 && strings.HasPrefix(args[2], "HTTP/"):
		return nil, 0, protocolError("this port speaks the Redis protocol, not HTTP")
	case strings.ContainsAny(line, `"'`): // taken literally, they would make another key than Redis reads
		return nil, 0, protocolError("quotes are not read in an inline command; use redis-cli")
	}
	return args, end + 1, nil
}

// midCommand reports whether part of a command has come.
func (p *parser) midCommand() bool { return p.start < len(p.buffer) }

// fill reads once from r. A long command's buffer doubles as its bytes arrive.
func (p *parser) fill(ctx context.Context, r io.Reader) error {
	rest, size := p.buffer[p.start:], cap(p.buffer)
	if len(rest) == size {
		size = max(2*size, usualBuffer)
	} else if len(rest) == 0 && size > usualBuffer {
		size, p.spans, p.args = usualBuffer, nil, nil
		p.room.End()
	}
	if size > usualBuffer { // twice, as a reply or a store may copy the command
		if err := p.room.Await(ctx, uint64(2*size+argumentCost*min(size/6, maxArguments))); err != nil {
			return err
		}
	}
	if size != cap(p.buffer) {
		p.buffer = append(make([]byte, 0, size), rest...)
	} else if p.start > 0 {
		p.buffer = append(p.buffer[:0], rest...)
	}
	p.start = 0
	n, err := r.Read(p.buffer[len(p.buffer):size])
	if p.buffer = p.buffer[:len(p.buffer)+n]; n > 0 {
		return nil
	}
	return err
}
