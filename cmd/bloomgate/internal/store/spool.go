package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"unsafe"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/errs"
)

const (
	// pageDigests is 256 KiB: few system calls, and still in cache when it is used.
	pageDigests = 1 << 14
	// heldPages keeps the first two million digests off the disk.
	heldPages = 128
)

// spool keeps digests until the filter's size is known. Reading the input twice instead would
// spell every key twice, fail on a pipe, and miscount a file that changes meanwhile.
type spool struct {
	held [][]block.Digest
	page []block.Digest
	file *os.File
}

func (s *spool) add(digests []block.Digest) error {
	for len(digests) > 0 {
		n := min(len(digests), pageDigests-len(s.page))
		s.page, digests = append(s.page, digests[:n]...), digests[n:]
		if len(s.page) < pageDigests {
			break
		}
		if err := s.turnPage(); err != nil {
			return errs.Advise(fmt.Errorf("counting the keys in a temporary file: %w", err),
				"give %s, or set TMPDIR to a folder with room", errs.Option{Name: "capacity", Value: "N"})
		}
	}
	return nil
}

func (s *spool) turnPage() (err error) {
	if len(s.held) < heldPages {
		s.held, s.page = append(s.held, s.page), make([]block.Digest, 0, pageDigests)
		return nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "bloomgate-"); err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // so that a kill leaves nothing; Windows has to wait for close
	}
	_, err = s.file.Write(bytesOf(s.page))
	s.page = s.page[:0]
	return err
}

// replay gives back every digest, in no particular order. It may be called once.
func (s *spool) replay(use func([]block.Digest) error) error {
	for _, page := range append(s.held, s.page) {
		if err := use(page); err != nil {
			return err
		}
	}
	if s.file == nil {
		return nil
	}
	if _, err := s.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	for page := s.held[0]; ; {
		if _, err := io.ReadFull(s.file, bytesOf(page)); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading the counted keys back: %w", err)
		}
		if err := use(page); err != nil {
			return err
		}
	}
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}

func bytesOf(digests []block.Digest) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(digests))), len(digests)*int(unsafe.Sizeof(block.Digest{})))
}
