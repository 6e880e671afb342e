package doctest

import (
	"go/doc"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

func TestCode(t *testing.T) {
	tests := testSources(t)
	eachPage(t, func(t *testing.T, p page) {
		for _, b := range p.blocks {
			switch b.language {
			case "go", "python":
				snippet := squeeze(b.text)
				if !slices.ContainsFunc(tests[b.language], func(source string) bool { return strings.Contains(source, snippet) }) {
					t.Errorf("line %d: no test that runs has this code:\n%s", b.line, b.text)
				}
			case "bash", "shell", "console", "golang":
				t.Errorf("line %d: a %s block is not tested; mark it sh or go", b.line, b.language)
			}
		}
	})
}

// squeeze drops empty lines and evens out spacing. The result starts and ends with a line feed.
func squeeze(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			out.WriteString("\n" + strings.Join(words, " "))
		}
	}
	return out.String() + "\n"
}

// testSources is the squeezed text of every test file, by language.
func testSources(t *testing.T) map[string][]string {
	sources := map[string][]string{}
	err := filepath.WalkDir(filepath.Clean(testenv.Root()), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name()[0] == '.' || entry.Name() == "testdata"):
			return fs.SkipDir
		case strings.HasSuffix(path, "_test.go"):
			sources["go"] = append(sources["go"], squeeze(withoutIdleExamples(string(must(os.ReadFile(path))))))
		case strings.HasSuffix(path, "_test.py"):
			sources["python"] = append(sources["python"], squeeze(string(must(os.ReadFile(path)))))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return sources
}

// withoutIdleExamples cuts out the examples that "go test" only compiles.
func withoutIdleExamples(source string) string {
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.ParseComments)
	if err != nil {
		return ""
	}
	for _, example := range doc.Examples(file) {
		if example.Output == "" && !example.EmptyOutput {
			source = regexp.MustCompile(`(?ms)^func Example`+example.Name+`\(\) \{.*?^\}`).ReplaceAllString(source, "")
		}
	}
	return source
}
