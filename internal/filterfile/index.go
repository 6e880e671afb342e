package filterfile

import (
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/bloomgate/bloomgate/internal/block"
)

// Index reads single shards of a file, for a few lookups in a large one.
// It is for one goroutine at a time.
type Index struct {
	Header
	file   io.ReaderAt
	shards [][]location // by stage
	buffer []uint64
}

// location is where a shard starts, and the seed and value of its checksum.
type location struct {
	offset    int64
	seed, sum uint64
}

// ReadIndex verifies all of a file but its bits: the header, the length, and that the shards'
// checksums belong together. That reads eight bytes of each shard.
func ReadIndex(file io.ReaderAt, size int64) (*Index, error) {
	h, err := ReadHeader(io.NewSectionReader(file, 0, size))
	if err != nil {
		return nil, err
	}
	x := &Index{Header: h, file: file, shards: make([][]location, len(h.Stages))}
	header := h.Encode()
	sums, offset := checksums{seed: lastChecksum(header)}, int64(len(header))
	stored := make([]byte, checksumSize)
	for i, st := range h.Stages {
		length := 8 * int64(h.ShardWords(st))
		for range st.Geometry.Shards {
			if n, err := file.ReadAt(stored, offset+length); n < checksumSize {
				return nil, cutShort(err)
			}
			x.shards[i] = append(x.shards[i], location{offset, sums.seed, le.Uint64(stored)})
			sums.add(le.Uint64(stored))
			offset += length + checksumSize
		}
	}
	if err := readEnd(io.NewSectionReader(file, offset, max(size-offset, 0)), xxh3.Hash(sums.all)); err != nil {
		return nil, err
	}
	return x, nil
}

// BlocksOf reads and verifies a key's shard of a stage, and gives the bits of the blocks that
// the key probes, in the order of Locate.
func (x *Index) BlocksOf(stage int, d block.Digest) ([][block.Lanes]uint64, error) {
	shard, probes := x.Stages[stage].Geometry.Locate(nil, d)
	at, n := x.shards[stage][shard], x.ShardWords(x.Stages[stage])+1
	if cap(x.buffer) < n {
		x.buffer = make([]uint64, n)
	}
	words := x.buffer[:n]
	err := readShard(io.NewSectionReader(x.file, at.offset, 8*int64(n)), words, at.seed)
	if err == nil && lastChecksum(BytesOf(words)) != at.sum { // the file was overwritten in place
		err = errSpliced
	}
	if err != nil {
		return nil, fmt.Errorf("%w (stage %d, shard %d)", err, stage, shard)
	}
	blocks := make([][block.Lanes]uint64, len(probes))
	for p, probe := range probes {
		for lane := range block.Lanes {
			cells := words[(int(probe.Block)*block.Lanes+lane)*x.cellBits():]
			if blocks[p][lane] = cells[0]; x.Spec.Counting {
				blocks[p][lane] = block.BitsOf(cells)
			}
		}
	}
	return blocks, nil
}
