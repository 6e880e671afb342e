package folder

import (
	"errors"
	"os"
	"slices"
)

// A dropped filter's bytes are freed where they lie, since a full disk has no room for the
// snapshot that would leave them out. A start then finds the filter damaged, and replays its drop.

// extent is where a filter lies in the snapshot.
type extent struct {
	entry          *entry
	offset, length int64
}

// appendExtent leaves out small filters, which would free few blocks and make the list long.
func appendExtent(extents []extent, e *entry, line indexLine) []extent {
	if line.Length < 64<<10 {
		return extents
	}
	return append(extents, extent{e, line.Offset, line.Length})
}

// dropped reports whether the filter has ended, under whichever name.
func (e *entry) dropped() bool {
	if e.content.Load() != dropped {
		return false
	}
	renamed := e.renamed.Load()
	return renamed == nil || renamed.dropped()
}

// freeDropped reports whether there was a filter to free. It tries each once.
func (f *Folder) freeDropped() (freed bool, err error) {
	f.saving.Lock()
	defer f.saving.Unlock()
	var (
		holes   []extent
		uploads []string
	)
	f.saved = slices.DeleteFunc(f.saved, func(x extent) (free bool) {
		if free = x.entry.dropped(); free {
			holes = append(holes, x)
		}
		return free
	})
	f.mu.RLock()
	for id, upload := range f.uploads {
		if upload.entry.dropped() {
			uploads = append(uploads, id)
		}
	}
	f.mu.RUnlock()
	if len(holes)+len(uploads) == 0 {
		return false, nil
	}
	if err := f.journal.Sync(); err != nil { // a crash must not bring them back without their bits
		return false, err
	}
	for _, id := range uploads {
		f.mu.Lock()
		delete(f.uploads, id)
		f.mu.Unlock()
		err = errors.Join(err, os.Remove(f.uploadPath(id)))
	}
	for _, x := range holes {
		err = errors.Join(err, punchHole(f.snapshotPath(), x.offset, x.length))
	}
	return true, err
}
