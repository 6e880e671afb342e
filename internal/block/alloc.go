package block

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/metrics"
	"unsafe"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// ErrTooLarge reports a table that does not fit in memory.
var ErrTooLarge = errors.New("filter is too large for memory")

const hugePage = 2 << 20

// allocate returns zeroed words that start on a cache line. Go cannot recover from a failed
// allocation, so a large one is weighed against the machine first.
func allocate(bytes uint64) ([]uint64, error) {
	if bytes < 2*hugePage {
		// Every size class of the allocator that a multiple of 64 lands in is one itself.
		return make([]uint64, bytes/8), nil
	}
	if err := checkRoom(bytes); err != nil {
		return nil, err
	}
	words := make([]uint64, bytes/8)
	adviseHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), bytes))
	return words, nil
}

// MachineMemory is the bytes of the machine or the container, whichever has fewer.
func MachineMemory() uint64 {
	limit := uint64(math.MaxInt)
	for _, provider := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if known, err := provider(); err == nil {
			limit = min(limit, known)
		}
	}
	return limit
}

func checkRoom(bytes uint64) error {
	limit := MachineMemory()
	if bytes <= limit && bytes+heapInUse() > limit {
		runtime.GC() // much of it may be a filter that was just dropped
	}
	if used := heapInUse(); bytes+used > limit {
		return fmt.Errorf("%w: it needs %d MiB and %d MiB are left; lower the capacity or raise the rate",
			ErrTooLarge, bytes>>20, (limit-min(limit, used))>>20)
	}
	if err := tryMapping(int(bytes)); err != nil {
		return fmt.Errorf("%w: the system refuses %d MiB (%w); lower the capacity or raise the rate",
			ErrTooLarge, bytes>>20, err)
	}
	return nil
}

func heapInUse() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
