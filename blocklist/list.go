// Package blocklist decides whether a phone number, IP address, sender or domain is blocked, and
// by which rule, on any [bloomgate.Set]. A [List] adds what a bare filter lacks: an allowlist,
// confirmation against the real list, appeals and a guarded reload. [Spam] matches mail and SMS
// against features learnt from samples.
//
// Keys are spelled by the set's scheme; see package normalize.
package blocklist

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/scheme"
	"github.com/bloomgate/bloomgate/internal/setinfo"
	"github.com/bloomgate/bloomgate/normalize"
)

// Options adjust a [List]. Every zero value works.
type Options struct {
	// Allow holds entries that are never blocked, written as the list's own are: a range or a
	// domain rule allows all that it covers. They are kept exactly, in this process.
	Allow []string
	// Confirm asks the real list, so that a false positive blocks nobody. It is given the
	// spelling of a key, followed by those of the prefixes or parents that would cover it, and
	// returns an entry that the real list holds, or "" if none. It is called when the filter says
	// "maybe" or cannot answer, from as many goroutines as call Check.
	Confirm func(ctx context.Context, spellings []string) (entry string, err error)
	// BlockOnError blocks a key whose check fails. By default it is let through.
	BlockOnError bool
	// MaxShrink is the largest share of the list that a reload may drop. Zero means 0.5, and 1
	// accepts any feed, even an empty one.
	MaxShrink float64
}

// List is a blocklist. It is safe for concurrent use. Make one with [New].
type List struct {
	set  bloomgate.Set
	rule scheme.Rule
	opts Options

	allowed atomic.Pointer[exactSet]
	appeals appeals

	reloading sync.Mutex
	reports   reports
	lastSeen  bloomgate.Info // what a reload goes by when the set has been lost
}

// New makes a list whose entries are in set. A set in Redis need not be ready: [List.Reload] fills it.
func New(ctx context.Context, set bloomgate.Set, opts Options) (*List, error) {
	if set == nil {
		return nil, errors.New("a list needs a Set")
	}
	if !(opts.MaxShrink >= 0 && opts.MaxShrink <= 1) {
		return nil, fmt.Errorf("MaxShrink %v is out of range: give a share from 0 to 1, such as 0.2 for 20%%", opts.MaxShrink)
	}
	info, err := setinfo.Describe(ctx, set)
	if err != nil {
		return nil, err
	}
	name := info.Scheme
	if info.IntegerKeys { // the set reads 42 and 042 alike, so the allowlist must too
		name = normalize.ID
	}
	rule, err := scheme.Find(name)
	if err != nil {
		return nil, err
	}
	l := &List{set: set, rule: rule, opts: opts, lastSeen: info}
	if err := l.SetAllow(opts.Allow); err != nil {
		return nil, err
	}
	return l, nil
}

// SetAllow replaces the allowlist atomically. It changes nothing if an entry cannot be read.
func (l *List) SetAllow(entries []string) error {
	allowed, err := newExactSet(l.rule, entries)
	if err != nil {
		return fmt.Errorf("allowlist: %w", err)
	}
	l.allowed.Store(&allowed)
	return nil
}

// Add blocks newly reported entries, and ends an appeal for them. A reload keeps only its feed
// and what is added while it runs, so first store the entries where the feed will find them.
func (l *List) Add(ctx context.Context, entries ...string) error {
	added, err := newExactSet(l.rule, entries)
	if err != nil {
		return err
	}
	l.reports.note(entries)
	if _, err := l.set.Add(ctx, entries...); err != nil {
		return withRemedy(err)
	}
	return l.appeals.end(l.rule, added)
}

// Remove grants an appeal: all that the entries cover is let through, even inside a listed range
// and after a reload, until it is added again.
//
// Appeals are kept exactly, in this process, and the set is not changed even if it counts: many
// who appeal are false positives, and removing one of those would erase real entries. With
// [Options.Confirm], delete the entry from the real list instead, which every process sees.
func (l *List) Remove(entries ...string) error { return l.appeals.grant(l.rule, entries) }
