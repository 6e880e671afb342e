// Package filterfile reads and writes the file format that docs/format.md describes: a header,
// then every stage's shards, each with a checksum of its own, then a checksum of those.
package filterfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// Magic starts every filter file. As in PNG, it shows a transfer that changed line ends.
const Magic = "\x89BGF\r\n\x1a\n"

const (
	// A file has version 2 only if it needs the one field that this adds, Header.Lead.
	leadVersion  = 2
	checksumSize = 8
	hash64       = 1
	hash128      = 2
)

// ErrNotFilter is the errs.Corrupt of input that does not even start as a filter file does.
var ErrNotFilter = fmt.Errorf("%w: this is not a bloomgate filter file", errs.Corrupt)

var le = binary.LittleEndian

// Header is all of a filter but its bits.
type Header struct {
	Spec   stage.Spec
	Stages []stage.Stage
	Lead   int64 // see stage.Spec.Lead
}

// Time is the time by which the stages expire when the wall clock shows now.
func (h Header) Time(now int64) int64 {
	if len(h.Stages) == 0 {
		return now
	}
	return now + h.Spec.Lead(h.Stages[len(h.Stages)-1], h.Lead, now)
}

// Expired reports whether no stage is left when the wall clock shows now.
func (h Header) Expired(now int64) bool {
	return len(h.Stages) == 0 || h.Spec.Expired(h.Stages[len(h.Stages)-1], h.Time(now))
}

// preamble and its checksum are the first 64 bytes. Later versions keep the magic, the version
// and the checksum where they are, so that any reader can tell a newer file from a damaged one.
type preamble struct {
	Magic       [8]byte
	Version     uint16
	CellBits    uint8
	IntegerKeys uint8
	Hash        uint8
	Grow        uint8
	SchemeBytes uint16
	Stages      uint32
	Tries       uint32
	Seed        uint64
	Capacity    uint64
	Rate        float64
	Window      int64
}

type stageRecord struct {
	Shards     uint64
	PartBlocks uint32
	Probes     uint32
	Capacity   uint64
	Slice      int64
}

func (h Header) cellBits() int {
	if h.Spec.Counting {
		return block.CounterBits
	}
	return 1
}

// ShardWords is the number of words that the file holds for each shard of a stage.
func (h Header) ShardWords(st stage.Stage) int {
	return int(st.Geometry.ShardBlocks()) * block.Lanes * h.cellBits()
}

func (h Header) preamble() preamble {
	s := h.Spec
	return preamble{
		Magic: [8]byte([]byte(Magic)), Version: uint16(1 + block.One(h.Lead != 0)), CellBits: uint8(h.cellBits()),
		IntegerKeys: uint8(block.One(s.IntegerKeys)), Hash: uint8(hash64 + block.One(s.WideHash)), Grow: uint8(block.One(s.Grow)),
		SchemeBytes: uint16(len(s.Scheme)), Stages: uint32(len(h.Stages)), Tries: uint32(s.Tries),
		Seed: s.Seed, Capacity: s.Capacity, Rate: s.Rate, Window: int64(s.Window),
	}
}

// Encode gives the header's bytes. The last eight are its checksum.
func (h Header) Encode() []byte {
	out, _ := binary.Append(nil, le, h.preamble()) // fixed-size values cannot fail
	out = le.AppendUint64(out, xxh3.Hash(out))
	out = append(out, h.Spec.Scheme...)
	for _, st := range h.Stages {
		g := st.Geometry
		out, _ = binary.Append(out, le, stageRecord{g.Shards, uint32(g.PartBlocks), uint32(g.Probes), st.Capacity, st.Slice})
	}
	if h.Lead != 0 {
		out = le.AppendUint64(out, uint64(h.Lead))
	}
	return le.AppendUint64(out, xxh3.Hash(out))
}

// ReadHeader reads and verifies what Encode gives, and no more.
func ReadHeader(r io.Reader) (Header, error) {
	p, raw, err := readPreamble(r)
	if err != nil {
		return Header{}, err
	}
	records := make([]stageRecord, p.Stages)
	leadAt, hasLead := int(p.SchemeBytes)+binary.Size(records), p.Version == leadVersion && p.Window != 0
	rest := make([]byte, leadAt+8*block.One(hasLead)+checksumSize)
	if _, err := io.ReadFull(r, rest); err != nil {
		return Header{}, cutShort(err)
	}
	if !endsWithChecksum(append(raw, rest...), 0) {
		return Header{}, damaged("its header fails its checksum")
	}
	if _, err := binary.Decode(rest[p.SchemeBytes:], le, records); err != nil {
		return Header{}, err
	}
	h := Header{Spec: stage.Spec{
		Config: stage.Config{
			Capacity: p.Capacity, Rate: p.Rate, Grow: p.Grow == 1, Window: time.Duration(p.Window),
			Seed: p.Seed, Scheme: string(rest[:p.SchemeBytes]),
		},
		Kind:     stage.Kind{Counting: p.CellBits == block.CounterBits, IntegerKeys: p.IntegerKeys == 1},
		WideHash: p.Hash == hash128, Tries: int(min(p.Tries, math.MaxInt32)),
	}}
	if hasLead {
		h.Lead = max(int64(le.Uint64(rest[leadAt:])), 0)
	}
	for _, rec := range records {
		g := block.Geometry{Shards: rec.Shards, PartBlocks: uint64(rec.PartBlocks), Probes: int(min(rec.Probes, math.MaxInt32))}
		h.Stages = append(h.Stages, stage.Stage{Geometry: g, Capacity: rec.Capacity, Slice: rec.Slice})
	}
	if err = h.Spec.Check(); err == nil {
		err = h.Spec.CheckStages(h.Stages)
	}
	if err != nil {
		return Header{}, damaged("its header is impossible: " + err.Error())
	}
	if h.preamble() != p { // a code that this release would not write
		return Header{}, fmt.Errorf("%w: it is of a kind that this release does not know; upgrade bloomgate", errs.Incompatible)
	}
	return h, nil
}

func readPreamble(r io.Reader) (p preamble, raw []byte, err error) {
	raw = make([]byte, binary.Size(p)+checksumSize)
	n, err := io.ReadFull(r, raw)
	switch {
	case n == 0 && errors.Is(err, io.EOF):
		return p, nil, damaged("the file is empty")
	case !bytes.HasPrefix([]byte(Magic), raw[:min(n, len(Magic))]):
		return p, nil, ErrNotFilter
	case err != nil:
		return p, nil, cutShort(err)
	case !endsWithChecksum(raw, 0):
		return p, nil, damaged("its header fails its checksum")
	}
	if _, err := binary.Decode(raw, le, &p); err != nil {
		return p, nil, err
	}
	if p.Version > leadVersion {
		return p, nil, fmt.Errorf("%w: it has format version %d and this release reads up to %d; upgrade bloomgate",
			errs.Incompatible, p.Version, leadVersion)
	}
	if p.Stages > stage.MaxStages {
		return p, nil, damaged("its header claims too many stages")
	}
	return p, raw, nil
}

func lastChecksum(data []byte) uint64 { return le.Uint64(data[len(data)-checksumSize:]) }

func endsWithChecksum(data []byte, seed uint64) bool {
	return xxh3.HashSeed(data[:len(data)-checksumSize], seed) == lastChecksum(data)
}

func damaged(how string) error {
	return fmt.Errorf("%w: %s; restore or rebuild it", errs.Corrupt, how)
}

// cutShort tells a file that ends early from a reader that fails.
func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return damaged("the file is cut short")
	}
	return err
}
