package redisfeed

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/bloomgate/bloomgate"
)

// A value is the magic, a version, the random tokens of the last writes, newest first, and then
// the history. The tokens tell a writer whether the value has changed since it was read. They
// also let a write that go-redis sends again, after a dropped reply, see that it has been made:
// it would otherwise take a second page and never show the first.
const (
	magic      = "BGH"
	version    = 1
	tokenSize  = 8
	tokensKept = 8
	tokensAt   = len(magic) + 1
	headerSize = tokensAt + tokensKept*tokenSize // update.lua repeats this and the magic
)

// value is what a key holds. Both parts are nil if it is missing.
type value struct{ header, history []byte }

// parseReply reads the script's time and, if there is one, value.
func parseReply(reply []string) (now time.Time, v value, err error) {
	micros, err := strconv.ParseInt(reply[0], 10, 64)
	if err == nil && len(reply) > 1 {
		v, err = parseValue([]byte(reply[1]))
	}
	return time.UnixMicro(micros), v, err
}

func parseValue(raw []byte) (value, error) {
	switch {
	case len(raw) < headerSize || !bytes.HasPrefix(raw, []byte(magic)):
		return value{}, fmt.Errorf("%w: its value in Redis is cut short", bloomgate.ErrCorrupt)
	case raw[len(magic)] != version:
		return value{}, fmt.Errorf("%w: it has format version %d and this release reads %d; upgrade bloomgate",
			bloomgate.ErrIncompatible, raw[len(magic)], version)
	}
	return value{raw[:headerSize], raw[headerSize:]}, nil
}

// followedBy encodes the value that replaces v.
func (v value) followedBy(token, history []byte) []byte {
	tokens := make([]byte, tokensKept*tokenSize)
	copy(tokens, token)
	if v.header != nil {
		copy(tokens[tokenSize:], v.header[tokensAt:])
	}
	return slices.Concat([]byte(magic), []byte{version}, tokens, history)
}
