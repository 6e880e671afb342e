//go:build !purego

package block

import "golang.org/x/sys/cpu"

//go:generate go run -C gen . -out ../generated_amd64.s -stubs ../generated_amd64.go -pkg block

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI2

var hasFused = hasAVX2

var hasAVX512 = hasAVX2 && cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512BW

// useAVX512 goes by AMX, which Intel has from Sapphire Rapids on. The kernels rest on fast
// gathers, and their gain is measured on no other AVX-512 processor.
var useAVX512 = hasAVX512 && cpu.X86.HasAMXTile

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

func testMany(words []uint64, span uint64, spots []Digest, found []bool) {
	if !hasAVX2 {
		testManyPortable(words, span, spots, found)
	} else if len(spots) > 0 {
		testManyAVX2(&words[0], span, &spots[0].Lo, len(spots), &found[:len(spots)][0])
	}
}

func setMany(words []uint64, span uint64, spots []Digest, changed []bool) {
	if !hasAVX2 {
		setManyPortable(words, span, spots, changed)
	} else if len(spots) > 0 {
		setManyAVX2(&words[0], span, &spots[0].Lo, len(spots), &changed[:len(spots)][0])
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

func prefetch(words []uint64, span uint64, spots []Digest) {
	if len(spots) > 0 {
		prefetchBlocks(&words[0], span, &spots[0].Lo, len(spots))
	}
}
