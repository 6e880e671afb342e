package folder

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store/folder/journal"
	"github.com/bloomgate/bloomgate/internal/atomicfile"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/memfilter"
)

// A snapshot is the filter file of every filter, back to back, then an index in JSON, the
// index's length and its XXH3. Its version is that of the whole folder.
const (
	folderVersion = 1
	trailerBytes  = 16
)

type index struct {
	Version int         `json:"version"`
	From    uint64      `json:"from"` // the first record that a filter here may lack
	Filters []indexLine `json:"filters"`
}

type indexLine struct {
	Name      string `json:"name"`
	Offset    int64  `json:"offset"`
	Length    int64  `json:"length"` // 0 for a filter that is damaged or reserved, or was dropped just then
	Last      uint64 `json:"last"`
	Items     uint64 `json:"items"`
	Expires   int64  `json:"expires,omitempty"`
	Strict    bool   `json:"strict,omitempty"`
	Expansion uint16 `json:"expansion,omitempty"`
	Unadded   bool   `json:"unadded,omitempty"` // it is known to have taken no add since it was last replaced
	Origin    string `json:"origin,omitempty"`
	Reserved  bool   `json:"reserved,omitempty"`
}

func (f *Folder) snapshotPath() string { return filepath.Join(f.dir, "snapshot") }

func (f *Folder) snapshotIfDue(ctx context.Context) error {
	f.mu.RLock()
	needless := uint64(f.journal.Size()) + f.garbage
	f.mu.RUnlock()
	full := f.journal.Ready(0)
	if full != nil {
		f.full.Store(&full)
		defer f.full.Store(nil)
	}
	freed, err := f.freeDropped()
	if err != nil {
		slog.Warn("the space of dropped filters stays in use until the next snapshot", "error", err)
	}
	// Only a snapshot frees the journal. It is not tried in vain, as others might take the room that it is lent.
	makesRoom := full != nil && needless > 0 && (freed || f.fitsIn(ctx, journal.Spare))
	// A start would take a step of the wall clock for time that passed, and age keys and filters by it.
	now := time.Now()
	stepped := stepSince(f.dated) != 0 && slices.ContainsFunc(f.all(), (*entry).timed)
	if stepped || makesRoom || needless > max(f.options.JournalBytes, f.options.Memory.Used()) {
		if err := f.takeSnapshot(ctx); err != nil {
			_ = f.journal.Ready(0) // takes that room back
			return err
		}
	}
	f.dated = now
	return nil
}

// fitsIn reports whether a snapshot takes about so many bytes at most.
func (f *Folder) fitsIn(ctx context.Context, bytes int64) bool {
	return !slices.ContainsFunc(f.all(), func(e *entry) bool {
		status, _ := e.Status(ctx) // one that has gone takes none
		bytes -= int64(status.Bytes) + entryBytes/2
		return bytes < 0
	})
}

func (e *entry) timed() bool { return e.Spec().Window != 0 || e.expires.Load() != nil }

func (f *Folder) takeSnapshot(ctx context.Context) error {
	f.saving.Lock()
	defer f.saving.Unlock()
	start := time.Now()
	if err := f.journal.Rotate(); err != nil {
		return err
	}
	f.mu.RLock()
	s, garbage := &snapshot{ctx: ctx, from: f.journal.Next(), entries: slices.Collect(maps.Values(f.entries)), sync: f.journal.Sync}, f.garbage
	f.mu.RUnlock()
	before, _ := os.Stat(f.snapshotPath())
	if err := atomicfile.Write(f.snapshotPath(), s); err != nil {
		if after, _ := os.Stat(f.snapshotPath()); !os.SameFile(before, after) { // it failed only at the last sync
			f.saved = nil
		}
		return err
	}
	f.saved = s.saved
	slog.Debug("took a snapshot", "filters", len(s.entries), "took", time.Since(start))

	var needless []string
	f.mu.Lock()
	f.garbage -= garbage
	for id, upload := range f.uploads {
		if upload.number < s.from {
			needless = append(needless, id)
			delete(f.uploads, id)
		}
	}
	f.mu.Unlock()
	err := f.journal.Trim()
	for _, id := range needless {
		err = errors.Join(err, os.Remove(f.uploadPath(id)))
	}
	return err
}

// snapshot writes the filters while they are in use.
type snapshot struct {
	ctx     context.Context
	from    uint64
	entries []*entry
	sync    func() error
	saved   []extent
}

func (s *snapshot) WriteTo(w io.Writer) (written int64, err error) {
	out, list := bufio.NewWriter(w), index{Version: folderVersion, From: s.from}
	for _, e := range s.entries {
		line, err := e.save(s.ctx, out)
		if err != nil {
			return written, err
		}
		line.Name, line.Offset, written = e.name, written, written+line.Length
		list.Filters, s.saved = append(list.Filters, line), appendExtent(s.saved, e, line)
	}
	// The snapshot must not be ahead of the journal. The numbers of records that a crash took
	// would be given out again, and the next start would skip those changes.
	if s.sync != nil {
		if err := s.sync(); err != nil {
			return written, err
		}
	}
	text, err := json.Marshal(list)
	if err != nil {
		return written, err
	}
	n, err := out.Write(le.AppendUint64(le.AppendUint64(text, uint64(len(text))), xxh3.Hash(text)))
	return written + int64(n), errors.Join(err, out.Flush())
}

// save writes a filter that has every change up to the line's Last. Bits may run ahead of that,
// as adding twice is harmless, so writers wait only until the list of stages is taken. Counters
// must be exact, and writers wait for all of them.
func (e *entry) save(ctx context.Context, w io.Writer) (line indexLine, err error) {
	e.mu.Lock()
	unlock := sync.OnceFunc(e.mu.Unlock)
	defer unlock()
	if renamed := e.renamed.Load(); renamed != nil {
		unlock()
		return renamed.save(ctx, w)
	}
	c := e.content.Load()
	line = indexLine{
		Last: e.last, Items: e.items.Load(), Expires: unixMillis(e.expiry()),
		Strict: c.settings.Strict, Expansion: c.settings.Expansion, Unadded: !e.added, Reserved: c == reserved,
	}
	if c.fault == nil {
		line.Origin = c.Core.Origin
		line.Length, err = c.Core.WriteTo(writerFunc(func(p []byte) (int, error) {
			if !c.settings.Spec.Counting {
				unlock()
			}
			if err := ctx.Err(); err != nil {
				return 0, err
			}
			return w.Write(p)
		}))
	}
	return line, err
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// loadSnapshot reads the filters, and returns the first record that the journal must have.
func (f *Folder) loadSnapshot() (from uint64, err error) {
	file, err := os.Open(f.snapshotPath())
	if err != nil {
		return 0, err
	}
	defer file.Close()
	list, err := readIndex(file)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", file.Name(), err)
	}
	for _, line := range list.Filters {
		e := f.newEntry(line.Name)
		e.last, e.added = line.Last, !line.Unadded
		e.items.Store(line.Items)
		e.expireAt(line.Expires)
		if line.Reserved {
			e.content.Store(reserved)
		} else if line.Length == 0 {
			e.content.Store(damagedContent("at an earlier start"))
		} else if err := e.read(io.NewSectionReader(file, line.Offset, line.Length), store.Settings{Strict: line.Strict, Expansion: line.Expansion}); err != nil {
			return 0, err
		}
		e.restoreOrigin(line.Origin)
		f.entries[e.name], f.saved = e, appendExtent(f.saved, e, line)
	}
	return list.From, nil
}

func readIndex(file *os.File) (list index, err error) {
	damaged := fmt.Errorf("%w: its index is cut short or fails its checksum", errs.Corrupt)
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return list, err
	} else if size -= trailerBytes; size < 0 {
		return list, damaged
	}
	var trailer [trailerBytes]byte
	if _, err := file.ReadAt(trailer[:], size); err != nil {
		return list, err
	}
	length := le.Uint64(trailer[:])
	if length > uint64(size) {
		return list, damaged
	}
	text := make([]byte, length)
	if _, err := file.ReadAt(text, size-int64(length)); err != nil {
		return list, err
	} else if xxh3.Hash(text) != le.Uint64(trailer[8:]) {
		return list, damaged
	}
	if err = json.Unmarshal(text, &list); list.Version != folderVersion {
		return list, fmt.Errorf("%w: the folder has version %d and this release reads %d; upgrade bloomgate",
			errs.Incompatible, list.Version, folderVersion)
	}
	return list, err
}

// read gives the entry a stored filter. Damage to it is the entry's fault, not an error.
func (e *entry) read(r io.Reader, settings store.Settings) error {
	core, err := memfilter.Read(r, e.folder.clock)
	var c *content
	if errors.Is(err, errs.Corrupt) {
		c, err = damagedContent(err.Error()), nil
	} else if err == nil {
		c, err = newContent(core, settings)
	}
	if err != nil {
		return fmt.Errorf("filter %q: %w", e.name, err)
	}
	e.content.Store(c)
	return nil
}
