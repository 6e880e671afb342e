// Command golang takes one turn of the filter suite for a Go library, ours included. A process
// of its own keeps one library's heap and huge pages from helping or hurting the next.
//
//	golang LIBRARY KEYS SAMPLE
//
// The method is described in ../../filter.go.
package main

import (
	"encoding/json"
	"log"
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: golang LIBRARY KEYS SAMPLE")
	}
	n, sample := must(strconv.Atoi(os.Args[2])), must(strconv.Atoi(os.Args[3]))
	var figures map[string]float64
	switch name := os.Args[1]; {
	case name == "one-thread":
		figures = timeThreads(1, n, sample)
	case name == "two-threads":
		figures = timeThreads(2, n, sample)
	case libraries[name] != nil:
		figures = timeLibrary(libraries[name], n, sample)
	default:
		log.Fatalf("there is no library %q", name)
	}
	if err := json.NewEncoder(os.Stdout).Encode(figures); err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func timeLibrary(create func(n int) library, n, sample int) map[string]float64 {
	figures := map[string]float64{}
	c := newChunk()
	clock := func(operation string, call func(*chunk), first int) {
		c.generate(first)
		start := time.Now()
		call(c)
		figures[operation] += float64(time.Since(start))
	}
	window := windowOf(n, sample)
	done, positives, bytes := 0, 0, uint64(0)
	for ; done < sample; done += window {
		before := liveHeap()
		lib := create(n)
		bytes = liveHeap() - before

		first := (n - 2*window) / 2 / chunkKeys * chunkKeys
		lib.load(c, 0, first)
		for i := first; i < first+2*window; i += 2 * chunkKeys {
			clock("batch add", lib.addMany, i)
			clock("single add", lib.add, i+chunkKeys)
		}
		lib.load(c, first+2*window, n)

		for i := absent + 2*done; i < absent+2*(done+window); i += 2 * chunkKeys {
			clock("batch lookup", lib.hasMany, i)
			positives += c.positives()
			clock("single lookup", lib.has, i+chunkKeys)
			positives += c.positives()
		}
		for i, has := range []func(*chunk){lib.hasMany, lib.has} {
			c.generate(first + i*chunkKeys)
			if has(c); slices.Contains(c.answers, false) {
				log.Fatal("a key that was added is absent")
			}
		}
	}
	for operation := range figures {
		figures[operation] /= float64(done)
	}
	figures["bits a key"] = 8 * float64(bytes) / float64(n)
	figures["rate"] = 100 * float64(positives) / float64(2*done)
	return figures
}

// windowOf is the number of keys that each operation is timed on in one filter.
func windowOf(n, sample int) int { return min(sample, n/2) / chunkKeys * chunkKeys }

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}
