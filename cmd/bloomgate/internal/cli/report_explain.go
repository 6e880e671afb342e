package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store/javaformat"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/units"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// PrintExplanation shows how a filter comes to its answer: the key's spelling, each spelling that a
// check tries with the bits that it tests, and the first to match.
func PrintExplanation(w io.Writer, key string, spec stage.Spec, e store.Explanation) error {
	return table(w, func(row func(string, ...any)) {
		row("key\t%q", key)
		row("scheme\t%s", schemeOf(bloomgate.Info{Scheme: spec.Scheme, IntegerKeys: spec.IntegerKeys}))
		row("spelling\t%q", e.Spelling)
		for _, try := range e.Tried {
			row("tried\t%q: %s", try.Spelling, either(try.Present, "present", "absent"))
			for _, b := range try.Blocks {
				var bits strings.Builder
				for lane, bit := range b.Bits {
					fmt.Fprintf(&bits, " %d=%s", bit, either(b.Set[lane], "1", "0"))
				}
				row("\tstage %d, shard %d, block %d, bits%s", b.Stage, b.Shard, b.Block, &bits)
			}
		}
		if !e.Maybe {
			row("answer\tno (certain)")
			return
		}
		row("matched\t%q", *e.Matched)
		row("answer\tmaybe (a key that was never added gets this answer at a rate of %v, until the filter is overfull)", units.Rate(spec.Rate))
	})
}

// PrintTrials shows how a key meets a Java filter under the flags given, and which flags find it.
func PrintTrials(w io.Writer, key string, given javaformat.Flags, trials []javaformat.Trial) error {
	return table(w, func(row func(string, ...any)) {
		row("key\t%q", key)
		for _, trial := range trials {
			if !trial.Flags.Same(given) {
				continue
			}
			var bits []string
			for _, bit := range trial.Bits {
				bits = append(bits, fmt.Sprintf("%d=%s", bit.Index, either(bit.Set, "1", "0")))
			}
			row("hashed\t% x", trial.Bytes)
			row("bits\t%s", strings.Join(bits, " "))
			row("answer\t%s", either(trial.Maybe, "maybe", "no (certain, if these flags are the Java side's)"))
		}
		var found int
		for _, trial := range trials {
			if trial.Maybe {
				found++
				row("found with\t%v", trial.Flags)
			}
		}
		switch {
		case found == 0:
			row("not found\twith any flags: it is no member, or Java hashes it in a way that bloomgate does not know")
		case found > 1:
			row("note\tthese hash the key alike, or match by chance; try members of other kinds to tell them apart")
		}
	})
}

// PrintTrialsJSON gives the answer under the flags given, or null if they are too few, and the flags that find the key.
func PrintTrialsJSON(w io.Writer, given javaformat.Flags, trials []javaformat.Trial) error {
	var maybe *bool
	foundWith := []string{}
	for _, trial := range trials {
		if trial.Flags.Same(given) {
			maybe = &trial.Maybe
		}
		if trial.Maybe {
			foundWith = append(foundWith, fmt.Sprint(trial.Flags))
		}
	}
	return PrintJSON(w, map[string]any{"maybe": maybe, "found_with": foundWith})
}
