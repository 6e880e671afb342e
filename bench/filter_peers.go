package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/klauspost/cpuid/v2"
)

// hugePages has glibc's malloc ask for huge pages, as our own tables do.
const hugePages = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1"

// turn runs a program by the method in filter.go: once for integers, and once for all other shapes.
func (r *run) turn(w workload, program string, args ...string) (figures, error) {
	sample := w.sample / batchKeys
	batches := min(sample, w.keys/16/batchKeys) // so that four shapes fill the middle half
	files := map[bool][]string{}
	for _, shape := range w.shapes {
		file, err := r.keyFile(shape, w.stock)
		if err != nil {
			return nil, err
		}
		files[shape == integers] = append(files[shape == integers], file)
	}
	all := figures{}
	for _, group := range files {
		method := []string{fmt.Sprint(w.rate), fmt.Sprint(w.keys), fmt.Sprint(sample / batches), fmt.Sprint(batches)}
		cmd := r.command(program, slices.Concat(args, method, group)...)
		cmd.Env = append(cmd.Environ(), hugePages)
		got, err := figuresFrom(cmd)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, got)
	}
	return all, nil
}

// orLoop gives a peer, for a batch, the time of its single calls where that is less.
func orLoop(c contender) contender {
	round := c.round
	c.round = func() (figures, error) {
		got, err := round()
		for name, ns := range got {
			got[name] = min(ns, got[strings.Replace(name, "/batch ", "/single ", 1)])
		}
		return got, err
	}
	return c
}

func (r *run) goLibrary(name, library string, w workload) contender {
	return contender{
		name:    name,
		prepare: func() error { return r.build("go", "build", "-o", built("golang"), "./peers/golang") },
		round:   func() (figures, error) { return r.turn(w, built("golang"), library) },
	}
}

func (r *run) fastbloom(w workload) contender {
	return contender{
		name: "fastbloom",
		prepare: func() error {
			return r.build("cargo", "build", "--quiet", "--release", "--locked", "--manifest-path", "peers/fastbloom/Cargo.toml",
				"--target-dir", built("fastbloom"), "--config", `build.rustflags=["-Ctarget-cpu=native"]`)
		},
		round: func() (figures, error) { return r.turn(w, built("fastbloom/release/fastbloom-peer")) },
	}
}

func (r *run) guavaUnderJMH(w workload) contender {
	classes := built("guava-jmh/classes") + string(os.PathListSeparator) + built("guava-jmh/dependency/*")
	return contender{
		name: "Guava",
		prepare: func() error {
			return r.build("mvn", "--quiet", "--batch-mode", "--file", "peers/guava-jmh", "compile", "dependency:copy-dependencies")
		},
		round: func() (figures, error) { return r.turn(w, "java", "-cp", classes, "bench.GuavaTurn") },
	}
}

func (r *run) floor(w workload) contender {
	var program string
	return contender{
		name: floorName,
		prepare: func() (err error) {
			program, err = r.compileCPP("floor")
			return err
		},
		round: func() (figures, error) {
			return figuresFrom(r.command("env", hugePages, program, fmt.Sprint(w.keys), fmt.Sprint(w.sample)))
		},
	}
}

// compileCPP gives the path of a program, in a folder of its own for this source and processor.
func (r *run) compileCPP(name string, flags ...string) (string, error) {
	file := source("peers/cpp/" + name + ".cpp")
	text, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(fmt.Append(text, cpuid.CPU.BrandName, cpuid.CPU.FeatureSet()))
	folder := built(fmt.Sprintf("%s-%x", name, sum[:4]))
	program := folder + "/" + name
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	return program, errors.Join(os.MkdirAll(folder, 0o777),
		r.build("g++", append(flags, "-std=c++17", "-O3", "-march=native", "-DNDEBUG", "-o", program, file)...))
}
