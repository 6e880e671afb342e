package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

var earlier = flag.String("earlier", "", "build, dedup and server: also run the bloomgate in this `file`, to see what a change did")

const earlierName = "bloomgate, the earlier build"

// source is the path of a file in bench/.
func source(path string) string { return filepath.Join(testenv.Root(), "bench", path) }

// built is the path of a file in the folder that keeps what was built from run to run.
func built(path string) string { return filepath.Join(source(".build"), path) }

// command runs in bench/, and is killed if the run is interrupted.
func (r *run) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.ctx, program, args...)
	cmd.Dir = source(".")
	return cmd
}

// execute runs a command to its end. The error quotes what it wrote to standard error.
func execute(cmd *exec.Cmd) error {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, stderr.Bytes())
	}
	return nil
}

// withPeak is a command that runs a line of shell. Once it has ended, peakMiB gives its most memory.
func (r *run) withPeak(script string, args ...string) (cmd *exec.Cmd, peakMiB func() (float64, error)) {
	// The peak that Linux reports for a child of our own is never below our own peak.
	report := filepath.Join(r.dir, "peak")
	cmd = r.command("time", append([]string{"--format=%M", "--output=" + report, "sh", "-c", script}, args...)...)
	return cmd, func() (float64, error) {
		text, err := os.ReadFile(report)
		if err != nil {
			return 0, err
		}
		kib, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
		return kib / 1024, err
	}
}

// figuresFrom runs a program that prints its figures as a JSON object.
func figuresFrom(cmd *exec.Cmd) (figures, error) {
	var stdout bytes.Buffer
	cmd.Stdout = &stdout
	if err := execute(cmd); err != nil {
		return nil, err
	}
	var got figures
	if err := json.Unmarshal(stdout.Bytes(), &got); err != nil {
		return nil, fmt.Errorf("%s printed %q: %w", cmd, stdout.Bytes(), err)
	}
	return got, nil
}

// build runs a compiler or an installer.
func (r *run) build(program string, args ...string) error {
	if err := os.MkdirAll(built("."), 0o777); err != nil {
		return err
	}
	cmd := r.command(program, args...)
	cmd.Stdout = r.log
	return execute(cmd)
}

// bloomgate builds the command line from the working tree, and returns its path.
func (r *run) bloomgate() (string, error) {
	path := built("bloomgate")
	return path, r.build("go", "build", "-C", testenv.Root(), "-o", path, "./cmd/bloomgate")
}
