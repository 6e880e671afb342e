package guava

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
	strategy byte
	shape    java.Shape
}

func (h header) bodyBytes() int64 { return int64(h.shape.Bits / 8) }

func readHeader(r io.Reader) (header, error) {
	var b [headerBytes]byte
	if _, err := io.ReadFull(r, b[:]); err != nil {
		return header{}, cutShort(err)
	}
	strategy, hashes, words := b[0], int(b[1]), binary.BigEndian.Uint32(b[2:])
	switch {
	case b[0] == 0xac && b[1] == 0xed:
		return header{}, fmt.Errorf("%w: it is a serialized Java object; have Java save the filter with BloomFilter.writeTo",
			bloomgate.ErrIncompatible)
	case strategy > mitz64 || hashes == 0 || words == 0 || words > math.MaxInt32:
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

// Read is BloomFilter.readFrom: it reads one filter and leaves the rest of r unread. So it cannot
// notice a header that claims too few bits, as [ReadFile] does. Whatever the header claims, it
// allocates no more than a few times what r holds.
func Read[K Key](r io.Reader, funnel Funnel[K]) (*Filter[K], error) {
	h, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	if r, err = confirmLength(r, h.bodyBytes()); err != nil {
		return nil, err
	}
	f, err := newFilter(funnel, h)
	if err != nil {
		return nil, err
	}
	buffer := make([]byte, 8*min(len(f.words), chunkWords))
	for words := range slices.Chunk(f.words, chunkWords) {
		if _, err := io.ReadFull(r, buffer[:8*len(words)]); err != nil {
			return nil, cutShort(err)
		}
		for i := range words {
			words[i] = binary.BigEndian.Uint64(buffer[8*i:])
		}
	}
	return f, nil
}

// confirmLength finds evidence that r holds size bytes before that many are allocated: one wrong
// bit in a header can ask for gigabytes. A stream that cannot tell its length has to deliver a
// quarter first. The result reads the same bytes as r would have.
func confirmLength(r io.Reader, size int64) (io.Reader, error) {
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

// ReadFile reads a file that holds one filter and nothing else. The error wraps
// [bloomgate.ErrCorrupt] if the header is not Guava's or does not fit the file's length.
func ReadFile[K Key](path string, funnel Funnel[K]) (*Filter[K], error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	f, err := Read(file, funnel)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	// A header that has too few words is otherwise not noticed, and makes members test absent.
	if _, err := io.ReadFull(file, make([]byte, 1)); err == nil {
		return nil, fmt.Errorf("%s: %w: it goes on after the %d bytes that its Guava header accounts for",
			path, bloomgate.ErrCorrupt, headerBytes+f.bodyBytes())
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return f, nil
}

// IsFile reports whether a regular file has a Guava header and the length that the header gives.
// It reads only the header.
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

// WriteTo is writeTo; [bloomgate.Save] puts that safely on disk. Adds may go on meanwhile, and
// every one that ended before the call is included.
func (f *Filter[K]) WriteTo(w io.Writer) (written int64, err error) {
	buffer := make([]byte, 0, headerBytes+8*min(len(f.words), chunkWords))
	buffer = append(buffer, f.strategy, byte(f.shape.Hashes))
	buffer = binary.BigEndian.AppendUint32(buffer, uint32(len(f.words)))
	for words := range slices.Chunk(f.words, chunkWords) {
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
