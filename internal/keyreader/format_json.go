package keyreader

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/spell"
)

var (
	errNotObject = errors.New("it is not one JSON object")
	errNested    = errs.Advise(errors.New("it is not a string or a number"),
		"name a field inside it, as in %s", errs.Option{Name: "column", Value: "user.email"})
	errJSONDocument = errors.New("it is one JSON document, not a line for each record; convert it with jq -c '.[]'")
)

// jsonLines is the format with a JSON object on each line.
type jsonLines struct {
	byLine
	field string
	exact string      // field as a path that has no special characters
	found atomic.Bool // some object has the field
}

// firstRecord is the first line that would not be a comment in JSON Lines, trimmed.
func firstRecord(lines string) string {
	for line := range strings.Lines(lines) {
		if line = trim(line); line != "" && !jsonComment(line) {
			return line
		}
	}
	return ""
}

// With a ^ in each alternative, the search would run through all of a long line.
var jsonStart = regexp.MustCompile(`^((\[\s*)?(\{\s*("|$)|\{}$)|\[\s*("|$))`)

func startsJSON(first string) bool { return jsonStart.MatchString(first) }

func (p *part) chooseJSON(first string) error {
	if isDocument := first == "{" || first[0] == '['; isDocument && p.options.table() {
		return errJSONDocument
	} else if isDocument {
		return orWholeLines(errJSONDocument)
	}
	var fields []string
	if validObject(first) {
		fields, _ = members(first)
	}
	if !p.options.table() {
		return needsColumn(columnsError("it is JSON Lines with the fields", fields, true))
	}
	missing := withNames(fmt.Sprintf("%s: no line has the field %s; the first has", p.name, spell.Quote(p.options.Column)), fields)
	j := &jsonLines{field: p.options.Column, exact: gjson.Escape(p.options.Column)}
	p.format = j
	p.finish = func() error { // only the end can tell, since any object may lack any field
		if j.found.Load() {
			return nil
		}
		return errs.About("column", missing)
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
		case value.Type == gjson.Null, key == "", typed && trim(key) == "": // no key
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
		taken := len(c.Keys) + len(c.faults)
		if value.IsArray() {
			for _, element := range value.Array() {
				add(element, r)
			}
		} else {
			add(value, r)
		}
		if len(c.Keys)+len(c.faults) == taken {
			c.addKeyless(r)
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
