package store

import (
	"fmt"
	"os"
	"slices"
	"unsafe"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/errs"
)

const (
	digestBytes = int(unsafe.Sizeof(block.Digest{}))
	// pageDigests is 256 KiB: few system calls, and still in cache when it is used.
	pageDigests = 1 << 14
	// heldDigests are kept off the disk. They are 8 MiB, which a slow upload keeps from others.
	heldDigests = 1 << 19
)

// CountingBytes is the memory that a Recipe without a Capacity takes to count so many digests.
func CountingBytes(digests int) uint64 {
	const sampleEntry = 40
	return uint64(min(digests, heldDigests)*digestBytes + min(digests, sampleSize)*sampleEntry)
}

// spool keeps digests until the filter's size is known. Reading the input twice instead would
// spell every key twice, fail on a pipe, and miscount a file that changes meanwhile.
type spool struct {
	count int
	held  [][]block.Digest
	file  *os.File
	filed int
}

func (s *spool) add(digests []block.Digest) (err error) {
	if s.count += len(digests); s.count <= heldDigests {
		s.held = append(s.held, slices.Clone(digests))
		return nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "bloomgate-"); err == nil {
			_ = os.Remove(s.file.Name()) // so that a kill leaves nothing; Windows has to wait for close
		}
	}
	if s.filed += len(digests); err == nil {
		_, err = s.file.Write(bytesOf(digests))
	}
	if err != nil {
		return errs.Advise(fmt.Errorf("counting the keys in a temporary file: %w", err),
			"give %s, or set TMPDIR to a folder with room", errs.Option{Name: "capacity", Value: "N"})
	}
	return nil
}

// replay gives back every digest.
func (s *spool) replay(use func([]block.Digest) error) error {
	for _, digests := range s.held {
		if err := use(digests); err != nil {
			return err
		}
	}
	page := make([]block.Digest, min(s.filed, pageDigests))
	for at := 0; at < s.filed; at += len(page) {
		page = page[:min(s.filed-at, len(page))]
		if _, err := s.file.ReadAt(bytesOf(page), int64(at)*int64(digestBytes)); err != nil {
			return fmt.Errorf("reading the counted keys back: %w", err)
		}
		if err := use(page); err != nil {
			return err
		}
	}
	return nil
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}

func bytesOf(digests []block.Digest) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(digests))), len(digests)*digestBytes)
}
