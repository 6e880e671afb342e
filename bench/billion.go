package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

func init() {
	register("billion", "a billion keys: build from a pipe, save, open and check", billionSuite)
}

// billionSuite runs the real command. Its keys are the numbers from 0, so none are kept on disk.
func billionSuite(r *run) error {
	const (
		build, members, others = "bloomgate build, from a pipe", "bloomgate check, members", "bloomgate check, other keys"
		open, one              = "bloomgate info, which opens it whole", "bloomgate check, one key"
		ofSize, mibRead        = "peak over the filter's size", "MiB read"
	)
	bloomgate, err := r.bloomgate()
	if err != nil {
		return err
	}
	n, filter := r.size(1_000_000_000), filepath.Join(r.dir, "billion.bloom")
	sample := max(1, n/100)
	var mib float64 // of the filter

	// timed runs the command on count numbers, a step apart, and counts the lines that it prints.
	timed := func(first, step, count int, args ...string) (figures, error) {
		var printed lineCounter
		keys, pour := io.Pipe()
		defer keys.Close()
		go func() { pour.CloseWithError(writeNumbers(pour, first, step, count)) }()
		// check exits 1 when it prints nothing. A shell's I/O counts include its ended children's.
		counts := filepath.Join(r.dir, "io")
		cmd, peak := r.withPeak(`"$@" || [ $? = 1 ] && cat /proc/$$/io > "$0"`, append([]string{counts, bloomgate}, args...)...)
		cmd.Stdin, cmd.Stdout = keys, &printed
		start := time.Now()
		if err := execute(cmd); err != nil {
			return nil, err
		}
		got := figures{"seconds": time.Since(start).Seconds(), "lines": float64(printed)}
		file, err := os.Stat(filter)
		if err != nil {
			return nil, err
		}
		if got["peak MiB"], err = peak(); err != nil {
			return nil, err
		}
		mib = float64(file.Size()) / (1 << 20)
		if got[ofSize] = got["peak MiB"] / mib; count == 0 {
			got[mibRead], err = readMiB(counts)
		}
		return got, err
	}
	turn := func(name string, first, step, count int, args ...string) contender {
		return contender{name: name, round: func() (figures, error) { return timed(first, step, count, args...) }}
	}
	all, err := r.measure(
		turn(build, 0, 1, n, "build", filter, "--capacity", strconv.Itoa(n), "--rate", "1%"),
		turn(open, 0, 0, 0, "info", filter),
		turn(members, 0, n/sample, sample, "check", filter),
		turn(others, n, 1, sample, "check", filter),
		turn(one, 0, 0, 0, "check", filter, "--key", "0"))
	if err != nil {
		return err
	}
	for _, c := range all {
		if want, must := map[string]int{members: sample, one: 1}[c.name]; must && c.rounds["lines"][0] != float64(want) {
			return fmt.Errorf("%s found %.0f of %d keys that were added", c.name, c.rounds["lines"][0], want)
		}
	}
	r.table(fmt.Sprintf("%d keys at 1%%, in %.0f MiB", n, mib), all, column{"seconds", "%.2f", false},
		column{"peak MiB", "%.0f", false}, column{ofSize, "%.3f", false}, column{mibRead, "%.1f", false})
	rate := 100 * all.median(others, "lines") / float64(sample)
	r.note("None of %d sampled members was absent, and %.3f%% of as many other keys passed. The file was in the page cache.", sample, rate)
	r.goals(
		atMost("build, "+ofSize, all.median(build, ofSize), 1.1),
		atMost("open and check, "+ofSize, max(all.median(open, ofSize), all.median(members, ofSize)), 1.1),
		atMost("measured rate, %", rate, 1.02),
		atMost("one key, % of the file read", 100*all.median(one, mibRead)/mib, 1))
	return nil
}

func writeNumbers(w io.Writer, first, step, count int) (err error) {
	out := bufio.NewWriterSize(w, 1<<20)
	for i := 0; i < count && err == nil; i++ {
		_, err = out.Write(append(strconv.AppendInt(out.AvailableBuffer(), int64(first+i*step), 10), '\n'))
	}
	return cmp.Or(err, out.Flush())
}

// readMiB is what a process has read, from a copy of its /proc/PID/io.
func readMiB(path string) (float64, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	var bytes float64
	_, err = fmt.Sscanf(string(text), "rchar: %f", &bytes)
	return bytes / (1 << 20), err
}
