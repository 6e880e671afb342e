package keyreader

import "strings"

// records is the format of a table whose whole rows are raw keys. They are its lines, but where
// a quoted cell spans several.
type records struct {
	dialect
	headerLength int // without its line end; only a row as long can be the header again
}

func (t records) split(c *Chunk) {
	if strings.IndexByte(view(c.data), '"') < 0 {
		rawLines{}.split(c)
	} else {
		var r row
		for data := c.unmarked(); data != ""; data = data[r.end-r.start:] {
			n := t.frame(data).length
			r = row{r.end, r.end + int32(n), int32(c.lines)}
			c.lines += strings.Count(data[:n], "\n")
			c.addRaw(trimLineEnd(data[:n]), r)
		}
	}
	parser, kept := rowParser{dialect: t.dialect}, 0
	for i := 0; i < len(c.Keys) && c.err == nil; i++ {
		if r := c.rows[i]; len(c.Keys[i]) == t.headerLength {
			if _, cells, err := parser.next(view(c.data[r.start:r.end])); err == nil && c.repeatsHeader(cells, r) {
				continue
			}
		}
		c.Keys[kept], c.rows[kept] = c.Keys[i], c.rows[i]
		kept++
	}
	c.Keys, c.rows = c.Keys[:kept], c.rows[:kept]
}
