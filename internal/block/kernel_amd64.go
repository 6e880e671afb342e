//go:build !purego

package block

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

//go:generate go run -C gen . -out ../generated_amd64.s -stubs ../generated_amd64.go -pkg block

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI2

func (l *layout) address() *uint64 { return (*uint64)(unsafe.Pointer(l)) }

func test(b *lanes, pattern uint64) bool {
	if hasAVX2 {
		return testAVX2(b, pattern)
	}
	return testPortable(b, pattern)
}

func set(b *lanes, pattern uint64) bool {
	if hasAVX2 {
		return setAVX2(b, pattern)
	}
	return setPortable(b, pattern)
}

func testMany(l *layout, spots []Digest, found []bool) {
	if !hasAVX2 {
		testManyPortable(l, spots, found)
	} else if n := len(spots); n > 0 {
		testManyAVX2(l.address(), &spots[0].Lo, n, &found[:n][0])
	}
}

func setMany(l *layout, spots []Digest, changed []bool) {
	if !hasAVX2 {
		setManyPortable(l, spots, changed)
	} else if n := len(spots); n > 0 {
		setManyAVX2(l.address(), &spots[0].Lo, n, &changed[:n][0])
	}
}

func prefetch(l *layout, spots []Digest) {
	if hasAVX2 && len(spots) > 0 {
		prefetchBMI2(l.address(), &spots[0].Lo, len(spots))
	}
}

func fetchProbes(words []uint64, g Geometry, digests []Digest, probes []Probe) {
	if !hasAVX2 {
		fetchProbesPortable(words, g, digests, probes)
	} else if len(digests) > 0 {
		fetchProbesBMI2(&words[0], g.Shards, g.PartBlocks, g.Probes, &digests[0].Lo, len(digests), &probes[:len(digests)*g.Probes][0].Block)
	}
}

func setProbes(words []uint64, each int, probes []Probe, changed []bool) {
	if !hasAVX2 {
		setProbesPortable(words, each, probes, changed)
	} else if len(changed) > 0 {
		setProbesAVX2(&words[0], each, &probes[:len(changed)*each][0].Block, len(changed), &changed[0])
	}
}

func addProbes(words []uint64, g Geometry, digests []Digest, probes []Probe, changed []bool) {
	if !hasAVX2 {
		addProbesPortable(words, g, digests, probes, changed)
	} else if n := len(digests); n > 0 {
		addProbesAVX2(&words[0], g.Shards, g.PartBlocks, g.Probes, &digests[0].Lo, n, &probes[:n*g.Probes][0].Block, &changed[:n][0])
	}
}
