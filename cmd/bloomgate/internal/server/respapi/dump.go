package respapi

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/bloomgate/bloomgate/internal/errs"
)

// BF.SCANDUMP cuts one stream of service.Filters.Dump into chunks, so that they belong together
// whatever happens to the filter meanwhile. An iterator has 53 bits, which JavaScript can hold:
//
//	1 | 31 bits that tell dumps apart | the chunk's number, in 20 bits | 1 for the last chunk
//
// The top bit tells it from RedisBloom's, which are offsets.
const (
	ourIterator = 1 << 52
	chunkNumber = (1<<20 - 1) * nextChunk
	nextChunk   = 2
	lastChunk   = 1

	chunkBytes = 1 << 20
	// transferBytes is what a waiting transfer holds: a shard of counters at most.
	transferBytes = 4 << 20
)

func ours(iterator int64) bool { return iterator>>52 == 1 }

func (c *session) dump(args []string) (err error) {
	name := strings.Clone(args[0])
	iterator, ok := integer(args[1])
	var t *transfer
	if ok && ours(iterator) {
		t = c.server.transfers.take(transferID{name, iterator})
	}
	if t == nil {
		_, err = c.store.Status(c.ctx, name)
	}
	switch filters := c.store; {
	case err != nil:
		return err
	case !ok:
		return refusal("Second argument must be numeric")
	case iterator == 0:
		iterator = ourIterator | rand.Int64N(1<<31)<<21
		t, err = c.startTransfer(func(t *transfer) { t.w.CloseWithError(filters.Dump(c.ctx, name, t.w)) })
		if err != nil {
			return err
		}
	case t != nil:
		iterator += nextChunk
	case ours(iterator) && iterator&lastChunk == 0: // to end it here would pass a part off as the whole
		return c.interrupted("dump")
	default:
		c.chunk(0, nil)
		return nil
	}
	var chunk bytes.Buffer
	if _, err = io.CopyN(&chunk, t.buffered, chunkBytes); err == nil {
		_, err = t.buffered.Peek(1)
	}
	if err == nil {
		c.server.transfers.keep(transferID{name, iterator}, t, c.server.Policy.Slow)
	} else if t.end(); errors.Is(err, io.EOF) {
		iterator |= lastChunk
	} else {
		return err
	}
	c.chunk(iterator, chunk.Bytes())
	return nil
}

func (c *session) chunk(iterator int64, data []byte) {
	c.array(2)
	c.integer(iterator)
	c.bulk(string(data))
}

func (c *session) load(args []string) (err error) {
	iterator, ok := integer(args[1])
	if !ok {
		return refusal("ERR Second argument must be numeric")
	} else if !ours(iterator) {
		return refusal("ERR received bad data: this chunk is not from bloomgate's BF.SCANDUMP. " +
			"RedisBloom sets other bits for a key, so its dumps cannot be loaded; add the keys again")
	} else if c.server.MissingIsEmpty && !c.store.ReservesNames() {
		return refusal("ERR with --redis and --auto-create, a load that broke off would pass for an empty filter; use a server without --auto-create")
	}
	id, filters := transferID{name: strings.Clone(args[0])}, c.store
	t := c.server.transfers.take(id)
	if iterator&chunkNumber == 0 {
		t.end()
		t, err = c.startTransfer(func(t *transfer) {
			t.err = filters.Load(c.ctx, id.name, t.r)
			t.r.Close()
		})
		if err != nil {
			return err
		}
	} else if t == nil || t.next != iterator&^lastChunk {
		t.end()
		return c.interrupted("load")
	}
	if _, err := io.WriteString(t.w, args[2]); err == nil && iterator&lastChunk == 0 {
		t.next = iterator + nextChunk
		c.server.transfers.keep(id, t, c.server.Policy.Slow)
	} else {
		t.w.Close()
		<-t.done
		if errors.Is(t.err, errs.Corrupt) {
			return fmt.Errorf("received bad data: %w", t.err)
		} else if t.err != nil {
			return t.err
		}
	}
	c.ok()
	return nil
}

func (c *session) interrupted(what string) error {
	return fmt.Errorf("this is not the next chunk of a running %s; its chunks go to one server in order, at most %v apart, so start it again",
		what, c.server.Policy.Slow)
}

// transfer is a goroutine that writes a dump to a pipe, or loads one from it.
type transfer struct {
	r        *io.PipeReader
	w        *io.PipeWriter
	buffered *bufio.Reader // of r
	next     int64         // the iterator that a load waits for
	stalled  *time.Timer
	done     chan struct{}
	err      error // a load's, once done
}

func (c *session) startTransfer(work func(*transfer)) (*transfer, error) {
	room := c.room.Another() // a holder of its own would wait for what this command holds
	if err := room.AtLeast(transferBytes); err != nil {
		return nil, err
	}
	t := &transfer{done: make(chan struct{})}
	t.r, t.w = io.Pipe()
	t.buffered = bufio.NewReader(t.r)
	go func() {
		defer close(t.done)
		defer room.End()
		work(t)
	}()
	return t, nil
}

// end stops a transfer, if there is one, and waits for it.
func (t *transfer) end() {
	if t != nil {
		t.r.Close()
		<-t.done
	}
}

// transfers wait for their next command, which a client's pool may send on any connection.
type transfers struct {
	mu      sync.Mutex
	waiting map[transferID]*transfer
}

type transferID struct {
	name     string
	iterator int64 // 0 for the one load that a name can have
}

// take gives the caller a transfer for itself, or nil.
func (ts *transfers) take(id transferID) *transfer {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t := ts.waiting[id]
	if t == nil || !t.stalled.Stop() {
		return nil
	}
	delete(ts.waiting, id)
	return t
}

func (ts *transfers) keep(id transferID, t *transfer, patience time.Duration) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.waiting == nil {
		ts.waiting = map[transferID]*transfer{}
	}
	ts.waiting[id] = t
	t.stalled = time.AfterFunc(patience, func() {
		t.end()
		ts.mu.Lock()
		defer ts.mu.Unlock()
		if ts.waiting[id] == t {
			delete(ts.waiting, id)
		}
	})
}

func (ts *transfers) endAll() {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, t := range ts.waiting {
		t.stalled.Stop()
		t.end()
	}
}
