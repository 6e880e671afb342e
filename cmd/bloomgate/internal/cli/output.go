package cli

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
)

// ReaderGone reports whether err is that of writing to a pipe whose reader has had enough,
// as head does. That is an end and not a failure.
func ReaderGone(err error) bool {
	const noData = syscall.Errno(232)               // what Windows has for EPIPE
	failed, ok := errors.AsType[*fs.PathError](err) // a broken connection to Redis is no such end
	return ok && (errors.Is(failed, syscall.EPIPE) || runtime.GOOS == "windows" && errors.Is(failed, noData))
}

const (
	// piece is a pipe's usual size. A write that is given up is in doubt by at most this much.
	piece = 64 << 10
	// grace is how long a write may go on after a signal.
	grace = time.Second
	// linger is how long a reader gets to leave after its last read, as head reads more than it
	// uses, and how long Ctrl-C may take to arrive after it has ended the reader.
	linger = 200 * time.Millisecond
)

// output is where rows go, with writes that a signal can give up: a pipe's reader may have
// stopped reading, and there is still a filter to save.
type output struct {
	ctx    context.Context
	w      io.Writer
	stalls bool

	pipe        *os.File    // w, if it is a pipe
	inDoubt     atomic.Bool // it has had writes since awaitReader
	interrupted func() bool // whether ctx has ended by Ctrl-C
}

func newOutput(ctx context.Context, w io.Writer) *output {
	o := &output{ctx: ctx, w: w}
	if file, ok := w.(*os.File); ok {
		info, err := file.Stat()
		o.stalls = err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
		if err == nil && info.Mode()&fs.ModeNamedPipe != 0 && seesPipes {
			o.pipe = file
		}
	}
	return o
}

// awaitReader waits until a pipe's reader has taken all that was written, or a signal comes. A
// write only fills the pipe's buffer, and succeeds although the reader may never get that far.
func (o *output) awaitReader(thenLinger bool) error {
	if o.pipe == nil || !o.inDoubt.Load() {
		return nil
	}
	for pause := time.Millisecond; o.ctx.Err() == nil && unread(o.pipe) > 0; pause = min(2*pause, linger) {
		if closedWithin(o.pipe, pause) {
			break
		}
	}
	if thenLinger && o.ctx.Err() == nil {
		closedWithin(o.pipe, linger)
	}
	err := o.checkReader()
	o.inDoubt.Store(err != nil)
	return err
}

// checkReader fails as a write would if the reader has left, perhaps without some lines.
func (o *output) checkReader() error {
	if o.pipe == nil || !o.inDoubt.Load() || !closedWithin(o.pipe, 0) || o.endedByInterrupt() {
		return nil
	}
	return &fs.PathError{Op: "write", Path: o.pipe.Name(), Err: syscall.EPIPE}
}

// endedByInterrupt reports whether it was Ctrl-C that made the reader leave.
func (o *output) endedByInterrupt() bool {
	select {
	case <-o.ctx.Done():
	case <-time.After(linger):
	}
	return o.interrupted()
}

// Write returns how many bytes are known to have gone out. No write may follow an error.
func (o *output) Write(text []byte) (int, error) {
	if len(text) == 0 {
		return 0, nil
	} else if !o.stalls {
		return o.w.Write(text)
	}
	o.inDoubt.Store(true)
	var written atomic.Int64
	done := make(chan error, 1)
	go func() {
		var err error
		var n int
		for rest := text; len(rest) > 0 && err == nil; rest = rest[n:] {
			n, err = o.w.Write(rest[:min(len(rest), piece)])
			written.Add(int64(n))
		}
		done <- err
	}()
	var err error
	select {
	case err = <-done:
	case <-o.ctx.Done():
		select {
		case err = <-done:
		case <-time.After(grace):
			err = o.ctx.Err()
		}
	}
	return int(written.Load()), err
}
