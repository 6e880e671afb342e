//go:build !amd64 || purego

package block

func test(b *lanes, pattern uint64) bool { return testPortable(b, pattern) }

func set(b *lanes, pattern uint64) bool { return setPortable(b, pattern) }

func testMany(l *layout, spots []Digest, found []bool) { testManyPortable(l, spots, found) }

func setMany(l *layout, spots []Digest, changed []bool) { setManyPortable(l, spots, changed) }

func hashMany(h Hasher, keys Keys, dst []Digest, work firstProbe) {
	hashManyPortable(h, keys, dst, work)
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

var hasAVX2 = false

func hasKey(single, key *byte) bool { return hasDeclined(single, key) }

func addKey(single, key *byte) bool { return addDeclined(single, key) }
