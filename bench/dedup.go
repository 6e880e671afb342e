package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

func init() { register("dedup", "bloomgate dedup against sort, awk and huniq", dedupSuite) }

const (
	dedupCommand = `"$bloomgate" dedup --rate 1e-6`
	dedupKeys    = 10_000_000
)

func dedupSuite(r *run) error {
	const (
		ours, piped, tenth = "bloomgate dedup", "bloomgate dedup, from a pipe", "bloomgate dedup, a tenth of the lines"
		sort, awk          = "sort -u", "awk"
	)
	bloomgate, err := r.bloomgate()
	if err != nil {
		return err
	}
	full, small := r.dedupInput(dedupKeys), r.dedupInput(dedupKeys/10)
	shell := func(name string, input dedupInput, script string) contender {
		return r.dedupScript(name, input, script, "bloomgate="+bloomgate, "huniq="+built("huniq/bin/huniq"))
	}
	if r.wants("huniq") {
		if err := r.build("cargo", "install", "--quiet", "--root", built("huniq"), "huniq@2.7.0"); err != nil {
			return err
		}
	}
	contenders := []contender{
		shell(ours, full, dedupCommand+` "$input"`),
		shell(piped, full, `cat "$input" | `+dedupCommand),
		shell(tenth, small, dedupCommand+` "$input"`),
		shell("huniq", full, `"$huniq" < "$input"`),
		shell(sort, full, `sort -u "$input"`),
		shell(awk, full, `awk '!s[$0]++' "$input"`),
	}
	if *earlier != "" {
		contenders = append(contenders, r.dedupScript(earlierName, full, dedupCommand+` "$input"`, "bloomgate="+*earlier))
	}
	all, err := r.measure(contenders...)
	if err != nil {
		return err
	}
	r.table(fmt.Sprintf("%d URLs, half of them repeats", 2*full.distinct), all,
		column{"seconds", "%.2f", true}, column{"peak MiB", "%.0f", false}, column{"lines lost", "%.0f", false})
	r.goals(
		atLeast("times as fast as sort -u", all.ratio("seconds", sort, ours), 25),
		atLeast("times as fast as awk", all.ratio("seconds", awk, ours), 20),
		atMost("peak MiB", all.median(ours, "peak MiB"), 150),
		atLeast("speed from a pipe, over speed from a file", all.ratio("seconds", ours, piped), 0.5),
		atMost("time for ten times the lines", all.ratio("seconds", ours, tenth), 12))
	return nil
}

// dedupScript times a line of shell whose output is thrown away. It first runs it untimed, to
// count the output.
func (r *run) dedupScript(name string, input dedupInput, script string, env ...string) contender {
	env = append(env, "input="+input.path, "LC_ALL=C", "TMPDIR="+r.dir)
	var lost int
	prepare := func() error {
		if err := input.write(); err != nil {
			return err
		}
		var printed lineCounter
		cmd := r.command("sh", "-c", script)
		cmd.Env, cmd.Stdout = append(cmd.Environ(), env...), &printed
		if err := execute(cmd); err != nil {
			return err
		}
		if lost = input.distinct - int(printed); lost < 0 || lost > 10+input.distinct/100_000 {
			return fmt.Errorf("it printed %d lines, and %d are distinct", printed, input.distinct)
		}
		return nil
	}
	round := func() (figures, error) {
		cmd, peak := r.withPeak(script)
		cmd.Env = append(cmd.Environ(), env...)
		start := time.Now()
		if err := execute(cmd); err != nil {
			return nil, err
		}
		seconds := time.Since(start).Seconds()
		mib, err := peak()
		return figures{"seconds": seconds, "peak MiB": mib, "lines lost": float64(lost)}, err
	}
	return contender{name, prepare, round}
}

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte{'\n'}))
	return len(p), nil
}

// dedupInput is a file in which each of so many URLs stands twice, in random order.
type dedupInput struct {
	path     string
	distinct int
}

func (r *run) dedupInput(distinct int) dedupInput {
	return dedupInput{filepath.Join(r.dir, fmt.Sprint("urls-", distinct)), r.size(distinct)}
}

func (in dedupInput) write() error {
	if _, err := os.Stat(in.path); err == nil {
		return nil
	}
	order := rand.New(rand.NewPCG(1, 2)).Perm(2 * in.distinct)
	return writeLines(in.path, len(order), func(i int) string { return sampleURL(order[i] / 2) })
}

// sampleURL is about 60 bytes long, and differs for every i.
func sampleURL(i int) string {
	sections := []string{"news", "products/view", "blog/2024/archive", "u", "search/results"}
	mixed := uint64(i) * 0x9e3779b97f4a7c15
	return fmt.Sprintf("https://www.site%d.example.com/%s/%d?ref=%x", mixed>>48, sections[i%len(sections)], i, mixed>>24&0xffffff)
}

func writeLines(path string, n int, line func(i int) string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(file, 1<<20)
	for i := range n {
		fmt.Fprintln(w, line(i))
	}
	// Syncing keeps the kernel from writing the file out during somebody's turn.
	return errors.Join(w.Flush(), file.Sync(), file.Close())
}
