package guavafilter

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"sync/atomic"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/java"
)

// The format of BloomFilter.writeTo, all big-endian. It has no magic number and no checksum.
//
//	1 byte   strategy
//	1 byte   hashes, from 1
//	4 bytes  number of words, an int32 from 1
//	8 bytes  each word; bit j of the filter is bit j%64 of word j/64
const (
	headerBytes = 6
	chunkWords  = 8 << 10
)

type header struct {
	strategy Strategy
	shape    java.Shape
}

func (h header) bodyBytes() int64 { return int64(h.shape.Bits / 8) }

func readHeader(r io.Reader) (header, error) {
	var b [headerBytes]byte
	if _, err := io.ReadFull(r, b[:]); err != nil {
		return header{}, cutShort(err)
	}
	strategy, hashes, words := Strategy(b[0]), int(b[1]), binary.BigEndian.Uint32(b[2:])
	switch {
	case b[0] == 0xac && b[1] == 0xed:
		return header{}, fmt.Errorf("%w: it is a serialized Java object; have Java save the filter with BloomFilter.writeTo",
			bloomgate.ErrIncompatible)
	case strategy > Mitz64 || hashes == 0 || words == 0 || words > math.MaxInt32:
		return header{}, fmt.Errorf("%w: it starts with % x, as no Guava filter does", bloomgate.ErrCorrupt, b)
	}
	return header{strategy, java.Shape{Bits: uint64(words) * 64, Hashes: hashes}}, nil
}

var errCutShort = fmt.Errorf("%w: the Guava filter is cut short; copy it again", bloomgate.ErrCorrupt)

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	}
	return err
}

// Read reads one filter and, as Guava does, leaves what follows it unread.
func Read(r io.Reader) (*Table, error) {
	h, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	if r, err = vouchFor(r, h.bodyBytes()); err != nil {
		return nil, err
	}
	t, err := newTable(h.shape, h.strategy)
	if err != nil {
		return nil, err
	}
	buffer := make([]byte, 8*min(len(t.words), chunkWords))
	for words := range slices.Chunk(t.words, chunkWords) {
		if _, err := io.ReadFull(r, buffer[:8*len(words)]); err != nil {
			return nil, cutShort(err)
		}
		for i := range words {
			words[i] = binary.BigEndian.Uint64(buffer[8*i:])
		}
	}
	return t, nil
}

// vouchFor finds evidence that r holds size bytes before that many are allocated: one wrong
// bit in a header can ask for gigabytes. A stream that cannot tell its length has to deliver a
// quarter first. The result reads the same bytes as r would have.
func vouchFor(r io.Reader, size int64) (io.Reader, error) {
	if seeker, ok := r.(io.Seeker); ok {
		if here, err := seeker.Seek(0, io.SeekCurrent); err == nil {
			end, endErr := seeker.Seek(0, io.SeekEnd)
			if _, err := seeker.Seek(here, io.SeekStart); err != nil {
				return nil, err
			}
			if endErr == nil && end-here < size {
				return nil, errCutShort
			} else if endErr == nil {
				return r, nil
			}
		}
	}
	start, err := io.ReadAll(io.LimitReader(r, size/4))
	if err != nil {
		return nil, cutShort(err)
	}
	if int64(len(start)) < size/4 {
		return nil, errCutShort
	}
	return io.MultiReader(bytes.NewReader(start), r), nil
}

// ReadAll reads a filter that must be all of r. A header that has too few words is otherwise
// not noticed, and makes members test absent.
func ReadAll(r io.Reader) (*Table, error) {
	t, err := Read(r)
	if err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(r, make([]byte, 1)); err == nil {
		return nil, fmt.Errorf("%w: it goes on after the %d bytes that its Guava header accounts for",
			bloomgate.ErrCorrupt, headerBytes+t.shape.Bits/8)
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return t, nil
}

// ReadFile is ReadAll of a file.
func ReadFile(path string) (*Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	t, err := ReadAll(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

// IsFile reports whether a regular file has a Guava header and the length that the header gives.
func IsFile(path string) bool {
	stat, err := os.Stat(path)
	if err != nil || !stat.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	h, err := readHeader(file)
	return err == nil && stat.Size() == headerBytes+h.bodyBytes()
}

// WriteTo writes the table as BloomFilter.writeTo does.
func (t *Table) WriteTo(w io.Writer) (written int64, err error) {
	buffer := make([]byte, 0, headerBytes+8*min(len(t.words), chunkWords))
	buffer = append(buffer, byte(t.strategy), byte(t.shape.Hashes))
	buffer = binary.BigEndian.AppendUint32(buffer, uint32(len(t.words)))
	for words := range slices.Chunk(t.words, chunkWords) {
		for i := range words {
			buffer = binary.BigEndian.AppendUint64(buffer, atomic.LoadUint64(&words[i]))
		}
		n, err := w.Write(buffer)
		if written += int64(n); err != nil {
			return written, err
		}
		buffer = buffer[:0]
	}
	return written, nil
}
