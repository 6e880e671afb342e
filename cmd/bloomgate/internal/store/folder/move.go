package folder

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// Rename gives a filter another name, with all that it has. A filter of that name is dropped in
// the same step if overwrite, and is otherwise store.ErrExists.
func (f *Folder) Rename(from, to string, overwrite bool) error {
	for {
		source, err := f.live(from)
		if source == nil {
			return cmp.Or(err, store.ErrNotFound)
		}
		target, err := f.live(to)
		switch {
		case err != nil:
			return err
		case target != nil && !overwrite:
			return store.ErrExists
		case target == source:
			return nil
		}
		if err := f.rename(source, target, to); !errors.Is(err, errOvertaken) {
			return err
		}
	}
}

var errOvertaken = errors.New("a filter came or went just now")

// rename moves the content to a new entry, since whoever has the old one means the old name.
func (f *Folder) rename(source, target *entry, to string) error {
	moved := f.newEntry(to)
	first, second := source, cmp.Or(target, moved)
	if first.name > second.name {
		first, second = second, first
	}
	first.mu.Lock()
	defer first.mu.Unlock()
	second.mu.Lock()
	defer second.mu.Unlock()
	record := append(startRecord(nil, recordRename, source.name), to...)
	if err := f.diskReady(len(record)); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.entries[source.name] != source || f.entries[to] != target {
		return errOvertaken
	}
	for _, name := range []string{source.name, to} {
		if _, busy := f.replacing.Load(name); busy {
			return store.ErrBusy
		}
	}
	if f.journal.Append(record); target != nil {
		f.discard(target)
	}
	moved.content.Store(source.content.Load())
	moved.expires.Store(source.expires.Load())
	moved.items.Store(source.items.Load())
	moved.last, moved.added, moved.room, source.room = source.last, source.added, source.room, moved.room
	f.entries[moved.name] = moved
	source.renamed.Store(moved)
	f.discard(source)
	return nil
}

// Copy is Replace with all that a server knows of the content.
func (f *Folder) Copy(ctx context.Context, name string, r store.Replacement, state store.State, expires time.Time) error {
	_, err := f.replace(ctx, name, r, func(e *entry) {
		e.logState(state)
		e.expireLocked(expires)
	})
	return err
}

// Load makes a filter of a dump, which is r.Whole. From its header on the name is reserved,
// also after a failure or a crash.
func (f *Folder) Load(ctx context.Context, name string, r store.Replacement, state store.State) error {
	whole := r.Whole
	r.Whole = &store.Whole{Load: whole.Load, Spec: func(old *stage.Spec) (stage.Spec, error) {
		spec, err := whole.Spec(old)
		if err == nil {
			err = f.Reserve(name)
		}
		return spec, err
	}}
	_, err := f.replace(ctx, name, r, func(e *entry) { e.logState(state) })
	return err
}

var reserved = &content{fault: fmt.Errorf("%w: only a part of its dump has come, or it followed a table and is no longer declared; "+
	"load it, replace it or drop it", errs.NotReady)}

// Reserve takes a name for keys that the folder does not have, or is store.ErrExists. The filter
// is not ready until it is replaced, where a missing one would pass for an empty one.
func (f *Folder) Reserve(name string) error {
	if e, err := f.live(name); err != nil || e != nil && e.content.Load() == reserved {
		return err
	}
	e := f.newEntry(name)
	e.content.Store(reserved)
	err := e.room.AtLeast(entryBytes)
	if err == nil {
		err = f.insert(e, startRecord(nil, recordReserve, name))
	}
	if err != nil {
		e.room.End()
	}
	return err
}

func (e *entry) logState(state store.State) {
	record, _ := binary.Append(startRecord(nil, recordState, e.name), le, state) // a fixed size cannot fail
	e.last = e.folder.journal.Append(record)
	e.setState(state)
}

func (e *entry) setState(state store.State) {
	if e.added = e.added || state.Added; state.Items != 0 {
		e.items.Store(state.Items)
	}
	if c := e.content.Load(); c.fault == nil {
		// Only a filter of raw keys counts them one by one, and a dump is a client's word.
		c.settings.Strict, c.settings.Expansion = state.Strict && c.Speller().Rule == nil, state.Expansion
	}
}
