//go:build !amd64 || purego

package keyreader

func (f *feeds) find(text string) []uint16 { return findPortable(f[:0], text, 0) }
