package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestMain lets the tests run this binary as the program.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_SPAM") != "" {
		main()
		return
	}
	m.Run()
}

func run(t *testing.T, args ...string) (output string, err error) {
	t.Helper()
	command := exec.CommandContext(t.Context(), os.Args[0], args...)
	command.Env = append(os.Environ(), "RUN_AS_SPAM=1", "GORACE=atexit_sleep_ms=0")
	text, err := command.CombinedOutput()
	return string(text), err
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// numbers gives the digit that starts the name of each sample in dir.
func numbers(dir string) (digits string) {
	paths, _ := filepath.Glob(filepath.Join(dir, "*.eml"))
	for _, path := range paths {
		digits += filepath.Base(path)[:1]
	}
	return digits
}

func TestReadmeShowsTheOutput(t *testing.T) {
	output, err := run(t, "--spam", "samples/spam", "--good", "samples/good", "samples/inbox")
	check(t, err)
	readme, err := os.ReadFile("README.md")
	check(t, err)
	if !strings.Contains(string(readme), "inbox\n"+output+"```") {
		t.Errorf("the output is\n%s", output)
	}
}

func TestSortsAMaildir(t *testing.T) {
	for name, c := range map[string]struct {
		flags      []string
		junk, kept string
	}{
		"from spam alone":        {nil, "12346", "5"},
		"with good mail":         {[]string{"--good", "samples/good", "--me", "me@home.example"}, "1234", "56"},
		"with an allowed domain": {[]string{"--allow", "shop.example"}, "1234", "56"},
	} {
		t.Run(name, func(t *testing.T) {
			mailbox := t.TempDir()
			inbox, junk := filepath.Join(mailbox, "new"), filepath.Join(mailbox, ".Junk")
			check(t, os.CopyFS(inbox, os.DirFS("samples/inbox")))
			check(t, os.WriteFile(filepath.Join(mailbox, "uidlist"), []byte("3 V1 N7\n"), 0o600))
			first := filepath.Join(inbox, "1-same-domain.eml")
			text, err := os.ReadFile(first)
			check(t, err)
			check(t, os.WriteFile(first, []byte("\ufeff"+strings.ReplaceAll(string(text), "\n", "\r\n")), 0o600))

			output, err := run(t, slices.Concat([]string{"--spam", "samples/spam", "--junk", junk}, c.flags, []string{mailbox})...)
			if moved := numbers(filepath.Join(junk, "new")); err != nil || moved != c.junk || numbers(inbox) != c.kept {
				t.Errorf("moved %q and kept %q: %v\n%s", moved, numbers(inbox), err, output)
			}
		})
	}
}

func TestReplacesNoMessage(t *testing.T) {
	inbox, junk := t.TempDir(), t.TempDir()
	check(t, os.CopyFS(inbox, os.DirFS("samples/inbox")))
	check(t, os.WriteFile(filepath.Join(junk, "2-same-subject.eml"), []byte("older"), 0o600))
	output, err := run(t, "--spam", "samples/spam", "--junk", junk, inbox)
	older, _ := os.ReadFile(filepath.Join(junk, "2-same-subject.eml"))
	if err == nil || string(older) != "older" || numbers(inbox) != "25" {
		t.Errorf("kept %q: %v\n%s", numbers(inbox), err, output)
	}
}

func TestRefusals(t *testing.T) {
	for says, args := range map[string][]string{
		"usage":          {"samples/inbox"},
		"no messages":    {"--spam", t.TempDir(), "samples/inbox"},
		"give a Maildir": {"--spam", "samples/spam", "README.md"},
		"own addresses":  {"--spam", "samples/spam", "--me", "me", "samples/inbox"},
	} {
		if output, err := run(t, args...); err == nil || !strings.Contains(output, says) {
			t.Errorf("%q: %v\n%s", args, err, output)
		}
	}
}
