package keyreader

import "strings"

// This file is the fast path of a table: one key in a row, and no quotes, so that each line is a row.

func (s *tableSplitter) mayBePlain(data string) bool {
	return len(s.columns) == 1 && len(s.separator) == 1 && !s.blanks && !s.garbled && strings.IndexByte(data, '"') < 0
}

func (s *tableSplitter) addLines(data string) {
	var room lineFeeds
	c, start := s.chunk, 0 // of the next line
	for at := 0; at < len(data); at += scanSize {
		feeds, _ := room.find(data[at:min(at+scanSize, len(data))])
		for _, feed := range feeds {
			end := at + int(feed) + 1
			if key := s.plainKey(data[start : end-1]); key != "" {
				c.add(key, row{int32(start), int32(end), int32(c.lines)})
				c.lines++
			} else if _, ok := s.addRow(start); !ok {
				return
			}
			start = end
		}
	}
}

// plainKey gives the key of a line that addRow would find nothing special in, or else "".
func (s *tableSplitter) plainKey(line string) string {
	if line != "" && line[len(line)-1] == '\r' {
		line = line[:len(line)-1]
	}
	if line == "" || line[0] == '#' || s.width > 1 && strings.Count(line, s.separator) != s.width-1 {
		return ""
	}
	key, rest := cutByte(line, s.separator[0])
	if s.chunk.part.header.mayRepeat(key) {
		return ""
	}
	for n := s.columns[0]; n > 0 && (key != "" || rest != ""); n-- {
		key, rest = cutByte(rest, s.separator[0])
	}
	if key == "" || !visible(key[0]) || !visible(key[len(key)-1]) || key[0] == '#' || endsInExponent(key) {
		return ""
	}
	return key
}

func cutByte(s string, separator byte) (before, after string) {
	if i := strings.IndexByte(s, separator); i >= 0 {
		return s[:i], s[i+1:]
	}
	return s, ""
}
