package httpwire

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http/httptrace"
	"net/textproto"
	"sync"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// KeepingHeader is on the server's own 100 Continue, by when a replacement keeps what others add.
// A bare one proves nothing: a proxy may send it, and hold the request back until the body is whole.
const KeepingHeader = "Bloomgate-Keeping-Adds"

// A server cuts off a body that brings less than 64 KiB in its --slow-timeout.
const (
	paddingBytes = 64 << 10
	paddingEvery = 2 * time.Second
)

var errRequestOver = errors.New("the request has ended")

// Stream sends what write writes as a request's body, and decodes the reply.
func (c Client) Stream(ctx context.Context, r Request, reply any, write func(context.Context, io.Writer)) error {
	var writer sync.WaitGroup
	defer writer.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	body, w := io.Pipe()
	defer body.Close()
	writer.Go(func() {
		write(ctx, w)
		_ = w.Close()
	})
	r.Body = body
	return c.Send(ctx, r, Into(reply))
}

// StreamKeys is Stream for the keys of a replacement, which may be slow to come. If their source
// fails, the server changes nothing. A scan is not begun until the server keeps what others add.
func (c Client) StreamKeys(ctx context.Context, r Request, reply any, keys bloomgate.Source, scan bool) error {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	if r.Type = KeysType; scan {
		ctx, keys = c.onceKeeping(ctx, keys)
	}
	var failed error
	err := c.Stream(ctx, r, reply, func(ctx context.Context, w io.Writer) {
		go pad(ctx, w)
		err := spell.Drain(ctx, keys, func(_ context.Context, keys []string) error {
			if _, err := w.Write(appendKeys(nil, keys)); err != nil {
				return errRequestOver
			}
			return nil
		})
		if err == nil {
			return
		} else if ctx.Err() == nil && !errors.Is(err, errRequestOver) {
			failed = err
		}
		// A key of no possible length has the list refused. Unlike a cut connection it brings a
		// reply, after which the server is free for the next replacement.
		time.AfterFunc(c.Timeout, giveUp)
		_, _ = w.Write(binary.AppendUvarint(nil, math.MaxUint64))
	})
	return cmp.Or(failed, err)
}

// onceKeeping makes keys wait for the KeepingHeader on a request that has the returned context.
func (c Client) onceKeeping(ctx context.Context, keys bloomgate.Source) (context.Context, bloomgate.Source) {
	keeping := make(chan struct{})
	heard := sync.OnceFunc(func() { close(keeping) })
	trace := &httptrace.ClientTrace{Got1xxResponse: func(_ int, header textproto.MIMEHeader) error {
		if header.Get(KeepingHeader) != "" {
			heard()
		}
		return nil
	}}
	return httptrace.WithClientTrace(ctx, trace), func(ctx context.Context, add func(...string) error) error {
		select {
		case <-keeping:
			return keys(ctx, add)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(c.Timeout):
			return fmt.Errorf("%s has not asked for the keys in %v, so nothing was changed; "+
				"if that is a proxy, it must pass the server's 100 Continue on, or else use the server's own address", c.Server, c.Timeout)
		}
	}
}

// pad relies on w to keep each write whole, as a pipe does.
func pad(ctx context.Context, w io.Writer) {
	for tick := time.Tick(paddingEvery); ; {
		select {
		case <-tick:
			_, _ = w.Write(make([]byte, paddingBytes))
		case <-ctx.Done():
			return
		}
	}
}
