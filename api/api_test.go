// Package api holds the exported API to its listing in api.txt, where a change shows in a diff.
package api

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/bloomgate/bloomgate"

var update = flag.Bool("update", false, "write the present API to api.txt")

// The compiler names the results of a function that ranges over an iterator.
var soleResult, resultName = regexp.MustCompile(`(?m)\(#rv1 ([^#\n]*)\)$`), regexp.MustCompile(`#rv\d+ `)

func TestAPI(t *testing.T) {
	var present []string
	for _, pkg := range publicPackages(t) {
		for _, name := range pkg.Scope().Names() {
			for _, line := range describe(pkg.Scope().Lookup(name)) {
				present = append(present, strings.TrimPrefix(pkg.Path(), module+"/")+": "+line+"\n")
			}
		}
	}
	listing := strings.ReplaceAll(strings.Join(present, ""), module, "bloomgate")
	listing = resultName.ReplaceAllString(soleResult.ReplaceAllString(listing, "$1"), "")
	present = slices.Sorted(strings.Lines(listing))
	if *update {
		if err := os.WriteFile("api.txt", []byte(strings.Join(present, "")), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile("api.txt")
	if err != nil {
		t.Fatal(err)
	}
	recorded := slices.Collect(strings.Lines(string(text)))
	for _, line := range recorded {
		if !slices.Contains(present, line) {
			t.Errorf("gone or changed, which can break programs: %s", strings.TrimSpace(line))
		}
	}
	for _, line := range present {
		if !slices.Contains(recorded, line) {
			t.Errorf("not recorded: %s", strings.TrimSpace(line))
		}
	}
	if t.Failed() {
		t.Log("if that is meant, run: go test ./api -update")
	}
}

func goList(t *testing.T, args ...string) []string {
	list := exec.Command("go", append([]string{"list"}, args...)...)
	list.Stderr = os.Stderr
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
}

// publicPackages reads the types that the compiler leaves in the build cache.
func publicPackages(t *testing.T) (all []*types.Package) {
	paths := goList(t, "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "../...")
	paths = slices.DeleteFunc(paths, func(path string) bool { return strings.Contains(path+"/", "/internal/") })
	for _, line := range goList(t, append([]string{"-export", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...) {
		path, export, _ := strings.Cut(line, " ")
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", func(string) (io.ReadCloser, error) { return os.Open(export) }).Import(path)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, pkg)
	}
	return all
}

// describe gives a line for an exported name, and one for each exported field and method of a type.
// An interface is one line, since a new method changes what implements it.
func describe(object types.Object) (lines []string) {
	if !object.Exported() {
		return nil
	}
	qualify := func(pkg *types.Package) string {
		if pkg == object.Pkg() {
			return ""
		}
		return pkg.Name()
	}
	line := types.ObjectString(object, qualify)
	if constant, ok := object.(*types.Const); ok {
		line += " = " + constant.Val().ExactString()
	}
	if _, ok := object.(*types.TypeName); !ok || types.IsInterface(object.Type()) {
		return []string{line}
	}
	if fields, ok := object.Type().Underlying().(*types.Struct); ok {
		line, _, _ = strings.Cut(line, "{")
		for field := range fields.Fields() {
			if field.Exported() {
				lines = append(lines, fmt.Sprintf("type %s, field %s %s", object.Name(), field.Name(), types.TypeString(field.Type(), qualify)))
			}
		}
	}
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, fmt.Sprintf("type %s, %s", object.Name(), types.ObjectString(method.Obj(), qualify)))
		}
	}
	return append(lines, line)
}
