package guard

import (
	"errors"
	"slices"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/upkeep"
)

// spelling gives every way of writing a key the same slot in the cache. Otherwise "042" is cached
// as not found, a write of "42" clears only "42", and "042" is refused.
type spelling struct {
	set      bloomgate.Set
	opened   string                   // the Set's scheme at first
	versions map[string]spell.Speller // of that scheme
}

func newSpelling(set bloomgate.Set, traits bloomgate.Traits) (spelling, error) {
	rule, err := spell.Find(traits.Scheme)
	s := spelling{set, traits.Scheme, map[string]spell.Speller{traits.Scheme: {Rule: rule, Integers: traits.IntegerKeys}}}
	for version := 1; rule != nil; version++ {
		name := spell.AtVersion(traits.Scheme, version)
		if other, err := spell.Find(name); err == nil {
			s.versions[name] = spell.Speller{Rule: other}
		} else if version >= spell.Version(traits.Scheme) { // an earlier one may just lack an option
			break
		}
	}
	return s, err
}

// speller is that of the version which the Set has now.
func (s spelling) speller() spell.Speller {
	if len(s.versions) > 1 {
		if speller, ok := s.versions[upkeep.SchemeOf(s.set, s.opened)]; ok {
			return speller
		}
	}
	return s.versions[s.opened]
}

// slotsOf gives the slots that a write of keys must clear: those of every version. Otherwise a
// process that goes by the other one, before or after an upgrade, keeps its "not found".
func (s spelling) slotsOf(keys []string) (slots []string, err error) {
	if len(keys) == 0 {
		return nil, errors.New("no keys were given: name the key of every row that changes")
	}
	speller := s.speller()
	for _, key := range keys {
		slot, err := speller.Canonical(key)
		if err != nil {
			return nil, err
		}
		own := len(slots)
		if slots = append(slots, slot); len(s.versions) == 1 {
			continue
		}
		for _, version := range s.versions {
			if slot, err := version.Canonical(key); err == nil && !slices.Contains(slots[own:], slot) {
				slots = append(slots, slot)
			}
		}
	}
	return slots, nil
}

// usual is normalize.Key. It differs from the slot where a scheme stores keys in pieces.
func (s spelling) usual(key string) (string, error) {
	speller := s.speller()
	rule, ok := speller.Rule.(interface {
		Append(dst []byte, key string) ([]byte, error)
	})
	if !ok {
		return speller.Canonical(key)
	}
	usual, err := rule.Append(nil, key)
	if err != nil {
		return "", spell.Invalid(key, err)
	}
	return string(usual), nil
}
