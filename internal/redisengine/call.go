package redisengine

import (
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// spelling is the part of a Spec that decides a key's digests. A rebuild can change it.
type spelling struct {
	seed           uint64
	scheme         string
	integers, wide bool
}

func (s storedSpec) spelling() spelling { return spelling{s.Seed, s.Scheme, s.IntegerKeys, s.WideHash} }

type knownSpeller struct {
	spelling
	spell.Speller
}

// speller finds a Spec's speller, and keeps the last one.
func (f *Handle) speller(s storedSpec) (spell.Speller, error) {
	if known := f.lastSpeller.Load(); known != nil && known.spelling == s.spelling() {
		return known.Speller, nil
	}
	speller, err := s.spec().Speller()
	if err == nil {
		f.lastSpeller.Store(&knownSpeller{s.spelling(), speller})
	}
	return speller, err
}

// call is one caller's keys, with their digests in the spelling that was last needed.
type call struct {
	keys     []string // nil if the caller gave only digests
	use      spell.Use
	spelling spelling
	batch    *spell.Batch
}

func (f *Handle) spell(c *call, s storedSpec) error {
	if c.batch != nil && c.spelling == s.spelling() {
		return nil
	}
	if c.keys == nil {
		return errRespelled
	}
	speller, err := f.speller(s)
	if err != nil {
		return err
	}
	c.spelling = s.spelling()
	c.batch, err = speller.Spell(c.use, c.keys)
	return err
}

// spellFor also checks an add's keys against the scheme of a running rebuild.
func (f *Handle) spellFor(c *call, v *view) error {
	if v.Build != nil && c.use == spell.ToStore {
		if err := f.spell(c, v.Build.Spec); err != nil {
			return err
		}
	}
	return f.spell(c, v.Spec)
}

// keyList is the digests of some calls' keys, end to end.
type keyList struct {
	digests []block.Digest
	ends    []int // key i's digests end at ends[i]
}

func (f *Handle) gather(calls []*call, s storedSpec) (list keyList, err error) {
	list = keyList{make([]block.Digest, 0, len(calls)), make([]int, 0, len(calls))}
	for _, c := range calls {
		if err := f.spell(c, s); err != nil {
			return list, err
		}
		for i := range c.batch.Len() {
			_, end := c.batch.Span(i)
			list.ends = append(list.ends, len(list.digests)+end)
		}
		list.digests = append(list.digests, c.batch.Digests...)
	}
	return list, nil
}
