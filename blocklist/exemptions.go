package blocklist

import (
	"maps"
	"slices"
	"sync"

	"github.com/bloomgate/bloomgate/internal/scheme"
)

// exemptions are the allowlist and the appeals, spelled as the set spells its entries.
type exemptions struct {
	mu   sync.RWMutex
	rule *scheme.Rule

	allow      []string // as they were given
	allowed    exactSet
	granted    exactSet            // the entries that were removed
	addedAgain map[string][]string // inside one of those: a stored spelling, and those that a check of it tries
}

// follow returns the rule of the set's scheme, and spells everything anew if that has changed.
// Otherwise an allowed page of url/1 would go on allowing all the routes that url/2 tells apart.
func (e *exemptions) follow(name string) *scheme.Rule {
	e.mu.RLock()
	rule := e.rule
	e.mu.RUnlock()
	if rule.Name() == name {
		return rule
	}
	next, err := scheme.Find(name)
	if err != nil { // a newer release has rebuilt the set, whose own calls say so
		return rule
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	var granted []string
	for spelling, entry := range e.granted {
		if pieces, _ := scheme.Strings(e.rule.Stored, entry); len(pieces) > 1 { // some may have been added again
			entry = spelling
		}
		granted = append(granted, entry)
	}
	addedAgain := slices.Collect(maps.Keys(e.addedAgain))
	e.rule, e.allowed, e.granted, e.addedAgain = next, readable(next, e.allow), readable(next, granted), map[string][]string{}
	e.endAppeals(readable(next, addedAgain))
	return next
}

// readable leaves out the entries that rule cannot read, as it refuses a check of them too.
func readable(rule *scheme.Rule, entries []string) exactSet {
	set := exactSet{}
	for _, entry := range entries {
		one, _ := newExactSet(rule, []string{entry})
		maps.Copy(set, one)
	}
	return set
}

// find gives NotListed for a key that nothing exempts. Of appeals, the most specific spelling decides.
func (e *exemptions) find(key string) (Verdict, error) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	tried, err := scheme.Strings(e.rule.Tried, key)
	if err != nil {
		return Verdict{}, err
	}
	if entry, ok := e.allowed.find(tried); ok {
		return Verdict{Reason: Allowed, Rule: entry}, nil
	}
	for _, spelling := range tried {
		if entry, ok := e.granted[spelling]; ok {
			return Verdict{Reason: Appealed, Rule: entry}, nil
		} else if e.addedAgain[spelling] != nil {
			break
		}
	}
	return Verdict{Reason: NotListed}, nil
}

func (e *exemptions) setAllow(rule *scheme.Rule, entries []string) error {
	allowed, err := newExactSet(rule, entries) // a long list holds up no check
	if err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.allow, e.allowed = slices.Clone(entries), allowed; rule.Name() != e.rule.Name() {
		e.allowed = readable(e.rule, entries)
	}
	return nil
}

func (e *exemptions) grant(entries []string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	more, err := newExactSet(e.rule, entries)
	if err != nil {
		return err
	}
	maps.Copy(e.granted, more)
	maps.DeleteFunc(e.addedAgain, func(_ string, tried []string) bool {
		_, covered := more.find(tried)
		return covered
	})
	return nil
}

// added ends the appeals for entries.
func (e *exemptions) added(entries []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.granted) > 0 {
		e.endAppeals(readable(e.rule, entries))
	}
}

func (e *exemptions) endAppeals(added exactSet) {
	for spelling := range added {
		delete(e.granted, spelling)
		tried, _ := scheme.Strings(e.rule.Tried, spelling) // a rule reads its own spellings
		if _, inside := e.granted.find(tried); inside {
			e.addedAgain[spelling] = tried
		}
	}
}
