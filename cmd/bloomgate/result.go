package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/cli"
	"github.com/bloomgate/bloomgate/internal/atomicfile"
)

// resultFlags say where dedup and check put their rows.
type resultFlags struct {
	count bool
	path  string
	file  *cli.OutputFile // once it is open; nil without --output
}

func addResultFlags(cmd *cobra.Command) *resultFlags {
	r := new(resultFlags)
	cmd.Flags().BoolVarP(&r.count, "count", "c", false, "print only the number of rows, the header aside")
	cmd.Flags().StringVarP(&r.path, "output", "o", "", "write the rows to this `FILE`, which appears whole or not at all")
	return r
}

func (r *resultFlags) toFile() bool { return r.path != "" && r.path != "-" }

// open gives the writer for the rows.
func (r *resultFlags) open(ctx context.Context, s *session) (_ io.Writer, err error) {
	if r.count || !r.toFile() {
		s.summaryTo = s.cmd.ErrOrStderr()
	}
	switch {
	case r.toFile():
		if r.file, err = cli.CreateOutput(ctx, r.path, s.Say); err != nil {
			return nil, err
		}
		return r.file.File.File, nil
	case r.count:
		return io.Discard, nil
	}
	return s.out, nil
}

func (r *resultFlags) close() {
	if r.file != nil {
		r.file.Discard()
	}
}

func (r *resultFlags) printCount(s *session, rows uint64) (err error) {
	if r.count {
		_, err = fmt.Fprintln(s.out, rows)
	}
	return err
}

// usedFile is a file that a command reads or writes.
type usedFile struct {
	role, path string
	info       os.FileInfo // nil if there is none yet
}

func usedAs(role, path string) usedFile {
	info, _ := os.Stat(path)
	return usedFile{role, path, info}
}

func usedStream(role string, stream any) usedFile {
	used := usedFile{role: role}
	if file, ok := stream.(*os.File); ok {
		used.info, _ = file.Stat()
	}
	return used
}

func (a usedFile) is(b usedFile) bool {
	if a.info != nil && b.info != nil {
		return a.info.Mode().IsRegular() && os.SameFile(a.info, b.info)
	} else if a.path == "" || b.path == "" || !strings.EqualFold(filepath.Base(a.path), filepath.Base(b.path)) { // some systems ignore case
		return false
	}
	dirA, errA := os.Stat(filepath.Dir(a.path))
	dirB, errB := os.Stat(filepath.Dir(b.path))
	return a.info == nil && b.info == nil && errA == nil && errB == nil && os.SameFile(dirA, dirB)
}

// refuseOverwrites stops a command that would write over a file that it needs, or as in
// "check f keys >> keys" would read what it prints for ever.
func (s *session) refuseOverwrites(inputs []string, printsRows bool) error {
	stdout := usedStream("standard output", s.out)
	used := []usedFile{stdout, usedStream("an input", s.cmd.InOrStdin())}
	for _, path := range inputs {
		if used = append(used, usedAs("an input", path)); printsRows && used[len(used)-1].is(stdout) {
			return fmt.Errorf("%s is also the output; write to another file", path)
		}
	}
	flags := s.cmd.Flags()
	if state, _ := flags.GetString("state"); state != "" {
		used = append(used, usedAs("the state", state))
	} else if strings.Contains(s.cmd.Use, "FILTER") {
		used = append(used, usedAs("the filter", flags.Arg(0)))
	}
	for _, flag := range []string{"output", "rejects"} {
		path, _ := flags.GetString(flag)
		if !flags.Changed(flag) || flag == "output" && path == "-" {
			continue
		} else if path == "" || path == "-" {
			return fmt.Errorf("--%s needs the name of a file", flag)
		}
		written := usedAs("given to --"+flag, path)
		if _, err := os.Stat(filepath.Dir(atomicfile.Resolve(path))); errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("--%s %s: there is no folder %s", flag, path, filepath.Dir(path))
		}
		for _, other := range used {
			if written.is(other) {
				return fmt.Errorf("--%s %s is also %s; write to another file", flag, path, other.role)
			}
		}
		used = append(used, written)
	}
	return nil
}
