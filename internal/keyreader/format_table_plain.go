package keyreader

import "strings"

// addPlainRows is the fast path of a table with one key in a row. From an offset in data, it takes
// the rows that split would find nothing special in, and returns the offset of the first other one.
func (t table) addPlainRows(c *Chunk, at int) int {
	if len(t.columns) > 1 || len(t.separator) > 1 || t.blanks {
		return at
	}
	data, header, separator := view(c.data), &c.part.header, t.separator[0]
	for at < len(data) {
		end := at + strings.IndexByte(data[at:], '\n') + 1
		line := trimLineEnd(data[at:end])
		if line == "" || line[0] == '#' || strings.IndexByte(line, '"') >= 0 || t.width > 1 && strings.Count(line, t.separator) != t.width-1 {
			break
		}
		key, rest := cutByte(line, separator)
		if header.mayRepeat(key) {
			break
		}
		for n := t.columns[0]; n > 0; n-- {
			if key, rest = cutByte(rest, separator); key == "" && rest == "" {
				break
			}
		}
		if key == "" || !visible(key[0]) || !visible(key[len(key)-1]) || key[0] == '#' || endsInExponent(key) {
			break
		}
		c.add(key, row{int32(at), int32(end), int32(c.lines)})
		at, c.lines = end, c.lines+1
	}
	return at
}

func cutByte(s string, separator byte) (before, after string) {
	if i := strings.IndexByte(s, separator); i >= 0 {
		return s[:i], s[i+1:]
	}
	return s, ""
}
