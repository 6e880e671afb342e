package journal

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/bloomgate/bloomgate/internal/errs"
)

// Replay is given each record, in order. The bytes are valid only during the call.
type Replay func(number uint64, record []byte) error

// ending is where a segment's readable frames stop.
type ending struct {
	offset    int64
	next      uint64 // the number of the record after them
	continued bool
	torn      bool
}

// replayAll reads the segments that hold the records from number from on. It returns the first
// record of the last segment, how that ends, and the bytes read.
func replayAll(dir string, from uint64, replay Replay) (last uint64, end ending, size int64, err error) {
	firsts, err := segments(dir)
	if err != nil {
		return 0, end, 0, err
	}
	for len(firsts) > 1 && firsts[1] <= from {
		firsts = firsts[1:]
	}
	if len(firsts) == 0 || firsts[0] > from {
		return 0, end, 0, damaged(dir, "the journal that follows its snapshot is missing")
	}
	for i, first := range firsts {
		if i > 0 && first != end.next {
			return 0, end, 0, damaged(segmentPath(dir, firsts[i-1]), "records are missing at its end")
		}
		end, err = replaySegment(segmentPath(dir, first), first, func(number uint64, record []byte) error {
			if number < from {
				return nil
			}
			return replay(number, record)
		})
		if err != nil {
			return 0, end, 0, err
		}
		last, size = first, size+end.offset
	}
	if end.continued || end.next < max(from, readMark(dir)) {
		return 0, end, 0, damaged(segmentPath(dir, last), "records that were on disk are missing at its end")
	}
	return last, end, size, nil
}

func replaySegment(path string, first uint64, replay Replay) (ending, error) {
	file, err := os.Open(path)
	if err != nil {
		return ending{}, err
	}
	defer file.Close()
	stat, err := file.Stat()
	if err != nil {
		return ending{}, err
	}
	end, r := ending{next: first}, bufio.NewReaderSize(file, 1<<20)
	var records []byte
	for {
		raw, err := r.Peek(headerSize)
		if err != nil && !errors.Is(err, io.EOF) {
			return end, err
		}
		h, ok := parseHeader(raw, end.offset)
		if ok && h.first != end.next {
			return end, damaged(path, "its records are out of order")
		}
		if !ok || h.kind != frameRecords || h.length > uint64(stat.Size()-end.offset-headerSize) {
			end.continued = ok && h.kind == frameContinued
			end.torn = ok && h.kind == frameRecords || !ok && !bytes.Equal(raw, zeros[:len(raw)])
			break
		}
		records = slices.Grow(records[:0], headerSize+int(h.length))[:headerSize+h.length]
		if _, err := io.ReadFull(r, records); err != nil {
			return end, err
		}
		if end.torn = xxh3.Hash(records[headerSize:]) != h.checksum; end.torn {
			break
		}
		for rest := records[headerSize:]; len(rest) > 0; end.next++ {
			if len(rest) < 4 || uint64(le.Uint32(rest)) > uint64(len(rest)-4) {
				return end, damaged(path, "a record overruns its frame")
			}
			record := rest[4:][:le.Uint32(rest)]
			if err := replay(end.next, record); err != nil {
				return end, fmt.Errorf("%s, record %d: %w", path, end.next, err)
			}
			rest = rest[4+len(record):]
		}
		end.offset += int64(len(records))
	}
	return end, checkTail(file, end.offset)
}

// checkTail looks beyond the readable frames for one that says that more was on disk.
func checkTail(file *os.File, end int64) error {
	buffer := make([]byte, 1<<12)
	for at := end; ; at += int64(len(buffer) - headerSize + 1) {
		n, err := file.ReadAt(buffer, at)
		for i, blank := 0, bytes.Equal(buffer[:n], zeros[:n]); !blank && i+headerSize <= n; i++ {
			if h, ok := parseHeader(buffer[i:], at+int64(i)); ok && h.synced > end {
				return damaged(file.Name(), fmt.Sprintf("the frame at byte %d fails its checksum", end))
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func damaged(path, how string) error { return fmt.Errorf("%s: %w: %s", path, errs.Corrupt, how) }
