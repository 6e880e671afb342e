package main

import (
	"runtime"
	"sync"
	"time"
)

// timeThreads shares the batches among goroutines and reads the wall clock. Their keys are all
// made beforehand: a goroutine that paused to make keys would leave the filter to the other.
func timeThreads(threads, n, sample int) map[string]float64 {
	window := windowOf(n, sample)
	chunks := make([]*chunk, window/chunkKeys)
	for i := range chunks {
		chunks[i] = newChunk()
	}
	clock := func(call func(*chunk), first int) float64 {
		for i, c := range chunks {
			c.generate(first + i*chunkKeys)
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
		return float64(time.Since(start)) / float64(window)
	}
	lib, c := newPlain(n), newChunk()
	first := (n - window) / 2 / chunkKeys * chunkKeys
	lib.load(c, 0, first)
	add := clock(lib.addMany, first)
	lib.load(c, first+window, n)
	return map[string]float64{"batch add": add, "batch lookup": clock(lib.hasMany, absent)}
}
