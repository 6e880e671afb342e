// The race detector maps more memory than the limit leaves.
//go:build !race

package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestDedupStopsWithNoMemoryToGrow(t *testing.T) {
	// All but the filter must stay within the room that the limit leaves.
	t.Setenv("MALLOC_ARENA_MAX", "1") // or each thread may take 64 MiB
	t.Setenv("GOMAXPROCS", "2")
	t.Setenv("GOGC", "50")
	first, all := numbers(-300_000, 0), numbers(1, 1_200_000)
	for name, args := range map[string][]string{"no state": nil, "file": {"--state", tempFile(t, "seen")}} {
		t.Run(name, func(t *testing.T) {
			p := pipe(t, append([]string{"dedup", "--capacity", "500k"}, args...)...)
			go func() { _, _ = p.in.Write(first) }() // with which the heap and the threads grow to their size
			must(io.ReadFull(p.out, make([]byte, len(first))))
			limitMemory(t, p.Process.Pid)
			go func() {
				_, _ = p.in.Write(all) // it stops before the end
				p.in.Close()
			}()
			out := must(io.ReadAll(p.out))
			if status := p.status(); status != 2 || !strings.Contains(p.said.String(), "no memory to grow") || !bytes.HasPrefix(all, out) {
				t.Errorf("it exits %d after %d bytes, and says %.300q", status, len(out), &p.said)
			}
		})
	}
}

// limitMemory leaves a process enough address space to go on, and too little for a new stage,
// which asks for 128 MiB more than its size.
func limitMemory(t *testing.T, pid int) {
	t.Helper()
	var pages uint64
	must(fmt.Sscan(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)))), &pages))
	limit := pages*uint64(os.Getpagesize()) + 128<<20
	must(0, unix.Prlimit(pid, unix.RLIMIT_AS, &unix.Rlimit{Cur: limit, Max: limit}, nil))
}
