package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// paceBytes is what a download must bring within its patience, as an upload must.
const paceBytes = 64 << 10

var downloads = &http.Client{CheckRedirect: func(next *http.Request, before []*http.Request) error {
	next.Header.Del("Referer") // the URL may hold a token
	switch {
	case len(before) >= 10:
		return errors.New("it redirects without end")
	case before[0].URL.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("it redirects from https to http")
	}
	return nil
}}

// Download gives all of what is at a URL, or an error, which never shows the URL. It waits for
// the reply, and for each 64 KiB of it, no longer than patience.
func Download(ctx context.Context, address string, patience time.Duration) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	d := &download{ctx: ctx, cancel: cancel, patience: patience}
	d.stall = time.AfterFunc(patience, func() { cancel(fmt.Errorf("it has stalled for %v", patience)) })
	defer d.stall.Stop()
	if err := d.start(address); err != nil {
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err
		}
		defer cancel(nil)
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return d, nil
}

type download struct {
	body   io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc

	stall            *time.Timer
	patience, waited time.Duration // the reader's own work is no waiting
	bytes            int           // that came in that time
}

func (d *download) start(address string) error {
	request, err := http.NewRequestWithContext(d.ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", "bloomgate")
	response, err := downloads.Do(request)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return fmt.Errorf("the reply is %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	d.body = response.Body
	return nil
}

func (d *download) Read(p []byte) (int, error) {
	start := time.Now()
	d.stall.Reset(d.patience - d.waited)
	n, err := d.body.Read(p)
	d.stall.Stop()
	if d.bytes, d.waited = d.bytes+n, d.waited+time.Since(start); d.bytes >= paceBytes {
		d.bytes, d.waited = 0, 0
	}
	switch {
	case err != nil && d.ctx.Err() != nil:
		err = context.Cause(d.ctx)
	case errors.Is(err, io.ErrUnexpectedEOF): // readers take that error for a short last piece
		err = errors.New("the download is cut short")
	}
	return n, err
}

func (d *download) Close() error {
	d.cancel(nil)
	return d.body.Close()
}
