package main

import (
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
)

// boostSubfilters are those of peers/cpp/boost.cpp that suit a rate.
var boostSubfilters = map[float64][]string{
	0.01: {
		"fast_multiblock32<5>", "fast_multiblock32<8>", "fast_multiblock64<8>",
		"multiblock<uint64_t,5>", "block<uint64_t,4>", "block<uint64_t,5>",
	},
	0.0001: {"fast_multiblock32<8>", "fast_multiblock32<16>", "fast_multiblock64<8>"},
}

var boostHashes = []string{"boost::hash", "XXH3", "wyhash"}

func (r *run) boost(name string, w workload) contender {
	var program string
	shapesOf := map[string][]string{} // by set-up, so that they share a filling
	prepare := func() (err error) {
		if program, err = r.buildBoost(); err != nil {
			return err
		}
		if err := r.boostTryout(program, w); err != nil {
			return err
		}
		note := fmt.Sprintf("%s (%v) uses", name, w)
		for _, shape := range w.shapes {
			setup, err := os.ReadFile(boostChoice(program, w, shape))
			if err != nil {
				return err
			}
			shapesOf[string(setup)] = append(shapesOf[string(setup)], shape)
			note += fmt.Sprintf("\n- for %s: `%s`", shape, setup)
		}
		r.note("%s", note)
		return nil
	}
	round := func() (figures, error) {
		all, part := figures{}, w
		for setup, shapes := range shapesOf {
			part.shapes = shapes
			got, err := r.turn(part, program, "measure", setup)
			if err != nil {
				return nil, err
			}
			maps.Copy(all, got)
		}
		return all, nil
	}
	return contender{name, prepare, round}
}

func (r *run) buildBoost() (string, error) {
	prefix := built("boost-1.91")
	if _, err := os.Stat(prefix + "/include/ankerl/unordered_dense.h"); err != nil {
		err := r.build("micromamba", "create", "--quiet", "--yes", "--override-channels", "--channel", "conda-forge",
			"--prefix", prefix, "libboost-headers=1.91", "xxhash", "unordered_dense")
		if err != nil {
			return "", err
		}
	}
	return r.compileCPP("boost", "-I", prefix+"/include")
}

// boostChoice is the file, beside the program, that remembers a tryout's winner.
func boostChoice(program string, w workload, shape string) string {
	return fmt.Sprintf("%s-%d-%v-%s.choice", program, w.keys, w.rate, shape)
}

// boostTryout finds, for each shape that has none yet, the subfilter and hash with the fastest
// batch calls, however much memory they take to reach the rate.
func (r *run) boostTryout(program string, w workload) error {
	w = w.short()
	w.shapes = slices.DeleteFunc(slices.Clone(w.shapes), func(shape string) bool {
		_, err := os.Stat(boostChoice(program, w, shape))
		return err == nil
	})
	fastest, least := map[string]string{}, map[string]float64{}
	for _, shape := range w.shapes {
		least[shape] = math.Inf(1)
	}
	for range 3 { // the best of three, so that one disturbed turn does not decide
		for _, subfilter := range boostSubfilters[w.rate] {
			for _, hash := range boostHashes {
				setup := subfilter + " " + hash
				got, err := r.turn(w, program, "tryout", setup)
				if err != nil {
					return err
				}
				for _, shape := range w.shapes {
					lookup, add := got[shape+"/"+batchLookup], got[shape+"/"+batchAdd]
					fmt.Fprintf(r.log, "tryout: %-7s %-35s lookup %.1f ns, add %.1f ns\n", shape, setup, lookup, add)
					if lookup+add < least[shape] {
						fastest[shape], least[shape] = setup, lookup+add
					}
				}
			}
		}
	}
	for shape, setup := range fastest {
		if err := os.WriteFile(boostChoice(program, w, shape), []byte(setup), 0o666); err != nil {
			return err
		}
	}
	return nil
}
