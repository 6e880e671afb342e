package keyreader

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"
)

var (
	errNotObject = errors.New("it is not one JSON object")
	errNested    = errors.New("it is not a string or a number; name a field inside it, as in --column user.email")
)

// jsonLines is the format with a JSON object on each line.
type jsonLines struct {
	byLine
	field string
	exact string      // field as a path that has no special characters
	found atomic.Bool // some object has the field
}

func (p *part) chooseJSON(first string) error {
	var fields []string
	if validObject(first) {
		fields, _ = members(first)
	}
	names := listNames(fields)
	if !p.options.table() {
		return fmt.Errorf("it is JSON Lines with the fields %s; choose one with --column, or whole lines with --column 0", names)
	}
	j := &jsonLines{field: p.options.Column, exact: gjson.Escape(p.options.Column)}
	p.format = j
	p.finish = func() error { // only the end can tell, since any object may lack any field
		if j.found.Load() {
			return nil
		}
		return fmt.Errorf("%s: no line has the field %s; the first has %s", p.name, quote(j.field), names)
	}
	return nil
}

func (j *jsonLines) split(c *Chunk) {
	garbled, typed, found := c.garbled(), c.part.options.typed(), false
	add := func(value gjson.Result, r row) {
		key := value.Raw // a number keeps every digit
		if value.Type == gjson.String {
			key = value.Str
		}
		switch {
		case value.Type == gjson.JSON:
			c.refuse(key, r, errNested)
		case value.Type == gjson.Null, key == "", typed && trim(key) == "":
			c.empty++
		case !garbled || c.legible(key, r):
			c.add(key, r)
		}
	}
	for line, r := range c.eachLine() {
		if line = trim(line); line == "" {
			c.empty++
			continue
		}
		if jsonComment(line) {
			continue
		}
		if !validObject(line) {
			c.refuse(line, r, errNotObject)
			continue
		}
		value := j.lookUp(line)
		found = found || value.Exists()
		if !value.IsArray() {
			add(value, r)
			continue
		}
		for _, element := range value.Array() {
			add(element, r)
		}
	}
	if found {
		j.found.Store(true)
	}
}

// lookUp tries the field as a name, as a name in another case, and as names joined by dots.
func (j *jsonLines) lookUp(object string) gjson.Result {
	if value := gjson.Get(object, j.exact); value.Exists() {
		return value
	}
	if value := member(object, j.field); value.Exists() || !strings.Contains(j.field, ".") {
		return value
	}
	value := gjson.Parse(object)
	for name := range strings.SplitSeq(j.field, ".") {
		if value.Type != gjson.JSON {
			return gjson.Result{}
		}
		object = value.Raw
		if value = gjson.Get(object, gjson.Escape(name)); !value.Exists() && strings.HasPrefix(object, "{") {
			value = member(object, name)
		}
	}
	return value
}

func member(object, name string) gjson.Result {
	names, values := members(object)
	if indexes := matching(names, name); indexes != nil {
		return values[indexes[0]]
	}
	return gjson.Result{}
}

func members(object string) (names []string, values []gjson.Result) {
	for name, value := range gjson.Parse(object).ForEach {
		names, values = append(names, name.Str), append(values, value)
	}
	return names, values
}

// jsonComment reports whether a trimmed line is a comment, as some exports put above their records.
func jsonComment(line string) bool { return line[0] == '#' || strings.HasPrefix(line, "//") }

func validObject(line string) bool {
	if len(line) > 64<<10 { // gjson is the faster, but recurses as deep as the brackets go
		return line[0] == '{' && json.Valid([]byte(line))
	}
	return line[0] == '{' && gjson.Valid(line)
}
