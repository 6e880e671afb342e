package server

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

var update = flag.Bool("update", false, "add what is new to testdata/promised.txt")

// promises is a set of lines, each of which names something that a client may rely on.
type promises map[string]bool

func (p promises) add(words ...any) { p[strings.TrimSpace(fmt.Sprintln(words...))] = true }

// fields adds a schema. One that has a name is listed under that, once.
func (p promises) fields(path string, ref *openapi3.SchemaRef) {
	if ref == nil {
		return
	}
	if name, named := strings.CutPrefix(ref.Ref, "#/components/schemas/"); named {
		p.add(path, "is", name)
		path = "schema " + name
	}
	schema := ref.Value
	for _, kind := range schema.Type.Slice() {
		p.add(path, "is", kind)
	}
	for _, value := range schema.Enum {
		p.add(path, "may be", value)
	}
	for _, name := range schema.Required {
		p.add(path+"."+name, "is required")
	}
	for name, property := range schema.Properties {
		p.fields(path+"."+name, property)
	}
	for _, part := range slices.Concat(schema.AllOf, schema.OneOf) {
		p.fields(path, part)
	}
	p.fields(path+"[]", schema.Items)
}

func (p promises) operation(route string, operation *openapi3.Operation) {
	p.add(route, "is", operation.OperationID)
	for _, parameter := range operation.Parameters {
		p.fields(route+" ?"+parameter.Value.Name, parameter.Value.Schema)
	}
	if body := operation.RequestBody; body != nil {
		for _, content := range body.Value.Content {
			p.fields(route+" body", content.Schema)
		}
	}
	for status, response := range operation.Responses.Map() {
		p.add(route, status)
		for header := range response.Value.Headers {
			p.add(route, status, "has", header)
		}
		for _, content := range response.Value.Content {
			p.fields(route+" "+status, content.Schema)
		}
	}
}

// The routes, fields, commands and metrics in testdata/promised.txt are for good: lines are only added.
func TestPromises(t *testing.T) {
	t.Parallel()
	const list = "testdata/promised.txt"
	offered := promises{}
	for path, item := range description.Paths.Map() {
		for method, operation := range item.Operations() {
			offered.operation(method+" "+path, operation)
		}
	}
	// The metrics name every route and command that the server has, whether or not it is described.
	c := declare(t, "listed: {files: a.txt, every: 1h}", fmt.Sprintf("followed: {follow: {databases: 'postgres://127.0.0.1:%d/down', table: t, column: c}}", testenv.FreePort(t)))
	s := start(t, c.beside("a.txt", "a\n").use)
	s.await("listed", scanned)
	s.await("followed", failing)
	s.expect("POST /v1/filters", `{"name": "f"}`, 201)
	s.expect("POST /v1/filters/f/check", `{"keys": ["a"]}`, 200) // some metrics come only with traffic
	metrics := s.expect("GET /metrics", "", 200)
	for _, match := range regexp.MustCompile(`operation="(\S+)",protocol="(\w+)"`).FindAllStringSubmatch(metrics, -1) {
		offered.add(match[2], match[1])
	}
	for _, match := range regexp.MustCompile(`# TYPE (bloomgate_\w+) (\w+)`).FindAllStringSubmatch(metrics, -1) {
		offered.add("metric", match[1], "is", match[2])
	}

	listed := slices.Collect(strings.Lines(string(must(os.ReadFile(list)))))
	for _, line := range listed {
		if line = strings.TrimSpace(line); !offered[line] {
			t.Errorf("this was promised, and is gone: %s", line)
		}
		delete(offered, line)
	}
	for line := range offered {
		if listed = append(listed, line+"\n"); !*update {
			t.Errorf("this is new; run with -update to promise it: %s", line)
		}
	}
	if *update {
		slices.Sort(listed)
		must(0, os.WriteFile(list, []byte(strings.Join(listed, "")), 0o600))
	}
}
