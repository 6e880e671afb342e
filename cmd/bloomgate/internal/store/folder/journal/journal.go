// Package journal is the server's write-ahead log: numbered records, committed in groups.
//
// It is written here because it has to tell a torn last write from damage, and to go on after a
// full disk. tidwall/wal has no checksums, Pebble ends the process when a write fails, and bbolt
// syncs twice for each commit.
package journal

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/bloomgate/bloomgate/internal/atomicfile"
)

// A segment is filled with zeros ahead of its records. A full disk is then met by Ready, before
// anything has changed, and a sync has no file size to update.
const (
	roomStep  = 1 << 20
	roomSlack = 256 << 10 // for those between Ready and Append, and for what a full disk still needs
	roomLeast = 32 << 10  // what a Rotate leaves of that; a snapshot may have the rest
)

// Spare is about what a Rotate on a full disk leaves for a snapshot.
const Spare = roomSlack - 2*roomLeast

const (
	maxRecord  = 1 << 30
	maxPending = 4 << 20
)

var zeros [roomStep]byte

// Journal is safe for concurrent use.
type Journal struct {
	dir  string
	mark *os.File

	mu      sync.Mutex
	changed sync.Cond // a commit or a hold has ended
	file    *os.File
	first   uint64 // the first record of file
	room    int64  // bytes of file that exist
	size    int64  // bytes of frames since the last Trim

	pending  []byte // a header's space, then the records that no commit has taken
	spare    []byte
	flying   int64 // the length of the frame that is being written
	busy     bool  // a commit is writing
	holds    int
	next     uint64 // the number of the next record
	written  place  // what survives the end of this process
	synced   place  // what survives the end of the machine
	writeErr error  // the last write failed; its records are pending again
	syncErr  error  // a sync failed, so what is on disk can no longer be known
}

// place is a border between frames.
type place struct {
	offset int64
	next   uint64
}

// Create starts the journal of a new folder. It refuses one that has records.
func Create(dir string) error {
	firsts, err := segments(dir)
	if err != nil {
		return err
	}
	if len(firsts) > 0 {
		used := errors.New("used")
		if _, _, _, err := replayAll(dir, 0, func(uint64, []byte) error { return used }); err != nil {
			return damaged(dir, "it has a journal and no snapshot")
		}
		return nil
	}
	file, err := createSegment(dir, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

func createSegment(dir string, first uint64) (*os.File, error) {
	file, err := os.OpenFile(segmentPath(dir, first), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if _, err = file.Write(zeros[:roomLeast]); err == nil {
		err = atomicfile.SyncDir(dir)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()), atomicfile.SyncDir(dir))
	}
	return file, nil
}

// Open replays the records from number from on, and drops a torn last write.
// Any other damage is an errs.Corrupt, and the files are then left as they are.
func Open(dir string, from uint64, replay Replay) (*Journal, error) {
	first, end, size, err := replayAll(dir, from, replay)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(segmentPath(dir, first), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	if end.torn {
		slog.Warn("dropped the unfinished write at the end of the journal", "file", file.Name(), "offset", end.offset)
	}
	if err := errors.Join(file.Truncate(end.offset), file.Sync()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	mark, err := os.OpenFile(markPath(dir), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	writeMark(mark, end.next)
	at := place{end.offset, end.next}
	j := &Journal{
		dir: dir, mark: mark, file: file, first: first, room: at.offset, size: size,
		pending: make([]byte, headerSize), next: at.next, written: at, synced: at,
	}
	j.changed.L = &j.mu
	// On a full disk, reads must still be served.
	_, _ = j.grow(roomLeast), writeEnd(file, frameEnd, at, at)
	return j, nil
}

// Ready reports why a record of some length could not be kept now. Call it before changing
// anything, since Append cannot fail.
func (j *Journal) Ready(length int) error { return j.ready(length, roomSlack) }

// ReadyToFree is Ready for a record that frees space, which may use the room that others must leave.
func (j *Journal) ReadyToFree(length int) error { return j.ready(length, 0) }

func (j *Journal) ready(length int, slack int64) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	// Nobody commits for a client that sends changes and takes no replies.
	for len(j.pending) > maxPending && j.holds == 0 && j.syncErr == nil && j.writeErr == nil {
		if j.busy {
			j.changed.Wait()
		} else {
			_ = j.commit(false, j.unlocked) // its error is kept, and returned below
		}
	}
	if j.syncErr != nil || j.writeErr != nil {
		return errors.Join(j.syncErr, j.writeErr)
	}
	if length > maxRecord {
		return fmt.Errorf("a change of %d bytes is more than a record holds", length)
	}
	return j.grow(int64(length) + slack)
}

// used is where the segment ends once the pending records are written.
func (j *Journal) used() int64 {
	return j.written.offset + j.flying + int64(len(j.pending)) + headerSize
}

// grow makes room for so many bytes more. It keeps what it gets of a disk that has too little.
func (j *Journal) grow(bytes int64) error {
	for wanted := j.used() + bytes; j.room < wanted; {
		j.room = max(j.room, j.used())
		_, err := j.file.WriteAt(zeros[:], j.room)
		if err == nil {
			j.room += roomStep
		} else if info, statErr := j.file.Stat(); statErr == nil { // WriteAt does not count a short write
			j.room = max(j.room, info.Size())
		}
		if err != nil && j.room < wanted {
			return err
		}
	}
	return nil
}

// Append adds a record, which is kept once a later Flush or Sync has returned.
func (j *Journal) Append(record []byte) (number uint64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pending = append(le.AppendUint32(j.pending, uint32(len(record))), record...)
	j.size += int64(4 + len(record))
	j.next++
	return j.next - 1
}

// Next is the number that the next record gets.
func (j *Journal) Next() uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.next
}

// Size is the bytes that a start would replay.
func (j *Journal) Size() int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.size
}

// Hold keeps the records appended until release in one frame, so a crash keeps all or none.
// The holder must not call Flush, Sync or Rotate meanwhile.
func (j *Journal) Hold() (release func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.holds++
	return func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.holds--
		j.changed.Broadcast()
	}
}

// Flush returns once all records so far would survive the end of this process.
func (j *Journal) Flush() error { return j.commitAll(&j.written, false) }

// Sync returns once all records so far are on disk. Callers that wait together share one sync.
func (j *Journal) Sync() error { return j.commitAll(&j.synced, true) }

func (j *Journal) commitAll(done *place, sync bool) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	for target := j.next; done.next < target; {
		if j.syncErr != nil {
			return j.syncErr
		}
		if j.busy || j.holds > 0 {
			j.changed.Wait()
		} else if err := j.commit(sync, j.unlocked); err != nil {
			return err
		}
	}
	return nil
}

// unlocked lets others append while this commit waits for the disk.
func (j *Journal) unlocked(work func()) {
	j.busy = true
	j.mu.Unlock()
	work()
	j.mu.Lock()
	j.busy = false
	j.changed.Broadcast()
}

// commit writes the pending records as one frame. The caller holds j.mu, and no commit is busy.
func (j *Journal) commit(sync bool, run func(func())) error {
	frame, from, to, synced := j.pending, j.written, j.written, j.synced
	if len(frame) > headerSize {
		to = place{from.offset + int64(len(frame)), j.next}
	}
	j.pending, j.spare, j.flying = append(j.spare[:0], zeros[:headerSize]...), nil, to.offset-from.offset
	var writeErr, syncErr error
	run(func() {
		if to != from {
			writeErr = writeFrame(j.file, frame, from, to, synced)
		}
		if sync && writeErr == nil {
			if syncErr = syncData(j.file); syncErr == nil {
				// Without this, damage to the last frame would pass for a torn write.
				_ = writeEnd(j.file, frameEnd, to, to)
				writeMark(j.mark, to.next)
			}
		}
	})
	j.flying, j.writeErr = 0, writeErr
	switch {
	case writeErr != nil:
		j.pending = append(frame, j.pending[headerSize:]...)
		return writeErr
	case syncErr != nil:
		j.syncErr = fmt.Errorf("the disk failed a sync; restart the server once it is repaired: %w", syncErr)
		return j.syncErr
	case sync:
		j.synced = to
	}
	j.written = to
	if cap(frame) <= 4*roomStep {
		j.spare = frame
	}
	return nil
}

func writeFrame(file *os.File, frame []byte, from, to, synced place) error {
	records := frame[headerSize:]
	header{frameRecords, from.next, synced.offset, uint64(len(records)), xxh3.Hash(records)}.put(frame, from.offset)
	frame = append(frame, zeros[:headerSize]...)
	header{kind: frameEnd, first: to.next, synced: synced.offset}.put(frame[len(frame)-headerSize:], to.offset)
	_, err := file.WriteAt(frame, from.offset)
	return err
}

func writeEnd(file *os.File, kind uint64, at, synced place) error {
	var frame [headerSize]byte
	header{kind: kind, first: at.next, synced: synced.offset}.put(frame[:], at.offset)
	_, err := file.WriteAt(frame[:], at.offset)
	return err
}

// Rotate starts a new segment, so that a snapshot taken after it can replace the older ones.
// It gives spare room back first, as a full disk has no other for either of them.
func (j *Journal) Rotate() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	for j.busy || j.holds > 0 {
		j.changed.Wait()
	}
	if least := j.used() + roomLeast; j.room > least && j.file.Truncate(least) == nil {
		j.room = least
	}
	if j.syncErr != nil || j.next == j.first {
		return j.syncErr
	}
	if err := j.commit(true, func(work func()) { work() }); err != nil {
		return err
	}
	file, err := createSegment(j.dir, j.next)
	if err != nil {
		return err
	}
	old, end := j.file, j.synced
	j.file, j.first, j.room = file, j.next, roomLeast
	j.written, j.synced = place{0, j.next}, place{0, j.next}
	return errors.Join(writeEnd(old, frameContinued, end, end), old.Truncate(end.offset+headerSize), old.Sync(), old.Close())
}

// Trim removes the segments before the last Rotate. A snapshot taken since must be on disk.
func (j *Journal) Trim() error {
	j.mu.Lock()
	j.size = j.written.offset + j.flying + int64(len(j.pending)-headerSize)
	current := j.first
	j.mu.Unlock()
	firsts, err := segments(j.dir)
	for _, first := range slices.DeleteFunc(firsts, func(first uint64) bool { return first >= current }) {
		err = errors.Join(err, os.Remove(segmentPath(j.dir, first)))
	}
	return err
}

// Close syncs and closes the journal.
func (j *Journal) Close() error {
	return errors.Join(j.Sync(), j.file.Close(), j.mark.Sync(), j.mark.Close())
}
