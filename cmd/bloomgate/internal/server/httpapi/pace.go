package httpapi

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/httpwire"
)

// An upload or an export may take long, so neither has one deadline. Each must keep up a pace.

// paceBytes is what a client must send or take within Policy.Slow.
const paceBytes = 64 << 10

var errSlow = errors.New("the request's body came too slowly")

func (a *API) paced(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		if r.ContentLength != 0 {
			_ = control.SetReadDeadline(time.Now().Add(a.Policy.Slow)) // also for a body that nobody reads
			r = r.WithContext(r.Context())
			r.Body = &pacedBody{ReadCloser: r.Body, control: control, slow: a.Policy.Slow}
		}
		next.ServeHTTP(&pacedWriter{ResponseWriter: w, control: control, slow: a.Policy.Slow}, r)
	})
}

type pacedBody struct {
	io.ReadCloser
	control *http.ResponseController
	slow    time.Duration
	bytes   int           // read since the last whole paceBytes,
	waited  time.Duration // and the time spent waiting for them; the server's own work does not count
	err     error
}

func (b *pacedBody) Read(p []byte) (n int, err error) {
	if b.err != nil {
		return 0, b.err
	}
	start := time.Now()
	_ = b.control.SetReadDeadline(start.Add(b.slow - b.waited)) // Read reports a closed connection too
	n, b.err = b.ReadCloser.Read(p)
	if b.bytes, b.waited = b.bytes+n, b.waited+time.Since(start); b.bytes >= paceBytes {
		b.bytes, b.waited = 0, 0
	}
	switch {
	case errors.Is(b.err, os.ErrDeadlineExceeded):
		b.err = errSlow
	case errors.Is(b.err, io.ErrUnexpectedEOF): // readers take that error for a short last piece
		b.err = store.Invalid(errors.New("the request's body is cut short"))
	}
	return n, b.err
}

type pacedWriter struct {
	http.ResponseWriter
	control *http.ResponseController
	slow    time.Duration
	started bool
}

func (w *pacedWriter) WriteHeader(code int) {
	w.started = code >= http.StatusOK
	_ = w.control.SetWriteDeadline(time.Now().Add(w.slow))
	w.ResponseWriter.WriteHeader(code)
}

func (w *pacedWriter) Write(p []byte) (written int, err error) {
	for w.started = true; written < len(p) && err == nil; {
		_ = w.control.SetWriteDeadline(time.Now().Add(w.slow)) // Write reports a closed connection too
		var n int
		n, err = w.ResponseWriter.Write(p[written:min(written+paceBytes, len(p))])
		written += n
	}
	return written, err
}

// body is the request's, refused at once if it says that it is longer than limit.
func (c *call) body(limit int64) (io.Reader, error) {
	tooLong := fmt.Errorf("%w: this request's body has at most %d bytes", httpwire.ErrLimit, limit)
	if c.r.ContentLength > limit {
		return nil, tooLong
	}
	limited := http.MaxBytesReader(c.w.ResponseWriter, c.r.Body, limit)
	return readerFunc(func(p []byte) (int, error) {
		n, err := limited.Read(p)
		if _, over := errors.AsType[*http.MaxBytesError](err); over {
			err = tooLong
		}
		return n, err
	}), nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
