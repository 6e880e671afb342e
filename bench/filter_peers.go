package main

import (
	"flag"
	"fmt"
	"math"
	"os"
)

// hugePages has glibc's malloc ask for huge pages, as our own tables do.
var hugePages = []string{"GLIBC_TUNABLES=glibc.malloc.hugetlb=1"}

// peerTurn is a round that runs a program with more in its environment.
func (r *run) peerTurn(env []string, program string, args []string) func() (figures, error) {
	return func() (figures, error) {
		cmd := r.command(program, args...)
		cmd.Env = append(cmd.Environ(), env...)
		return figuresFrom(cmd)
	}
}

func (r *run) goLibrary(name, library string, w workload) contender {
	return contender{
		name:    name,
		prepare: func() error { return r.build("go", "build", "-o", built("golang"), "./peers/golang") },
		round:   r.peerTurn(nil, built("golang"), w.args(library)),
	}
}

func (r *run) fastbloom(w workload) contender {
	return contender{
		name: "fastbloom",
		prepare: func() error {
			return r.build("cargo", "build", "--quiet", "--release", "--locked", "--manifest-path", "peers/fastbloom/Cargo.toml",
				"--target-dir", built("fastbloom"), "--config", `build.rustflags=["-Ctarget-cpu=native"]`)
		},
		round: r.peerTurn(hugePages, built("fastbloom/release/fastbloom-peer"), w.args()),
	}
}

func (r *run) guavaUnderJMH(w workload) contender {
	classes := built("guava-jmh/classes") + string(os.PathListSeparator) + built("guava-jmh/dependency/*")
	return contender{
		name: "Guava",
		prepare: func() error {
			return r.build("mvn", "--quiet", "--batch-mode", "--file", "peers/guava-jmh", "compile", "dependency:copy-dependencies")
		},
		round: r.peerTurn(nil, "java", w.args("-cp", classes, "bench.GuavaTurn")),
	}
}

func (r *run) floor(w workload) contender {
	return contender{
		name:    floorName,
		prepare: func() error { return r.compileCPP("floor") },
		round:   r.peerTurn(hugePages, built("floor"), w.args()),
	}
}

func (r *run) compileCPP(name string, flags ...string) error {
	return r.build("g++", append(flags, "-std=c++17", "-O3", "-march=native", "-DNDEBUG", "-o", built(name), "peers/cpp/"+name+".cpp")...)
}

var boostSubfilter = flag.String("boost", "", "filter: Boost's `subfilter`, such as 'fast_multiblock32<8>'; by default the fastest in a tryout")

// boostSubfilters are those that peers/cpp/boost.cpp has.
var boostSubfilters = []string{
	"fast_multiblock32<5>", "fast_multiblock32<8>", "fast_multiblock64<8>",
	"multiblock<uint64_t,5>", "block<uint64_t,4>", "block<uint64_t,5>",
}

func (r *run) boost(name string, w workload, env []string) contender {
	subfilter := *boostSubfilter
	turn := func(subfilter string) (figures, error) { return r.peerTurn(env, built("boost"), w.args(subfilter))() }
	return contender{
		name: name,
		prepare: func() error {
			err := r.buildBoost()
			if err == nil && subfilter == "" {
				subfilter, err = r.boostTryout(turn)
			}
			if err == nil {
				r.note("%s (%v) uses `%s`.", name, w, subfilter)
			}
			return err
		},
		round: func() (figures, error) { return turn(subfilter) },
	}
}

func (r *run) buildBoost() error {
	prefix := built("boost-1.91")
	if _, err := os.Stat(prefix + "/include/boost/bloom.hpp"); err != nil {
		err := r.build("micromamba", "create", "--quiet", "--yes", "--override-channels", "--channel", "conda-forge",
			"--prefix", prefix, "libboost-headers=1.91")
		if err != nil {
			return err
		}
	}
	return r.compileCPP("boost", "-I", prefix+"/include")
}

// boostTryout finds the subfilter with the fastest batch calls, however much memory it takes
// to reach the rate. Which one that is depends on the processor and on the size.
func (r *run) boostTryout(turn func(subfilter string) (figures, error)) (fastest string, err error) {
	least := math.Inf(1)
	for _, subfilter := range boostSubfilters {
		got, err := turn(subfilter)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(r.log, "tryout: %-22s lookup %.1f ns, add %.1f ns, %.2f bits a key, rate %.3f%%\n",
			subfilter, got[batchLookup], got[batchAdd], got[bitsAKey], got[measuredRate])
		if cost := got[batchLookup] + got[batchAdd]; cost < least {
			fastest, least = subfilter, cost
		}
	}
	return fastest, nil
}
