package journal

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
)

// A segment file is a run of frames, one for each commit, then an end frame, then zeros.
// A frame is a header and its records, each a u32 length and that many bytes.

var le = binary.LittleEndian

const headerSize = 48

// The kinds of frame.
const (
	frameRecords   = iota
	frameEnd       // the log ends here for now; the next commit overwrites it
	frameContinued // the log goes on in the next segment
)

type header struct {
	kind  uint64
	first uint64 // the number of its first record, or of the next one to come
	// synced is how much of the segment was on disk when the frame was written. Whatever is
	// unreadable before that point is damage; only what lies after it can be a torn write.
	synced   int64
	length   uint64
	checksum uint64 // of the records
}

// put encodes the header of a frame at an offset, which seeds its checksum.
func (h header) put(dst []byte, offset int64) {
	for i, field := range [...]uint64{h.kind, h.first, uint64(h.synced), h.length, h.checksum} {
		le.PutUint64(dst[8*i:], field)
	}
	le.PutUint64(dst[headerSize-8:], xxh3.HashSeed(dst[:headerSize-8], uint64(offset)))
}

func parseHeader(src []byte, offset int64) (h header, ok bool) {
	if len(src) < headerSize || le.Uint64(src[headerSize-8:]) != xxh3.HashSeed(src[:headerSize-8], uint64(offset)) {
		return header{}, false
	}
	return header{le.Uint64(src), le.Uint64(src[8:]), int64(le.Uint64(src[16:])), le.Uint64(src[24:]), le.Uint64(src[32:])}, true
}

const segmentPrefix = "journal-"

// segmentPath names a segment by the number of its first record.
func segmentPath(dir string, first uint64) string {
	return filepath.Join(dir, fmt.Sprintf("%s%016x", segmentPrefix, first))
}

// segments lists the first record of each segment, in order.
func segments(dir string) ([]uint64, error) {
	entries, err := os.ReadDir(dir)
	var firsts []uint64
	for _, entry := range entries {
		first, err := strconv.ParseUint(strings.TrimPrefix(entry.Name(), segmentPrefix), 16, 64)
		if err == nil && entry.Name() == filepath.Base(segmentPath(dir, first)) {
			firsts = append(firsts, first)
		}
	}
	slices.Sort(firsts)
	return firsts, err
}
