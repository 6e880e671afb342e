package cli

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/atomicfile"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// A journal lets a dedup with a state and an output file be killed anywhere, and run again. No one
// step can change both, and once the state has a key, no run prints its row again. So a hidden
// file beside the output says what the output holds. A run ends with these steps:
//
//	                               Killed after it, the next run
//	1. publish the output          finds the same rows, as the state has not changed
//	2. publish the journal         keeps the output's rows, adds its own, and gives the state both
//	3. give the state the keys     the same, also if the state has got only some
//	4. cut the journal to its end  leaves the output alone, unless it has another input
type journal struct {
	out  *OutputFile
	path string

	file    *atomicfile.File
	entries *gob.Encoder // to file
	run     outcome
	earlier *outcome // of the run that wrote the output; nil if that is not known
	resumed *os.File // the output of that run, if it did not finish
	none    []bool

	published bool
}

// An entry has keys that the state is to get, or is the journal's last and has the outcome.
type entry struct {
	Keys    []string
	Outcome *outcome
}

type outcome struct {
	Input    uint64 // the sum of its keys' hashes, so that their order does not matter
	Rows     uint64 // in the output
	Finished bool
}

const journalSuffix = ".bloomgate-run"

// openJournal takes over what an unfinished run has left, into a state that is yet to be saved.
// The caller must close the journal.
func openJournal(ctx context.Context, out *OutputFile, state store.Filter) (_ *journal, err error) {
	dir, name := filepath.Split(atomicfile.Resolve(out.path))
	j := &journal{out: out, path: filepath.Join(dir, "."+name+journalSuffix)}
	sweepJournals(filepath.Dir(j.path))
	_ = atomicfile.Sweep(j.path) // leftovers that stay cost only disk space
	if j.file, err = atomicfile.Create(j.path); err != nil {
		return nil, err
	}
	j.entries = gob.NewEncoder(j.file)
	if info, err := out.Stat(); err == nil {
		_ = j.file.Chmod(info.Mode().Perm()) // it is as private as the rows; some file systems have no modes
	}
	if err = j.resume(ctx, state); err != nil {
		j.close()
		return nil, fmt.Errorf("cannot go on from the run that wrote %s: %w; to start afresh, move that file away", out.path, err)
	}
	return j, nil
}

// sweepJournals removes those whose output has been moved away or emptied. Its rows may not have
// been used, so their keys are better left out of the state.
func sweepJournals(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if name, ok := strings.CutSuffix(e.Name(), journalSuffix); ok && strings.HasPrefix(name, ".") {
			if info, err := os.Stat(filepath.Join(dir, name[1:])); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
				_ = os.Remove(filepath.Join(dir, e.Name()))
			}
		}
	}
}

func (j *journal) resume(ctx context.Context, state store.Filter) (err error) {
	var lacking feed.Batch
	j.earlier, err = j.read(func(b *feed.Batch) error {
		if err := b.Spell(state.Speller()); err != nil {
			return err
		} else if err := keepAbsent(ctx, state, b); err != nil { // a counting state must not get a key twice
			return err
		}
		if _, err := state.Add(ctx, b.Kept(&lacking)); err != nil {
			return err
		}
		return j.note(&lacking)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil || j.earlier.Finished {
		return err
	}
	if j.resumed, err = os.Open(j.out.path); err == nil {
		j.run.Rows = j.earlier.Rows
		_, err = io.Copy(j.out.File.File, j.resumed)
	}
	return err
}

// read gives the keys of the published journal to use. A kill within step 4 may leave it empty.
func (j *journal) read(use feed.Step) (*outcome, error) {
	file, err := os.Open(j.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var b feed.Batch
	for entries := gob.NewDecoder(file); ; {
		var e entry
		switch err := entries.Decode(&e); {
		case errors.Is(err, io.EOF):
			return new(outcome), nil
		case err != nil:
			return nil, fmt.Errorf("%s: %w", j.path, err)
		case e.Outcome != nil:
			return e.Outcome, nil
		}
		if err := use(b.Set(spell.ToStore, e.Keys)); err != nil {
			return nil, err
		}
	}
}

// see counts a batch as part of the input, and takes off a header that the output has already.
func (j *journal) see(b *feed.Batch) {
	for _, digest := range b.Digests {
		j.run.Input += digest.Lo
	}
	j.none = append(j.none[:0], make([]bool, len(b.Keys))...)
	for line := range bytes.Lines(b.Chunk.RowsAndKeyless(j.none)) {
		j.run.Input += xxh3.Hash(line)
	}
	if header := b.Chunk.Header; header != "" && j.resumed != nil {
		start := make([]byte, len(header))
		if _, err := j.resumed.ReadAt(start, 0); err == nil && string(start) == header {
			b.Chunk.Header = ""
		}
	}
}

// note records keys that the state is to get.
func (j *journal) note(b *feed.Batch) error { return j.entries.Encode(entry{Keys: b.Keys}) }

// publish is steps 1 and 2, for a run that has written rows, some perhaps for fresh keys. It
// returns how many of the output's rows are an earlier run's.
func (j *journal) publish(ctx context.Context, rows uint64, fresh bool) (kept uint64, err error) {
	j.closeResumed() // Windows replaces no file that is open
	if !fresh && j.earlier != nil && j.earlier.Input == j.run.Input {
		kept, j.run.Rows = j.earlier.Rows, j.earlier.Rows
	} else {
		kept, j.run.Rows = j.run.Rows, j.run.Rows+rows
		err = j.out.Publish(ctx)
	}
	if err == nil {
		err = j.entries.Encode(entry{Outcome: &j.run})
	}
	if err != nil {
		return 0, err
	}
	err = j.file.Commit()
	j.published = err == nil
	return kept, err
}

// finish is step 4. It waits for no disk: to a scheduler, a job that is killed meanwhile has
// failed, and if a power cut undoes the step, rows are only repeated.
func (j *journal) finish() error {
	var text bytes.Buffer
	j.run.Finished = true
	if err := gob.NewEncoder(&text).Encode(entry{Outcome: &j.run}); err != nil {
		return err
	}
	return os.WriteFile(j.path, text.Bytes(), 0o600)
}

func (j *journal) closeResumed() {
	if j.resumed != nil {
		_ = j.resumed.Close() // it was only read
	}
}

func (j *journal) close() {
	j.closeResumed()
	j.file.Discard()
}
