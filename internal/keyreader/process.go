package keyreader

import (
	"context"
	"math"
	"runtime"
	"sync"
)

// A Step works on a chunk. Its state goes with the chunk from step to step, and is then reused
// for a later chunk as it was left: it is the place for a spell.Batch and for answers.
type Step[S any] func(c *Chunk, state *S) error

// Process reads inputs to their end. It runs parallel on many chunks at once, and then each
// ordered step on one chunk at a time, in input order. Different ordered steps overlap, so that
// one chunk can be printed while the next is added. parallel may be nil.
//
// The first error in input order ends the work, and the keys before it have been through every
// step. When ctx ends, Process returns its error without waiting for a read from a pipe; chunks
// that began the first ordered step still go through the others. No step runs after it returns.
func Process[S any](ctx context.Context, inputs []Input, options Options, parallel Step[S], ordered ...Step[S]) (Totals, error) {
	if err := options.Validate(); err != nil {
		return Totals{}, err
	}
	if _, _, err := Size(inputs); err != nil {
		return Totals{}, err
	}
	// Spare workers made dedup a fifth slower on two cores. One core needs two, to read while it waits for Redis.
	workers := min(max(runtime.GOMAXPROCS(0), 2), 16)
	reading, stopReading := context.WithCancel(ctx)
	p := &pipeline[S]{
		reader:   reader{ctx: reading, inputs: inputs, options: options},
		ledger:   ledger{options: options},
		parallel: parallel,
		ordered:  ordered,
		stopAt:   math.MaxInt64,
		stopped:  make(chan struct{}),
	}
	for range max(len(ordered), 1) {
		p.turns = append(p.turns, newTurns(workers))
	}
	for range workers {
		go p.work(ctx)
	}
	select {
	case <-p.stopped:
	case <-ctx.Done():
	}
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.active.Wait()
	stopReading()
	if p.reader.mayBlock.Load() {
		go p.closeReader()
	} else {
		p.closeReader()
	}
	if p.stopAt == math.MaxInt64 {
		return p.ledger.totals, ctx.Err()
	}
	return p.ledger.totals, p.err
}

// In a pipeline each worker takes one chunk through all the steps, which keeps it in one core's cache.
type pipeline[S any] struct {
	parallel Step[S]
	ordered  []Step[S]
	turns    []turns // for each ordered step
	ledger   ledger  // belongs to the first turn

	reading sync.Mutex
	reader  reader
	next    int64 // the number of the next chunk

	mu      sync.Mutex
	closed  bool           // no more chunks are admitted
	active  sync.WaitGroup // chunks admitted and not finished
	stopAt  int64          // no step runs on this chunk or a later one
	err     error          // why; nil at the end of the input
	stopped chan struct{}
}

func (p *pipeline[S]) work(ctx context.Context) {
	var c Chunk
	var state S
	for {
		n, ok := p.read(&c)
		if !ok {
			return
		}
		c.split()
		if p.parallel != nil && c.part != nil {
			p.stopOn(n, p.parallel(&c, &state))
		}
		for i, turn := range p.turns {
			turn.wait(n)
			if i == 0 {
				p.enter(ctx, &c, n)
			}
			if i < len(p.ordered) && c.part != nil && p.wanted(n) {
				p.stopOn(n, p.ordered[i](&c, &state))
			}
			turn.pass(n)
		}
		p.active.Done()
	}
}

// read fills c and admits it as chunk n.
func (p *pipeline[S]) read(c *Chunk) (n int64, ok bool) {
	p.reading.Lock()
	defer p.reading.Unlock()
	if p.reader.ended || !p.wanted(p.next) {
		return 0, false
	}
	c.reset()
	p.reader.fill(c)

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		p.reader.ended = true
		return 0, false
	}
	p.active.Add(1)
	p.next++
	return p.next - 1, true
}

// enter decides, in input order, whether chunk n goes on and whether it is the last to.
func (p *pipeline[S]) enter(ctx context.Context, c *Chunk, n int64) {
	if p.stopOn(n, ctx.Err()); !p.wanted(n) {
		return
	}
	if c.part == nil {
		p.stop(n, c.err)
		return
	}
	p.stopOn(n+1, p.ledger.enter(c))
}

func (p *pipeline[S]) wanted(n int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return n < p.stopAt
}

func (p *pipeline[S]) stopOn(n int64, err error) {
	if err != nil {
		p.stop(n, err)
	}
}

func (p *pipeline[S]) stop(n int64, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopAt == math.MaxInt64 {
		close(p.stopped)
	}
	if n < p.stopAt {
		p.stopAt, p.err = n, err
	}
}

func (p *pipeline[S]) closeReader() {
	p.reading.Lock()
	defer p.reading.Unlock()
	p.reader.ended = true
	p.reader.closeInput()
}

// turns lets chunks through in order. It has a slot for each worker: the chunks in flight have
// consecutive numbers, so no two share one.
type turns []chan struct{}

func newTurns(workers int) turns {
	t := make(turns, workers)
	for i := range t {
		t[i] = make(chan struct{}, 1)
	}
	t[0] <- struct{}{}
	return t
}

func (t turns) wait(n int64) { <-t[n%int64(len(t))] }
func (t turns) pass(n int64) { t[(n+1)%int64(len(t))] <- struct{}{} }
