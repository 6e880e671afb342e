package filterfile

import (
	"errors"
	"fmt"
	"io"
	"math/bits"
	"unsafe"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/cpu"
)

var errSpliced = damaged("its shards do not belong together")

// checksums seeds each shard's checksum with the header's and the shard's place, so that a
// shard can be verified alone and still cannot be moved. The sum over all of them shows a file
// that is spliced from two saves of one filter.
type checksums struct {
	seed uint64
	all  []byte
}

func (c *checksums) add(sum uint64) {
	c.seed++
	c.all = le.AppendUint64(c.all, sum)
}

// Write writes a filter. It calls copyShard for every shard of every stage, in order.
func Write(w io.Writer, h Header, copyShard func(dst []uint64, stage int, shard uint64) error) (int64, error) {
	var written int64
	write := func(data []byte) error {
		n, err := w.Write(data)
		written += int64(n)
		return err
	}
	header := h.Encode()
	if err := write(header); err != nil {
		return written, err
	}
	sums := checksums{seed: lastChecksum(header)}
	for i, st := range h.Stages {
		n := h.ShardWords(st)
		buffer := make([]uint64, n+1)
		for shard := range st.Geometry.Shards {
			if err := copyShard(buffer[:n], i, shard); err != nil {
				return written, err
			}
			SwapIfBigEndian(buffer[:n])
			data := BytesOf(buffer)
			sum := xxh3.HashSeed(data[:n*8], sums.seed)
			le.PutUint64(data[n*8:], sum)
			sums.add(sum)
			if err := write(data); err != nil {
				return written, err
			}
		}
	}
	err := write(le.AppendUint64(nil, xxh3.Hash(sums.all)))
	return written, err
}

// ReadShards reads the rest of the file whose header was just read from r, and calls use with
// each shard once it is verified. The words are valid only during the call, and the file is
// known to be whole only when ReadShards returns nil.
func ReadShards(r io.Reader, h Header, use func(words []uint64, stage int, shard uint64) error) error {
	sums := checksums{seed: lastChecksum(h.Encode())}
	for i, st := range h.Stages {
		n := h.ShardWords(st)
		buffer := make([]uint64, n+1)
		for shard := range st.Geometry.Shards {
			if err := readShard(r, buffer, sums.seed); err != nil {
				return fmt.Errorf("%w (stage %d, shard %d)", err, i, shard)
			}
			sums.add(lastChecksum(BytesOf(buffer)))
			if err := use(buffer[:n], i, shard); err != nil {
				return err
			}
		}
	}
	return readEnd(r, xxh3.Hash(sums.all))
}

// readShard fills buffer with a shard's words and its checksum.
func readShard(r io.Reader, buffer []uint64, seed uint64) error {
	if _, err := io.ReadFull(r, BytesOf(buffer)); err != nil {
		return cutShort(err)
	}
	if !endsWithChecksum(BytesOf(buffer), seed) {
		return damaged("its bits fail their checksum")
	}
	SwapIfBigEndian(buffer[:len(buffer)-1])
	return nil
}

// readEnd refuses anything after the filter: two files joined with cat would otherwise open,
// and say "no" to every key of the second.
func readEnd(r io.Reader, want uint64) error {
	var end [checksumSize + 1]byte
	n, err := io.ReadFull(r, end[:])
	switch {
	case n < checksumSize:
		return cutShort(err)
	case le.Uint64(end[:]) != want:
		return errSpliced
	case n > checksumSize:
		return damaged("other data follows the filter")
	case !errors.Is(err, io.ErrUnexpectedEOF):
		return err
	}
	return nil
}

// BytesOf views words as bytes, in this machine's order.
func BytesOf(words []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), len(words)*8)
}

// SwapIfBigEndian converts between this machine's words and stored, little-endian ones.
func SwapIfBigEndian(words []uint64) {
	if cpu.IsBigEndian {
		for i, word := range words {
			words[i] = bits.ReverseBytes64(word)
		}
	}
}
