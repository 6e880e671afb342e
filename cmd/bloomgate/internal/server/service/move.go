package service

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// mover is a Store that keeps a filter's State and changes two names in one step: the folder.
type mover interface {
	Rename(from, to string, overwrite bool) error
	Copy(ctx context.Context, name string, r store.Replacement, state store.State, expires time.Time) error
	Load(ctx context.Context, name string, r store.Replacement, state store.State) error
}

var errNoMover = fmt.Errorf("%w: a server with --redis cannot rename or copy a filter; bloomgate copy can copy one", errors.ErrUnsupported)

// Rename gives a filter another name. One that is taken is store.ErrExists, unless overwrite.
func (s *Filters) Rename(from, to string, overwrite bool) error {
	folder, ok := s.store.(mover)
	if !ok {
		return errNoMover
	}
	s.enter()
	defer s.leave()
	if err := cmp.Or(CheckName(from), CheckName(to), s.CheckUndeclared(from, to)); err != nil {
		return err
	}
	return folder.Rename(from, to, overwrite)
}

// Copy makes a second filter that has every key added before the call, and the same expiry.
func (s *Filters) Copy(ctx context.Context, from, to string, overwrite bool) error {
	folder, ok := s.store.(mover)
	if !ok {
		return errNoMover
	}
	source, err := s.Status(ctx, from)
	if err != nil {
		return err
	}
	if _, err := s.Status(ctx, to); err == nil && !overwrite { // even if it is damaged
		return store.ErrExists
	}
	from, to = strings.Clone(from), strings.Clone(to) // out of a connection's buffer
	dump, w := io.Pipe()
	defer dump.Close()
	go func() { w.CloseWithError(s.Dump(ctx, from, w)) }()
	return s.restore(ctx, to, dump, overwrite, func(r store.Replacement, state store.State) error {
		if s.gate != nil {
			r.Gate = s.gate.RLocker()
		}
		return folder.Copy(ctx, to, r, state, source.Expires)
	})
}

// preface comes before the filter file in a dump.
type preface struct {
	State store.State
	CRC32 uint32
}

func prefaceOf(state store.State) preface {
	encoded, _ := binary.Append(nil, binary.LittleEndian, state) // a fixed size cannot fail
	return preface{state, crc32.ChecksumIEEE(encoded)}
}

// Dump is Export, after the filter's State.
func (s *Filters) Dump(ctx context.Context, name string, w io.Writer) error {
	status, err := s.Status(ctx, name)
	if err = cmp.Or(err, status.Problem); err == nil {
		err = binary.Write(w, binary.LittleEndian, prefaceOf(status.State()))
	}
	if err != nil {
		return err
	}
	return s.Export(ctx, name, w)
}

// ReservesNames reports whether a Load that fails leaves its filter not ready, and not missing.
func (s *Filters) ReservesNames() bool {
	_, ok := s.store.(mover)
	return ok
}

// Load makes a new filter of what Dump wrote. It never waits for a transaction, which may be
// where the dump comes from.
func (s *Filters) Load(ctx context.Context, name string, dump io.Reader) error {
	return s.restore(ctx, name, dump, false, func(r store.Replacement, state store.State) error {
		if folder, ok := s.store.(mover); ok {
			return folder.Load(ctx, name, r, state)
		}
		_, err := s.store.Replace(ctx, name, r)
		return err
	})
}

func (s *Filters) restore(ctx context.Context, name string, dump io.Reader, overwrite bool, keep func(store.Replacement, store.State) error) error {
	if err := s.CheckUndeclared(name); err != nil {
		return err
	} else if err := s.recall(ctx, name); err != nil {
		return err
	}
	var p preface
	err := binary.Read(dump, binary.LittleEndian, &p)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || err == nil && p != prefaceOf(p.State) {
		return fmt.Errorf("%w: this is not the start of a dump", errs.Corrupt)
	} else if err != nil {
		return err
	}
	file := store.WholeFrom(dump)
	whole := &store.Whole{Load: file.Load, Spec: func(old *stage.Spec) (stage.Spec, error) {
		if old != nil && !overwrite {
			return *old, store.ErrExists
		}
		return file.Spec(nil)
	}}
	if err := keep(store.Replacement{Whole: whole, Shed: true, MaxShrink: 1}, p.State); err != nil {
		return err
	}
	if f, err := s.find(ctx, name); err == nil {
		f.stale.Store(nil)
	}
	return nil
}
