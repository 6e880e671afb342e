package main

import (
	"os"
	"runtime"
	"sync"
	"time"
)

// timeThreads shares the batches among goroutines and reads the wall clock. Their keys are all
// read beforehand: a goroutine that paused to read keys would leave the filter to the other.
func timeThreads(threads int, p plan, got figures) {
	chunks, timed := make([]*chunk, p.batches), float64(p.batches*chunkKeys)
	for i := range chunks {
		chunks[i] = newChunk()
	}
	clock := func(file *os.File, operation string, call func(*chunk)) {
		for _, c := range chunks {
			c.read(file)
			clear(c.answers) // so that their pages exist before the clock starts
		}
		runtime.GC() // or the collector may be using a core
		var group sync.WaitGroup
		start := time.Now()
		for thread := range threads {
			group.Go(func() {
				for i := thread; i < len(chunks); i += threads {
					call(chunks[i])
				}
			})
		}
		group.Wait()
		got.add(file, operation, float64(time.Since(start))/timed)
	}
	lib := newFixed(p)
	lib.load(chunks[0], p.untimed(p.batches))
	for _, file := range p.files {
		clock(file, "batch add", lib.addMany)
	}
	lib.load(chunks[0], p.untimed(p.batches))
	for _, file := range p.files {
		clock(file, "batch lookup", lib.hasMany)
		for _, c := range chunks {
			got.add(file, "rate", 100*float64(c.positives())/timed)
		}
		got.add(file, "bits a key", 8*float64(lib.bytes())/float64(p.keys))
	}
}
