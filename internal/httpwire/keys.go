package httpwire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
)

// KeysType is the Content-Type of keys that may hold any bytes, which neither JSON nor lines can:
//
//	uvarint(length + 1) key   uvarint(length + 1) key   …
//
// A zero byte between keys is padding, by which a stream that waits for its keys keeps its pace.
const KeysType = "application/vnd.bloomgate.keys"

// The limits of one request.
const (
	MaxKey   = 1 << 20
	MaxBatch = 100_000
)

// ErrLimit means that one request is too large.
var ErrLimit = errors.New("over the limit")

// CheckKey refuses a key of that many bytes, if it is too long.
func CheckKey(length uint64) error {
	if length > MaxKey {
		return fmt.Errorf("%w: a key has at most %d bytes, not %d", ErrLimit, MaxKey, length)
	}
	return nil
}

func appendKeys(dst []byte, keys []string) []byte {
	for _, key := range keys {
		dst = append(binary.AppendUvarint(dst, uint64(len(key))+1), key...)
	}
	return dst
}

// ReadKey reads the next key, or is io.EOF between two.
func ReadKey(r *bufio.Reader) (_ string, err error) {
	var length uint64
	for length == 0 {
		if length, err = binary.ReadUvarint(r); err != nil {
			return "", err
		}
	}
	if err := CheckKey(length - 1); err != nil {
		return "", err
	}
	var key strings.Builder
	for left := int(length - 1); left > 0; {
		piece, err := r.Peek(min(left, r.Size()))
		if errors.Is(err, io.EOF) {
			return "", io.ErrUnexpectedEOF
		} else if err != nil {
			return "", err
		}
		key.Write(piece)
		n, _ := r.Discard(len(piece))
		left -= n
	}
	return key.String(), nil
}
