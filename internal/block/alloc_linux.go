package block

import (
	"math"

	"golang.org/x/sys/unix"
)

// adviseHugePages spares a large table a TLB miss on every probe.
func adviseHugePages(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // only advice: the table works without
}

// tryMapping meets the limits that no figure shows, such as ulimit -v and strict overcommit.
func tryMapping(bytes int) error {
	const arenas = 2 * 64 << 20 // the runtime rounds up to an arena, and aligns to one
	memory, err := unix.Mmap(-1, 0, min(bytes, math.MaxInt-arenas)+arenas,
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return err
	}
	return unix.Munmap(memory)
}
