package job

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
)

// output is standard output, with writes that a signal can give up: a pipe's reader may have
// stopped reading, and there is still a filter to save.
type output struct {
	ctx    context.Context
	w      io.Writer
	stalls bool
}

func newOutput(ctx context.Context, w io.Writer) output {
	o := output{ctx: ctx, w: w, stalls: true}
	if file, ok := w.(*os.File); ok {
		info, err := file.Stat()
		o.stalls = err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
	}
	return o
}

// Write returns how many bytes are known to have gone out. No write may follow an error.
func (o output) Write(text []byte) (int, error) {
	if len(text) == 0 {
		return 0, nil
	} else if !o.stalls {
		return o.w.Write(text)
	}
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
