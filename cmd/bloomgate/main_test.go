package main

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestMain puts this binary on PATH as bloomgate, for scripts and for exec.Command.
func TestMain(m *testing.M) {
	// The race detector otherwise sleeps for a second whenever one of those exits.
	if err := os.Setenv("GORACE", strings.TrimSpace(os.Getenv("GORACE")+" atexit_sleep_ms=0")); err != nil {
		panic(err)
	}
	testscript.Main(m, map[string]func(){"bloomgate": main})
}

// runScripts runs a folder of scripts, with some variables and the commands below.
func runScripts(t *testing.T, dir string, vars map[string]string) {
	t.Helper()
	testscript.RunT(quiet{t}, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", os.Getenv("GORACE"))
			for name, value := range vars {
				env.Setenv(name, value)
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": scriptExits, "numbers": scriptNumbers, "lines": scriptLines, "unescape": scriptUnescape,
		},
	})
}

// quiet logs only the part of a script that fails. Under -v or -json, testscript would otherwise
// log every line that every command prints, which takes longer than the commands do.
type quiet struct{ *testing.T }

func (quiet) Verbose() bool { return false }

func (q quiet) Run(name string, f func(testscript.T)) {
	q.T.Run(name, func(t *testing.T) { f(quiet{t}) })
}

// exits STATUS PROGRAM ARG... runs a program that must end with that status.
func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); fmt.Sprint(err) != "exit status "+args[0] {
		ts.Fatalf("ended with %v, want exit status %s", err, args[0])
	}
}

// numbers FILE FIRST LAST writes the numbers of a range, one a line.
func scriptNumbers(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), numbers(scriptInt(ts, args[1]), scriptInt(ts, args[2])), 0o666))
}

// lines FILE LEAST MOST bounds the number of lines in a file, or in stdout.
func scriptLines(ts *testscript.TestScript, _ bool, args []string) {
	if n := strings.Count(ts.ReadFile(args[0]), "\n"); n < scriptInt(ts, args[1]) || n > scriptInt(ts, args[2]) {
		ts.Fatalf("%s has %d lines, want %s to %s", args[0], n, args[1], args[2])
	}
}

// unescape FILE TEXT writes text that is given with Go's escapes.
func scriptUnescape(ts *testscript.TestScript, _ bool, args []string) {
	text, err := strconv.Unquote(`"` + args[1] + `"`)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o666))
}

func scriptInt(ts *testscript.TestScript, text string) int {
	n, err := strconv.Atoi(text)
	ts.Check(err)
	return n
}

func numbers(first, last int) []byte {
	var text bytes.Buffer
	for n := first; n <= last; n++ {
		text.WriteString(strconv.Itoa(n) + "\n")
	}
	return text.Bytes()
}
