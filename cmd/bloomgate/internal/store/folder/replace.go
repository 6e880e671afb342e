package folder

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/atomicfile"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// New content is too large for the journal. It goes into a file of its own, an upload, which a
// record names and the next snapshot makes needless.
const uploadIDBytes = 20

// upload is the filter that one is for, and the number of the record that names it.
type upload struct {
	entry  *entry
	number uint64
}

// uploadName also matches what a killed save of one leaves.
var uploadName = regexp.MustCompile(`^\.?upload-([A-Z2-7]{20})\.bloom`)

func (f *Folder) uploadPath(id string) string { return filepath.Join(f.dir, "upload-"+id+".bloom") }

// maxMeanwhile bounds the bytes of the keys that are added during one replacement.
const maxMeanwhile = 1 << 30

// replacement collects the keys that are added while new content is on its way. They are kept
// as text, since the new content may spell or hash them differently.
type replacement struct {
	mu   sync.Mutex
	keys []string
	room *quota.Lease
	err  error // it could not keep them all
}

func (r *replacement) collect(keys []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	bytes := r.room.Bytes()
	for _, key := range keys {
		bytes += uint64(len(key)) + 32
	}
	if r.err == nil && bytes > maxMeanwhile {
		r.err = fmt.Errorf("%w: too many keys were added meanwhile", quota.ErrNoRoom)
	} else if r.err == nil {
		r.err = r.room.AtLeast(bytes)
	}
	for i := 0; i < len(keys) && r.err == nil; i++ {
		r.keys = append(r.keys, strings.Clone(keys[i]))
	}
}

// end lets go of the keys. An add that had found the replacement may still come.
func (r *replacement) end() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.keys, r.err = nil, context.Canceled
	r.room.End()
}

func (f *Folder) Replace(ctx context.Context, name string, r store.Replacement) (bloomgate.Info, error) {
	return f.replace(ctx, name, r, func(*entry) {})
}

// replace calls also in one step with the switch, for what else the new content brings.
func (f *Folder) replace(ctx context.Context, name string, r store.Replacement, also func(*entry)) (info bloomgate.Info, err error) {
	meanwhile := &replacement{room: f.options.Memory.Lease()}
	if _, busy := f.replacing.LoadOrStore(name, meanwhile); busy {
		return info, store.ErrBusy
	}
	defer meanwhile.end()
	defer f.replacing.Delete(name)
	var (
		old  store.Old
		kept *stage.Spec
	)
	// Status waits for an add that is running, so each add is either told of here or collected.
	if e := f.lookUp(name); e != nil {
		switch status, err := e.Status(ctx); {
		case err != nil: // it has gone
		case status.Problem == nil:
			old, kept = store.Old{Filter: e, Added: status.Added}, &status.Spec
		case r.Whole == nil && r.Recipe.Scheme == nil:
			return info, store.Invalid(errors.New("the filter is damaged and its settings are lost with it; give them all again, scheme included"))
		}
	}
	spec, err := r.Spec(kept)
	if err != nil {
		return info, err
	}
	room := f.options.Memory.Lease()
	defer room.End()
	core, err := r.Make(ctx, spec, old, nil, room)
	if err != nil {
		return info, err
	}
	c, err := newContent(core, store.Settings{})
	if err != nil {
		return info, err
	}
	id := rand.Text()[:uploadIDBytes]
	if err := atomicfile.Write(f.uploadPath(id), core); err != nil {
		return info, refusedByDisk(err)
	}
	info = bloomgate.Info(core.Info())
	if r.Gate != nil {
		r.Gate.Lock()
		defer r.Gate.Unlock()
	}
	var made upload
	for err = store.ErrExists; errors.Is(err, store.ErrExists) || errors.Is(err, store.ErrNotFound); { // it came or went just now
		if err = ctx.Err(); err == nil {
			made, err = f.switchTo(name, c, id, info.Count, meanwhile, room, also)
		}
	}
	if err != nil {
		return info, errors.Join(err, os.Remove(f.uploadPath(id)))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.uploads[id] = made
	f.garbage += c.demand(0)
	return info, nil
}

// switchTo makes c a filter's content. The keys that were added meanwhile go in the same
// record, so no crash leaves the new content without them.
func (f *Folder) switchTo(name string, c *content, id string, items uint64, meanwhile *replacement, room *quota.Lease, also func(*entry)) (made upload, err error) {
	e, err := f.live(name)
	isNew := e == nil
	if err != nil {
		return made, err
	} else if isNew {
		e = f.newEntry(name)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.gone() {
		return made, store.ErrNotFound
	}
	meanwhile.mu.Lock()
	keys, err := slices.Clip(meanwhile.keys), meanwhile.err
	meanwhile.mu.Unlock()
	if err != nil {
		return made, err
	}
	batch := spell.Batch{Room: room.Another()}
	defer batch.Room.End()
	if _, err := c.Speller().Append(&batch, spell.ToStore, keys); err != nil {
		return made, fmt.Errorf("the new filter cannot take the keys that were added meanwhile: %w", err)
	}
	if err := room.AtLeast(c.demand(len(batch.Digests))); err != nil {
		return made, err
	}
	items += uint64(block.CountTrue(c.Core.AddBatch(nil, &batch)))
	record := append(keysChange{time.Now().UnixNano(), items}.append(startRecord(nil, recordReplace, name)), id...)
	record = c.Speller().Hasher.AppendDigests(record, batch.Digests)
	defer f.journal.Hold()()
	if isNew {
		e.content.Store(c)
		err = f.insert(e, record)
	} else if err = f.diskReady(len(record)); err == nil {
		e.last = f.journal.Append(record)
		e.content.Store(c)
	}
	if err != nil {
		return made, err
	}
	if made = (upload{e, e.last}); c.Core.Origin != "" {
		e.last = f.journal.Append(append(startRecord(nil, recordOrigin, name), c.Core.Origin...))
	}
	e.items.Store(items)
	e.added = len(keys) > 0
	also(e)
	e.settle()
	return made, nil
}

func (f *Folder) loadUpload(e *entry, id string) error {
	if !uploadName.MatchString("upload-" + id + ".bloom") {
		return errRecord
	}
	file, err := os.Open(f.uploadPath(id))
	if errors.Is(err, fs.ErrNotExist) {
		e.content.Store(damagedContent("its upload is missing"))
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	f.uploads[id] = upload{e, e.last}
	if err := e.read(file, store.Settings{}); err != nil {
		return err
	}
	f.garbage += e.content.Load().demand(0)
	return nil
}

// sweepUploads removes the uploads that no record needs. No replacement may be running.
func (f *Folder) sweepUploads() error {
	entries, err := os.ReadDir(f.dir)
	for _, entry := range entries {
		if match := uploadName.FindStringSubmatch(entry.Name()); match != nil {
			if _, needed := f.uploads[match[1]]; !needed {
				err = errors.Join(err, os.Remove(filepath.Join(f.dir, entry.Name())))
			}
		}
	}
	return err
}
