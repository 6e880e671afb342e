package folder

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/filterfile"
	"github.com/bloomgate/bloomgate/internal/memfilter"
)

var le = binary.LittleEndian

// A journal record is its kind, the filter's name after a u16 length, and then:
const (
	recordCreate  = 1 + iota // u8 strict, u16 expansion, the header of a filter file
	recordDrop               // nothing
	recordExpire             // i64 Unix milliseconds, or 0 for never
	recordAdd                // a keysChange, then digests
	recordRemove             // the same
	recordReplace            // a keysChange, the name of an upload, then the digests added meanwhile
	recordOrigin             // the origin of the content that the record before brought
	recordState              // the store.State of that content
	recordReserve            // nothing
	recordRename             // the new name, which any other filter loses
)

func startRecord(dst []byte, kind byte, name string) []byte {
	return append(le.AppendUint16(append(dst, kind), uint16(len(name))), name...)
}

func createRecord(name string, settings store.Settings, core *memfilter.Filter) []byte {
	stages, _ := core.Stages()
	record := le.AppendUint16(append(startRecord(nil, recordCreate, name), byte(block.One(settings.Strict))), settings.Expansion)
	return append(record, filterfile.Header{Spec: settings.Spec, Stages: stages}.Encode()...)
}

// keysChange starts a record that has keys.
type keysChange struct {
	time  int64  // Unix nanoseconds; 0 unless the filter has a window
	items uint64 // how many keys were new, or removed, or are in the replacement
}

const keysChangeBytes = 16

func (c keysChange) append(dst []byte) []byte {
	return le.AppendUint64(le.AppendUint64(dst, uint64(c.time)), c.items)
}

// replayer applies the journal to the filters of the snapshot.
type replayer struct {
	*Folder
	digests []block.Digest
	answers []bool
}

var errRecord = fmt.Errorf("%w: the record does not fit the filters before it", errs.Corrupt)

func (r *replayer) replay(number uint64, record []byte) error {
	if len(record) < 3 || len(record) < 3+int(le.Uint16(record[1:])) {
		return errRecord
	}
	kind, name := record[0], record[3:][:le.Uint16(record[1:])]
	body, e := record[3+len(name):], r.entries[string(name)]
	if e != nil && kind == recordRename {
		// A snapshot has a filter under the name that it had when the snapshot began.
		r.rename(e, string(body))
		return nil
	} else if e != nil && number <= e.last {
		return nil // the snapshot has it, and a counter must not count it again
	}
	if e == nil && (kind == recordCreate || kind == recordReplace || kind == recordReserve) {
		e = r.newEntry(string(name))
		r.entries[e.name] = e
	} else if e == nil || kind == recordCreate {
		return errRecord
	}
	e.last = number
	switch {
	case kind == recordDrop:
		r.drop(e)
		return nil
	case kind == recordReserve:
		e.content.Store(reserved)
		return nil
	case kind == recordState:
		var state store.State
		if _, err := binary.Decode(body, le, &state); err != nil {
			return errRecord
		}
		e.setState(state)
		return nil
	case kind == recordCreate && len(body) > 3:
		header, err := filterfile.ReadHeader(bytes.NewReader(body[3:]))
		if err != nil {
			return err
		}
		r.replayAt = 1 // the first add then finds no slice that is later than itself
		return e.start(store.Settings{Spec: header.Spec, Strict: body[0] == 1, Expansion: le.Uint16(body[1:])})
	case kind == recordOrigin:
		e.restoreOrigin(string(body))
		return nil
	case kind == recordExpire && len(body) == 8:
		e.expireAt(int64(le.Uint64(body)))
		return nil
	case kind >= recordAdd && kind <= recordReplace && len(body) >= keysChangeBytes:
		return r.replayKeys(e, kind, keysChange{int64(le.Uint64(body)), le.Uint64(body[8:])}, body[keysChangeBytes:])
	}
	return fmt.Errorf("%w: a record of kind %d is unknown to this release; upgrade bloomgate", errs.Incompatible, kind)
}

func (r *replayer) drop(e *entry) {
	e.settle() // so that it counts as garbage
	r.discard(e)
}

func (r *replayer) rename(e *entry, to string) {
	if old := r.entries[to]; old != nil {
		r.drop(old)
	}
	delete(r.entries, e.name)
	e.name, r.entries[to] = to, e
}

func (r *replayer) replayKeys(e *entry, kind byte, change keysChange, body []byte) error {
	r.replayAt = change.time
	if kind == recordReplace {
		if len(body) < uploadIDBytes {
			return errRecord
		}
		if err := r.loadUpload(e, string(body[:uploadIDBytes])); err != nil {
			return err
		}
		e.items.Store(0)
		e.added = false
		body = body[uploadIDBytes:]
	}
	e.count(kind, change.items)
	e.added = e.added || kind != recordRemove && len(body) > 0
	c := e.content.Load()
	if c.fault != nil {
		return nil
	}
	r.digests = c.Speller().Hasher.ParseDigests(r.digests[:0], body)
	r.answers = slices.Grow(r.answers[:0], len(r.digests))[:len(r.digests)]
	switch {
	case kind != recordRemove:
		c.Core.AddMany(r.digests, r.answers)
	case c.settings.Spec.Counting:
		c.Core.Counters().RemoveMany(r.digests, r.answers)
	default:
		return errRecord
	}
	return nil
}
