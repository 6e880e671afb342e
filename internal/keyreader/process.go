package keyreader

import (
	"context"
	"math"
	"runtime"
	"sync"
)

// A Step works on a chunk. Its state goes with the chunk from step to step, and may then be reused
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
	// idle has the jobs between chunks. Those of an input that stalls are left to the collector.
	idle sync.Pool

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

// job is a chunk and the caller's state for it.
type job[S any] struct {
	chunk Chunk
	state S
	turns []turns
	n     int64
	had   int // of those turns
}

func (p *pipeline[S]) newJob() *job[S] {
	j, options := &job[S]{turns: p.turns}, p.reader.options
	j.chunk.room, j.chunk.digestRoom = options.room(), options.room()
	if options.Room != nil {
		j.chunk.room, j.chunk.digestRoom = inOrder{j.chunk.room, j.awaitTurn}, inOrder{j.chunk.digestRoom, j.awaitTurn}
	}
	return j
}

// await waits for the turn of an ordered step, unless it has had it.
func (j *job[S]) await(step int) {
	if j.had == step {
		j.turns[step].wait(j.n)
		j.had++
	}
}

func (j *job[S]) awaitTurn() { j.await(0) }

func (p *pipeline[S]) work(ctx context.Context) {
	for {
		j := p.read()
		if j == nil {
			return
		}
		c := &j.chunk
		if c.inZone() {
			j.awaitTurn()
		}
		c.split()
		for more := true; more; {
			more = p.runSteps(ctx, j)
		}
		p.active.Done()
	}
}

// runSteps takes a chunk through every step. If a piece of it is still to come, it keeps the turns.
func (p *pipeline[S]) runSteps(ctx context.Context, j *job[S]) (more bool) {
	c, n := &j.chunk, j.n
	if p.parallel != nil && c.part != nil {
		p.stopOn(n, p.parallel(c, &j.state))
	}
	more = c.rest != nil && p.wanted(n)
	for i, turn := range p.turns {
		if j.await(i); i == 0 {
			p.enter(ctx, c, n)
		}
		if i < len(p.ordered) && c.part != nil && p.wanted(n) {
			p.stopOn(n, p.ordered[i](c, &j.state))
		}
		if more {
			continue
		}
		if i == len(p.turns)-1 { // the next chunk may be waiting for its memory
			p.release(j)
		}
		turn.pass(n)
	}
	if more {
		c.resume()
	}
	return more
}

// read fills a job and admits it as the next chunk. It gives nil when there is no more to do.
func (p *pipeline[S]) read() *job[S] {
	p.reading.Lock()
	defer p.reading.Unlock()
	if p.reader.ended || !p.wanted(p.next) {
		return nil
	}
	j, reused := p.idle.Get().(*job[S])
	if !reused {
		j = p.newJob()
	}
	j.n, j.had = p.next, 0
	c := &j.chunk
	c.reset()
	err := c.room.AtLeast(c.leased)
	if err == nil {
		p.reader.fill(c)
		err = c.lease()
	}
	if err != nil {
		c.part, c.data, c.err, p.reader.ended = nil, nil, err, true
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		p.reader.ended = true
		p.release(j)
		return nil
	}
	p.active.Add(1)
	p.next++
	return j
}

func (p *pipeline[S]) release(j *job[S]) {
	j.chunk.room.End()
	j.chunk.digestRoom.End()
	if j.chunk.reusable() {
		p.idle.Put(j)
	}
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
