package blocklist

import (
	"maps"
	"sync"

	"github.com/bloomgate/bloomgate/internal/scheme"
)

// exactSet matches as a filter does, without false positives. It maps each stored spelling to
// the entry that it came from.
type exactSet map[string]string

func newExactSet(rule scheme.Rule, entries []string) (exactSet, error) {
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

// appeals are the entries that were removed, and those added again inside one of them.
type appeals struct {
	mu         sync.RWMutex
	granted    exactSet
	addedAgain map[string][]string // a stored spelling, and those that a check of it tries
}

// find lets the most specific spelling decide.
func (a *appeals) find(tried []string) (entry string, ok bool) {
	a.mu.RLock()
	defer a.mu.RUnlock()
	for _, spelling := range tried {
		if entry, ok = a.granted[spelling]; ok || a.addedAgain[spelling] != nil {
			break
		}
	}
	return entry, ok
}

func (a *appeals) grant(rule scheme.Rule, entries []string) error {
	more, err := newExactSet(rule, entries)
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.granted == nil {
		a.granted, a.addedAgain = exactSet{}, map[string][]string{}
	}
	maps.Copy(a.granted, more)
	maps.DeleteFunc(a.addedAgain, func(_ string, tried []string) bool {
		_, covered := more.find(tried)
		return covered
	})
	return nil
}

func (a *appeals) end(rule scheme.Rule, added exactSet) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.granted) == 0 {
		return nil
	}
	for spelling := range added {
		delete(a.granted, spelling)
		tried, err := scheme.Strings(rule.Tried, spelling)
		if err != nil {
			return err
		}
		if _, inside := a.granted.find(tried); inside {
			a.addedAgain[spelling] = tried
		}
	}
	return nil
}
