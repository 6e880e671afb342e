//go:build !amd64 || purego

package keyreader

func (f *lineFeeds) find(text string) (offsets []uint16, ascii bool) {
	return findPortable(f[:0], text, 0), false
}
