package main

import (
	"os"
	"syscall"
	"unsafe"
)

// askForHugePages gives a peer's untouched table what ours asks for by itself.
func askForHugePages(table []byte) {
	if len(table) >= 2<<20 {
		toPage := -uintptr(unsafe.Pointer(&table[0])) % uintptr(os.Getpagesize())
		_ = syscall.Madvise(table[toPage:], syscall.MADV_HUGEPAGE) // a kernel without them has none for us either
	}
}
