package keyreader

import (
	"strings"
)

// records is the format of a table whose whole rows are raw keys. They are its lines, but where
// a quoted cell spans several.
type records struct{ dialect }

func (t records) split(c *Chunk) {
	if strings.IndexByte(view(c.data), '"') < 0 {
		rawLines{}.split(c)
		return
	}
	var r row
	for data := c.unmarked(); data != ""; data = data[r.end-r.start:] {
		n := t.frame(data).length
		r = row{r.end, r.end + int32(n), int32(c.lines)}
		c.lines += strings.Count(data[:n], "\n")
		c.addRaw(trimLineEnd(data[:n]), r)
	}
}
