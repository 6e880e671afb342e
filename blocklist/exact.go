package blocklist

import "github.com/bloomgate/bloomgate/internal/scheme"

// exactSet matches as a filter does, without false positives. It maps each stored spelling to
// the entry that it came from.
type exactSet map[string]string

func newExactSet(rule *scheme.Rule, entries []string) (exactSet, error) {
	set := exactSet{}
	for _, entry := range entries {
		stored, err := scheme.Strings(rule.Stored, entry)
		if err != nil {
			return nil, err
		}
		for _, spelling := range stored {
			set[spelling] = entry
		}
	}
	return set, nil
}

// find returns the most specific entry that holds one of the spellings.
func (s exactSet) find(tried []string) (entry string, ok bool) {
	for _, spelling := range tried {
		if entry, ok = s[spelling]; ok {
			break
		}
	}
	return entry, ok
}
