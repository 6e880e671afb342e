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
	fields []jsonField
}

type jsonField struct {
	name  string
	exact string      // name as a path that has no special characters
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
	columns := p.options.columns()
	j, fields := &jsonLines{fields: make([]jsonField, len(columns))}, CloneKeys(fields)
	for i, name := range columns {
		j.fields[i] = jsonField{name: name, exact: gjson.Escape(name)}
	}
	p.format = j
	p.finish = func() error { // only the end can tell, since any object may lack any field
		for i, name := range columns {
			if !j.fields[i].found.Load() {
				return errs.About("column", withNames(fmt.Sprintf("%s: no line has the field %s; the first has", p.name, spell.Quote(name)), fields))
			}
		}
		return nil
	}
	return nil
}

func (j *jsonLines) split(c *Chunk) {
	options, garbled := &c.part.options, c.garbled()
	typed, whole := options.typed(), true
	var values []string
	take := func(value gjson.Result, r row) {
		key := value.Raw // a number keeps every digit
		if value.Type == gjson.String {
			key = value.Str
		}
		switch {
		case value.Type == gjson.JSON:
			c.refuse(key, r, errNested)
			key, whole = "", false
		case value.Type == gjson.Null, typed && trim(key) == "":
			key = ""
		case garbled && !c.legible(key, r):
			key, whole = "", false
		}
		values = append(values, key)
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
		values, whole = values[:0], true
		for i := range j.fields {
			field := &j.fields[i]
			value := field.lookUp(line)
			if value.Exists() && !field.found.Load() {
				field.found.Store(true)
			}
			if !value.IsArray() || options.Combine || options.Range {
				take(value, r)
				continue
			}
			for _, element := range value.Array() {
				take(element, r)
			}
		}
		c.addValues(values, whole, r)
	}
}

// lookUp tries the field as a name, as a name in another case, and as names joined by dots.
func (f *jsonField) lookUp(object string) gjson.Result {
	if value := gjson.Get(object, f.exact); value.Exists() {
		return value
	}
	if value := member(object, f.name); value.Exists() || !strings.Contains(f.name, ".") {
		return value
	}
	value := gjson.Parse(object)
	for name := range strings.SplitSeq(f.name, ".") {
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
