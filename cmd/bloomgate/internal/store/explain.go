package store

import (
	"context"
	"slices"
	"strings"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/scheme"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// Explanation is how a filter comes to its answer for a key. It is also the HTTP
// API's answer, so a JSON field keeps its name and meaning.
type Explanation struct {
	Spelling string  `json:"spelling"`
	Maybe    bool    `json:"maybe"`
	Matched  *string `json:"matched"` // the first of Tried that is present
	Tried    []Try   `json:"tried"`
}

// Try is one spelling that a check looks for: the key's own, or a rule that would cover it.
type Try struct {
	Spelling string  `json:"spelling"`
	Present  bool    `json:"present"` // all of its bits are set in some stage
	Blocks   []Block `json:"blocks"`
}

// Block is a spelling's bits in one block.
type Block struct {
	Stage int               `json:"stage"`
	Shard uint64            `json:"shard"`
	Block uint64            `json:"block"`
	Bits  [block.Lanes]uint `json:"bits"` // counted from the block's start
	Set   [block.Lanes]bool `json:"set"`
}

// blockReader gives a filter's live stages, and the blocks of some digests by digest, stage and probe.
type blockReader func(ctx context.Context, digests []block.Digest) ([]stage.Stage, [][][][block.Lanes]uint64, error)

func explain(ctx context.Context, speller spell.Speller, key string, read blockReader) (Explanation, error) {
	var batch spell.Batch
	if _, err := speller.Append(&batch, spell.ToCheck, []string{key}); err != nil {
		return Explanation{}, err
	}
	own, tried, err := spellingsOf(speller, key)
	if err != nil {
		return Explanation{}, err
	}
	stages, blocks, err := read(ctx, batch.Digests)
	if err != nil {
		return Explanation{}, err
	}
	e := Explanation{Spelling: own}
	for i, digest := range batch.Digests {
		try := probe(digest, stages, blocks[i])
		try.Spelling = tried[i]
		if e.Tried = append(e.Tried, try); try.Present && !e.Maybe {
			e.Maybe, e.Matched = true, &tried[i]
		}
	}
	return e, nil
}

// probe looks for a digest in its blocks of each stage.
func probe(digest block.Digest, stages []stage.Stage, blocks [][][block.Lanes]uint64) Try {
	try := Try{Blocks: []Block{}}
	for s, st := range stages {
		shard, probes := st.Geometry.Locate(nil, digest)
		all := true
		for p, at := range probes {
			b := Block{Stage: s, Shard: shard, Block: at.Block}
			for lane, word := range blocks[s][p] {
				b.Bits[lane], b.Set[lane] = 64*uint(lane)+at.Bit(lane), word>>at.Bit(lane)&1 == 1
			}
			try.Blocks, all = append(try.Blocks, b), all && !slices.Contains(b.Set[:], false)
		}
		try.Present = try.Present || all
	}
	return try
}

// spellingsOf gives a key's own spelling, and one for each digest of a check.
func spellingsOf(speller spell.Speller, key string) (own string, tried []string, err error) {
	rule, ok := speller.Rule.(*scheme.Rule)
	if !ok {
		if speller.Integers {
			key = strings.TrimSpace(key)
		}
		return key, []string{key}, nil
	}
	spelling, err := rule.Append(nil, key)
	if err != nil {
		return "", nil, err
	}
	tried, err = scheme.Strings(rule.Tried, key)
	return string(spelling), tried, err
}
