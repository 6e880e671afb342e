package keyreader

import "strings"

// scanSize is how much text is searched for line feeds at a time.
const scanSize = 4096

// lineFeeds is room for the offsets of the line feeds in scanSize bytes, and for the few more that
// the vector code writes rather than branch.
type lineFeeds [scanSize + 4]uint16

// findPortable appends the offsets of the line feeds in text from an offset on.
func findPortable(found []uint16, text string, from int) []uint16 {
	for {
		i := strings.IndexByte(text[from:], '\n')
		if i < 0 {
			return found
		}
		found = append(found, uint16(from+i))
		from += i + 1
	}
}
