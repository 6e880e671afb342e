// Command golang takes one turn of the filter suite for a Go library, ours included. A process
// of its own keeps one library's heap and huge pages from helping or hurting the next.
//
//	golang LIBRARY RATE KEYS FILLINGS BATCHES FILE...
//
// The method is described in ../../filter.go.
package main

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"time"
)

// plan is the arguments.
type plan struct {
	rate                    float64
	keys, fillings, batches int
	files                   []*os.File
	integers                bool
}

// untimed is the number of keys that are loaded before the timed adds, and again after them.
func (p plan) untimed(timedBatches int) int {
	return (p.keys - timedBatches*len(p.files)*chunkKeys) / 2
}

// figures are by shape and column.
type figures map[string]float64

func (f figures) add(file *os.File, column string, value float64) {
	f[filepath.Base(file.Name())+"/"+column] += value
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 7 {
		log.Fatal("usage: golang LIBRARY RATE KEYS FILLINGS BATCHES FILE...")
	}
	number := func(i int) int { return must(strconv.Atoi(os.Args[i])) }
	p := plan{must(strconv.ParseFloat(os.Args[2], 64)), number(3), number(4), number(5), nil, filepath.Base(os.Args[6]) == "integer"}
	for _, path := range os.Args[6:] {
		p.files = append(p.files, must(os.Open(path)))
	}
	got := figures{}
	for range p.fillings {
		runtime.GC() // or the last filling's garbage may be collected on the clock
		switch name := os.Args[1]; {
		case name == "one-thread":
			timeThreads(1, p, got)
		case name == "two-threads":
			timeThreads(2, p, got)
		case libraries[name] != nil:
			timeLibrary(libraries[name](p), p, got)
		default:
			log.Fatalf("there is no library %q", name)
		}
	}
	for name := range got {
		got[name] /= float64(p.fillings)
	}
	if err := json.NewEncoder(os.Stdout).Encode(got); err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func timeLibrary(lib library, p plan, got figures) {
	c, timed := newChunk(), float64(p.batches*chunkKeys)
	clock := func(file *os.File, operation string, call func(*chunk)) {
		c.read(file)
		start := time.Now()
		call(c)
		got.add(file, operation, float64(time.Since(start))/timed)
	}
	verify := func(batch int, has func(*chunk)) {
		if batch > 0 {
			return
		}
		if has(c); c.positives() != chunkKeys {
			log.Fatal("a key that was added is absent")
		}
	}
	lib.load(c, p.untimed(2*p.batches))
	for batch := range p.batches {
		for _, file := range p.files {
			clock(file, "batch add", lib.addMany)
			verify(batch, lib.has)
			clock(file, "single add", lib.add)
			verify(batch, lib.hasMany)
		}
	}
	lib.load(c, p.untimed(2*p.batches))
	for range p.batches {
		for _, file := range p.files {
			clock(file, "batch lookup", lib.hasMany)
			got.add(file, "rate", 50*float64(c.positives())/timed)
			clock(file, "single lookup", lib.has)
			got.add(file, "rate", 50*float64(c.positives())/timed)
		}
	}
	for _, file := range p.files {
		got.add(file, "bits a key", 8*float64(lib.bytes())/float64(p.keys))
	}
}
