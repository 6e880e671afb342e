//go:build !linux

package folder

// punchHole leaves the space to the next snapshot.
func punchHole(string, int64, int64) error { return nil }
