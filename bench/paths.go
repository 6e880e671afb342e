package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

func init() { register("paths", "what each fast path earns: the same program without it", pathsSuite) }

var pathsWanted = flag.String("paths", "", "paths: run only the fast paths whose names hold this `text`")

// fastPath is switched off by replacing old with new, in the files that match a pattern.
type fastPath struct {
	name, files, old, new string
	row                   pathRow
}

var fastPaths = []fastPath{
	{"AVX2 line scanner", "internal/keyreader/linefeeds_amd64.go", "var hasVectors = ", "var hasVectors = false && ", dedupRow},
	{"URL shortcut", "internal/scheme/url.go", "appendPlainURL(dst, key)", "dst, false", buildRow("url")},
	{"text shortcut", "internal/scheme/text.go", "appendPlainText(dst, key)", "dst, false", buildRow("text")},
	{"id shortcut", "internal/scheme/id.go", "appendPlainID(dst, key)", "dst, false", buildRow("id")},
	{"email shortcut", "internal/scheme/email.go", "appendPlainAddress(dst, key)", "dst, false", buildRow("email")},
	{"domain shortcut", "internal/scheme/*.go", "appendPlainHost(dst, name)", "dst, false", buildRow("domain")},
	{
		"phone shortcut", "internal/scheme/phone.go",
		"s.appendPlain(dst, key)", "dst, false",
		buildRow("phone"),
	},
	{
		"ip shortcut", "internal/scheme/ip_parse.go",
		"parseRange(key string) (ipRange, error) {", "parseRange(key string) (ipRange, error) { return parseAnyRange(key)",
		buildRow("ip"),
	},
	{
		"batch kernels for hashing", "internal/block/hash_amd64.go", "if !hasAVX2 ||", "if true ||",
		filterRow("fixed", 0.01, smallFilter, "uuid", batchLookup),
	},
	{"kernels for the 128-bit hash", "internal/block/hash_amd64.go", "length <= 16 && h.Wide", "h.Wide", dedupRow},
	{
		"hashing by length", "internal/block/hash_amd64.go", "&& keys.mixed(h.Wide)", "&& false",
		filterRow("fixed", 0.01, smallFilter, "url", batchLookup),
	},
	{
		"kernels for single calls", "internal/block/single.go", "if only == nil ||", "if true ||",
		filterRow("fixed", 0.01, smallFilter, "uuid", singleLookup),
	},
	{
		"a lone writer's batches", "internal/block/locks.go", "if ls[i].crowded.Load() > 0 {", "if true {",
		filterRow("fixed", 0.01, largeFilter, "uuid", batchAdd),
	},
	{
		"huge pages", "internal/block/alloc_linux.go", "unix.Madvise(memory, unix.MADV_HUGEPAGE)", "memory",
		filterRow("fixed", 0.01, largeFilter, "uuid", batchLookup),
	},
}

// pathRow is a published figure, and how to get it from a build of a program.
type pathRow struct {
	name, module, program string
	time                  string // the figure; less is better
	contender             func(r *run, name, binary string) contender
}

var dedupRow = pathRow{"dedup, seconds", ".", "./cmd/bloomgate", "seconds", func(r *run, name, binary string) contender {
	return r.dedupScript(name, r.dedupInput(dedupKeys), dedupCommand+` "$input"`, "bloomgate="+binary)
}}

func buildRow(scheme string) pathRow {
	return pathRow{"build --scheme " + scheme + ", seconds", ".", "./cmd/bloomgate", "seconds", func(r *run, name, binary string) contender {
		return r.buildTurn(name, binary, scheme)
	}}
}

// filterRow is a figure of the filter suite. The library is one that peers/golang has.
func filterRow(library string, rate float64, keys int, shape, operation string) pathRow {
	name := fmt.Sprintf("%s, %s, %s at %v%% for %d keys, ns", operation, shape, library, 100*rate, keys)
	return pathRow{name, "bench", "./peers/golang", shape + "/" + operation, func(r *run, name, binary string) contender {
		w := r.workload(keys, shape)
		w.rate = rate
		return contender{name: name, round: func() (figures, error) { return r.turn(w, binary, library) }}
	}}
}

func pathsSuite(r *run) error {
	const with, without = "bloomgate", "bloomgate without it"
	rows := [][]string{{"fast path", "row", "with", "without"}}
	var goals []goal
	for _, path := range fastPaths {
		if !strings.Contains(path.name, *pathsWanted) {
			continue
		}
		overlay, err := path.overlay(r.dir)
		if err != nil {
			return err
		}
		// The whole program keeps its name, so that it is linked only once.
		row, module := path.row, filepath.Join(testenv.Root(), path.row.module)
		whole, cut := built(filepath.Base(row.program)), filepath.Join(r.dir, "without")
		if err := r.build("go", "build", "-C", module, "-o", whole, row.program); err != nil {
			return err
		}
		if err := r.build("go", "build", "-C", module, "-overlay", overlay, "-o", cut, row.program); err != nil {
			return err
		}
		all, err := r.measure(row.contender(r, with, whole), row.contender(r, without, cut))
		if err != nil {
			return fmt.Errorf("%s: %w", path.name, err)
		}
		rows = append(rows, []string{path.name, row.name, show("%.2f", all.median(with, row.time)), show("%.2f", all.median(without, row.time))})
		goals = append(goals, atLeast(path.name+", times as fast as without", all.ratio(row.time, without, with), 1.1))
	}
	if goals == nil {
		return fmt.Errorf("no fast path has %q in its name", *pathsWanted)
	}
	r.markdown(rows)
	r.goals(goals...)
	return nil
}

// overlay writes the changed files into dir, with the file that tells go build of them.
func (p fastPath) overlay(dir string) (string, error) {
	files, err := filepath.Glob(filepath.Join(testenv.Root(), p.files))
	if err != nil {
		return "", err
	}
	replace := map[string]string{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		if strings.HasSuffix(file, "_test.go") || !bytes.Contains(text, []byte(p.old)) {
			continue
		}
		replace[file] = filepath.Join(dir, filepath.Base(file))
		if err := os.WriteFile(replace[file], bytes.ReplaceAll(text, []byte(p.old), []byte(p.new)), 0o666); err != nil {
			return "", err
		}
	}
	if len(replace) == 0 {
		return "", fmt.Errorf("%s: %s no longer holds %q", p.name, p.files, p.old)
	}
	text, err := json.Marshal(map[string]any{"Replace": replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, text, 0o666)
}
