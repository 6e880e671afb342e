package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Position is a line of the file.
type Position struct {
	file string
	line int
}

func (p Position) String() string { return fmt.Sprintf("%s:%d", p.file, max(p.line, 1)) }

// entry is a key of the file and its value.
type entry struct {
	Position
	name  string
	value *yaml.Node
}

func (e entry) errorf(format string, args ...any) error {
	if e.name == "" {
		return fmt.Errorf("%s: %w", e.Position, fmt.Errorf(format, args...))
	}
	return fmt.Errorf("%s: %s: %w", e.Position, withoutSecrets(e.name), fmt.Errorf(format, args...))
}

func parse(path string, text []byte) (entry, error) {
	var document yaml.Node
	top := entry{Position: Position{path, 1}}
	if err := yaml.Load(text, &document); err != nil {
		if top.line, err = located(err); top.line > 0 {
			err = withHint(err, strings.Split(string(text), "\n"), top.line)
		}
		return top, top.errorf("%w", err)
	}
	if top.value = &document; document.Kind == yaml.DocumentNode {
		top.value = document.Content[0]
	}
	return top, nil
}

// hints name what is hard to see in a line that is not YAML. The line itself may hold a password.
var hints = [][2]string{
	{"\t", "indent with spaces, not tabs"},
	{"\u00a0", "there is a no-break space; type a plain one"},
	{"：", "there is a full-width colon; type a plain one"},
	{"```", "take out the Markdown fence"},
	{"${", "between [ and ], put a URL with ${NAME} in quotes"},
}

func withHint(err error, lines []string, line int) error {
	for _, near := range slices.Backward(lines[min(max(line-2, 0), len(lines)):min(line, len(lines))]) { // a fault may show a line late
		for _, hint := range hints {
			if strings.Contains(near, hint[0]) {
				return fmt.Errorf("%w; %s", err, hint[1])
			}
		}
	}
	return err
}

// located takes the line out of the library's error.
func located(err error) (line int, _ error) {
	failed, ok := errors.AsType[*yaml.LoadError](err)
	switch {
	case !ok:
		return 0, err
	case failed.ContextMsg != "" && failed.ContextMark.Line != failed.Mark.Line:
		return failed.Mark.Line, fmt.Errorf("%s, %s from line %d", failed.Message, failed.ContextMsg, failed.ContextMark.Line)
	}
	return failed.Mark.Line, errors.New(failed.Message)
}

func resolved(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

// entries gives the keys of a mapping, with those that it merges in, in the file's order.
func (e entry) entries() ([]entry, error) {
	if e.value.Kind != yaml.MappingNode {
		return nil, e.errorf("this takes lines of NAME: VALUE, indented under it")
	}
	var values map[string]yaml.Node
	if err := e.value.Load(&values); err != nil {
		line, err := located(err)
		e.line = cmp.Or(line, e.line)
		return nil, e.errorf("%w", err)
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(e.value.Content, 2) {
		if pair[0].ShortTag() == "!!null" { // which the library passes over
			return nil, entry{Position: Position{e.file, pair[0].Line}}.errorf("put this name in quotes")
		}
		lines[pair[0].Value] = pair[0].Line
	}
	var entries []entry
	for name, value := range values {
		entries = append(entries, entry{Position{e.file, cmp.Or(lines[name], value.Line)}, name, resolved(&value)})
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(a.line-b.line, strings.Compare(a.name, b.name)) })
	return entries, nil
}

// items gives the values of a list. A single value stands for a list of one.
func (e entry) items() ([]entry, error) {
	items := []entry{e}
	if e.value.Kind == yaml.SequenceNode {
		items = nil
		for _, node := range e.value.Content {
			items = append(items, entry{Position{e.file, node.Line}, e.name, resolved(node)})
		}
	}
	for _, item := range items {
		if item.value.Kind != yaml.ScalarNode {
			return nil, item.errorf("this takes text; put it in quotes if it has a colon and a space, or starts with { or [")
		} else if item.value.ShortTag() == "!!null" || strings.TrimSpace(item.value.Value) == "" {
			return nil, item.errorf("its value is missing")
		}
	}
	if len(items) == 0 {
		return nil, e.errorf("the list is empty")
	}
	return items, nil
}
