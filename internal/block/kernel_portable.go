//go:build !amd64 || purego

package block

func test(b *lanes, pattern uint64) bool { return testPortable(b, pattern) }

func set(b *lanes, pattern uint64) bool { return setPortable(b, pattern) }

func testMany(words []uint64, span uint64, spots []Digest, found []bool) {
	testManyPortable(words, span, spots, found)
}

func setMany(words []uint64, span uint64, spots []Digest, changed []bool) {
	setManyPortable(words, span, spots, changed)
}

func fetchProbes(words []uint64, g Geometry, digests []Digest, probes []Probe) {
	fetchProbesPortable(words, g, digests, probes)
}

func setProbes(words []uint64, each int, probes []Probe, changed []bool) {
	setProbesPortable(words, each, probes, changed)
}

func addProbes(words []uint64, g Geometry, digests []Digest, probes []Probe, changed []bool) {
	addProbesPortable(words, g, digests, probes, changed)
}

// Fused has no kernels here, and declines every key.
var hasFused, hasAVX512, useAVX512 = false, false, false

func probeKey(*uint64, *byte) (hash uint64, answer uint8) { return 0, declined }

func testKeys(*uint64, *byte, int, int, *bool) (done int) { return 0 }

func fetchKeys(*uint64, *byte, int, int, *uint64) (done int) { return 0 }

func testKeysAVX512(*uint64, *byte, int, int, *bool) (done int) { return 0 }

func fetchKeysAVX512(*uint64, *byte, int, int, *uint64) (done int) { return 0 }

func hashWide(*[16]uint64, uint64, *byte, int, int, *uint64) (done int) { return 0 }
