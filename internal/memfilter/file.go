package memfilter

import (
	"io"
	"io/fs"
	"slices"

	"github.com/bloomgate/bloomgate/internal/filterfile"
)

// WriteTo writes the filter as a file. Adds may go on meanwhile: every one that ended before
// the call is in the file.
func (f *Filter) WriteTo(w io.Writer) (int64, error) {
	now, wall := f.now(), f.wall()
	parts := f.live(now)
	// Stages are never dated back for a wall clock that is behind: it may be the wrong one.
	header := filterfile.Header{Spec: f.spec, Stages: f.dated(parts, max(wall-now, 0)), Lead: max(now-wall, 0)}
	header.Lead = header.Time(wall) - wall
	return filterfile.Write(w, header, func(dst []uint64, stage int, shard uint64) error {
		parts[stage].cells().CopyShard(dst, shard)
		return nil
	})
}

// Read reads a whole filter file. A nil clock is the system's.
func Read(r io.Reader, clock Clock) (*Filter, error) {
	header, err := filterfile.ReadHeader(r)
	if err != nil {
		return nil, err
	}
	return ReadRest(r, header, clock)
}

// proofShare is the part of a stage, one in so many, that must have arrived and passed its
// checksums before the stage is allocated. A header alone then never gets memory, and an
// honest stream needs only a sixteenth more than its size.
const proofShare = 16

// holdsAll reports whether r is a file that is as long as its header claims, and so needs no other proof.
func holdsAll(r io.Reader, header filterfile.Header) bool {
	file, ok := r.(fs.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	var claimed uint64
	for _, st := range header.Stages {
		claimed += st.Geometry.Shards * uint64(header.ShardWords(st)) * 8
	}
	return uint64(info.Size()) >= claimed
}

// ReadRest is Read for a file whose header was just read from r.
func ReadRest(r io.Reader, header filterfile.Header, clock Clock) (*Filter, error) {
	parts := make([]*part, len(header.Stages))
	var early [][]uint64
	whole := holdsAll(r, header)
	err := filterfile.ReadShards(r, header, func(words []uint64, stage int, shard uint64) (err error) {
		if st := header.Stages[stage]; !whole && shard < st.Geometry.Shards/proofShare {
			early = append(early, slices.Clone(words))
			return nil
		} else if parts[stage] == nil {
			if parts[stage], err = newPart(header.Spec, st); err != nil {
				return err
			}
			for i, held := range early {
				parts[stage].cells().LoadShard(held, uint64(i))
			}
			early = nil
		}
		parts[stage].cells().LoadShard(words, shard)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return assemble(header.Spec, clock, parts, header.Lead), nil
}
