package journal

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/bloomgate/bloomgate/internal/errs"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(dir string, from uint64) (j *Journal, records []string, err error) {
	j, err = Open(dir, from, func(_ uint64, record []byte) error {
		records = append(records, string(record))
		return nil
	})
	return j, records, err
}

func fresh(t *testing.T) (*Journal, string) {
	t.Helper()
	dir := t.TempDir()
	check(t, Create(dir))
	j, _, err := open(dir, 0)
	check(t, err)
	return j, dir
}

func commit(t *testing.T, j *Journal, records ...string) {
	t.Helper()
	for _, record := range records {
		check(t, j.Ready(len(record)))
		j.Append([]byte(record))
		check(t, j.Sync())
	}
}

func wantRecords(t *testing.T, dir string, from uint64, want ...string) *Journal {
	t.Helper()
	j, records, err := open(dir, from)
	check(t, err)
	t.Cleanup(func() { j.Close() })
	if !slices.Equal(records, want) {
		t.Fatalf("replayed %q, want %q", records, want)
	}
	return j
}

func wantDamage(t *testing.T, dir string, from uint64) {
	t.Helper()
	if _, _, err := open(dir, from); !errors.Is(err, errs.Corrupt) {
		t.Fatalf("got %v, want damage", err)
	}
}

// used is the first segment without its trailing zeros.
func used(t *testing.T, j *Journal) []byte {
	t.Helper()
	data, err := os.ReadFile(segmentPath(j.dir, 0))
	check(t, err)
	return data[:j.written.offset+headerSize]
}

func TestEveryChangedByteOfASyncedFrameIsDamage(t *testing.T) {
	j, dir := fresh(t)
	commit(t, j, "one", "two", "the last")
	whole := used(t, j)
	check(t, j.Close())
	for i := range len(whole) - headerSize {
		changed := slices.Clone(whole)
		changed[i] ^= 1 << (i % 8)
		check(t, os.WriteFile(segmentPath(dir, 0), changed, 0o600))
		wantDamage(t, dir, 0)
	}
}

func TestALostEndIsDamage(t *testing.T) {
	j, dir := fresh(t)
	commit(t, j, "one", "two", "the last")
	whole := used(t, j)
	for kept := range len(whole) - headerSize {
		for _, rest := range [][]byte{nil, zeros[:len(whole)-kept]} {
			check(t, os.WriteFile(segmentPath(dir, 0), slices.Concat(whole[:kept], rest), 0o600))
			wantDamage(t, dir, 0)
		}
	}
}

// A power cut keeps any of the sectors of the write that was not synced.
func TestTornWriteIsDropped(t *testing.T) {
	j, dir := fresh(t)
	commit(t, j, "kept")
	before := used(t, j)
	mark, err := os.ReadFile(markPath(dir))
	check(t, err)
	last := string(bytes.Repeat([]byte("x"), 100))
	j.Append([]byte(last))
	check(t, j.Flush())
	after := used(t, j)
	check(t, j.file.Close())
	before = append(before, make([]byte, len(after)-len(before))...)

	const sector = 64
	for kept := range 1 << (len(after)/sector + 1) {
		torn := slices.Clone(before)
		for i := range torn {
			if kept>>(i/sector)&1 == 1 {
				torn[i] = after[i]
			}
		}
		want := []string{"kept"}
		if end := len(after) - headerSize; bytes.Equal(torn[:end], after[:end]) {
			want = append(want, last)
		}
		check(t, errors.Join(os.WriteFile(segmentPath(dir, 0), torn, 0o600), os.WriteFile(markPath(dir), mark, 0o600)))
		commit(t, wantRecords(t, dir, 0, want...), "later")
		wantRecords(t, dir, 0, append(want, "later")...)
	}
}

func TestMissingSegmentsAreDamage(t *testing.T) {
	for _, gone := range []uint64{0, 2, 3} {
		j, dir := fresh(t)
		commit(t, j, "a", "b")
		check(t, j.Rotate())
		commit(t, j, "c")
		check(t, j.Rotate())
		commit(t, j, "d")
		check(t, j.Close())
		wantRecords(t, dir, 1, "b", "c", "d")
		check(t, os.Remove(segmentPath(dir, gone)))
		wantDamage(t, dir, 1)
		if err := Create(dir); !errors.Is(err, errs.Corrupt) {
			t.Errorf("a used journal was taken for a new one: %v", err)
		}
	}
}

func TestTrimKeepsWhatFollowsTheRotation(t *testing.T) {
	j, dir := fresh(t)
	commit(t, j, "a", "b")
	check(t, j.Rotate())
	check(t, j.Rotate())
	commit(t, j, "c")
	check(t, j.Trim())
	check(t, j.Close())
	if firsts, _ := segments(dir); !slices.Equal(firsts, []uint64{2}) || j.Size() != headerSize+4+1 {
		t.Errorf("segments %v, size %d", firsts, j.Size())
	}
	wantRecords(t, dir, 2, "c")
	wantDamage(t, dir, 0)
	wantDamage(t, dir, 4)
}

func TestFailedWriteRefusesMoreAndIsRetried(t *testing.T) {
	j, dir := fresh(t)
	commit(t, j, "a")
	writable := j.file
	readOnly, err := os.Open(writable.Name())
	check(t, err)
	defer readOnly.Close()
	j.file = readOnly
	j.Append([]byte("b"))
	if j.Sync() == nil || j.Ready(1) == nil {
		t.Fatal("a failed write went unreported")
	}
	j.file = writable
	check(t, j.Sync())
	commit(t, j, "c")
	check(t, j.Close())
	wantRecords(t, dir, 0, "a", "b", "c")
}

func TestRacingWritersAndHolds(t *testing.T) {
	j, dir := fresh(t)
	var writers sync.WaitGroup
	for w := range 8 {
		writers.Go(func() {
			for i := range 30 {
				release := j.Hold()
				start := j.Next()
				j.Append(fmt.Append(nil, w, i))
				err := j.Ready(100_000)
				j.Append(make([]byte, 100_000))
				j.mu.Lock()
				if j.written.next > start {
					t.Error("a frame ended inside a hold")
				}
				j.mu.Unlock()
				release()
				if w == 0 && i%10 == 0 {
					err = errors.Join(err, j.Rotate())
				}
				if err := errors.Join(err, j.Flush(), j.Sync()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	check(t, j.file.Close())
	j, records, err := open(dir, 0)
	check(t, err)
	defer j.Close()
	if len(records) != 8*30*2 {
		t.Errorf("%d records", len(records))
	}
}
