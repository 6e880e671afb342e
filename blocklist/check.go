package blocklist

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bloomgate/bloomgate/internal/scheme"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// Verdict is the answer to a check.
type Verdict struct {
	Blocked bool
	Reason  Reason
	// Rule is the entry that decided, such as "*.example.com", or empty if none did. A filter
	// holds a range in pieces, so without Confirm it is the piece that holds the address.
	Rule string
	// FilterErr is why the filter could not answer, if the real list answered in its place.
	// After [bloomgate.ErrNotReady], a list without Options.Feed needs a reload.
	FilterErr error
}

// Reason says what a [Verdict] rests on.
type Reason string

// The reasons.
const (
	NotListed Reason = "not listed" // certainly not on the list
	Listed    Reason = "listed"     // in the filter, perhaps as a false positive
	Confirmed Reason = "confirmed"  // on the real list
	Allowed   Reason = "allowed"    // on the allowlist
	Appealed  Reason = "appealed"   // removed on appeal
	Failed    Reason = "failed"     // the check returned an error; Blocked is Options.BlockOnError
)

// Check says whether key is blocked. The allowlist comes first, then appeals, the filter and the
// real list. The verdict can be acted on even with an error, which is
// [bloomgate.ErrInvalidKey] for a key that cannot be read.
func (l *List) Check(ctx context.Context, key string) (Verdict, error) {
	verdicts, err := l.check(ctx, key)
	if err != nil {
		return l.failed(), err
	}
	return verdicts[0], nil
}

func (l *List) failed() Verdict { return Verdict{Blocked: l.opts.BlockOnError, Reason: Failed} }

// check asks the set about all keys in one call, and once more for each range or parent it finds.
func (l *List) check(ctx context.Context, keys ...string) ([]Verdict, error) {
	verdicts := make([]Verdict, len(keys))
	var (
		open    []string
		indexes []int
	)
	l.rule()
	for i, key := range keys {
		var err error
		if verdicts[i], err = l.exempt.find(key); err != nil {
			return nil, err
		} else if verdicts[i].Reason == NotListed {
			open, indexes = append(open, key), append(indexes, i)
		}
	}
	if len(open) == 0 {
		return verdicts, nil
	}
	// This is read first. The other way round, the empty set says "no", the reload ends, and that is believed.
	unfed := l.unfed.Load()
	maybe, filterErr := l.set.Has(ctx, open...)
	if filterErr != nil {
		filterErr = l.setFailed(filterErr)
	} else if unfed && slices.Contains(maybe, false) {
		filterErr = errUnfed
	}
	if filterErr != nil && l.opts.Confirm == nil {
		return nil, filterErr
	}
	for n, i := range indexes {
		switch {
		case filterErr == nil && !maybe[n]:
		case l.opts.Confirm == nil:
			verdicts[i] = Verdict{Blocked: true, Reason: Listed, Rule: l.matchOf(ctx, keys[i])}
		default:
			entry, err := l.confirm(ctx, keys[i])
			if err != nil {
				return nil, errors.Join(filterErr, err)
			}
			if entry != "" {
				verdicts[i] = Verdict{Blocked: true, Reason: Confirmed, Rule: entry}
			}
			verdicts[i].FilterErr = filterErr
		}
	}
	return verdicts, nil
}

func (l *List) confirm(ctx context.Context, key string) (entry string, err error) {
	spellings, err := l.rule().Covering(key)
	if err != nil {
		return "", spell.Invalid(key, err)
	}
	if entry, err = l.opts.Confirm(ctx, spellings); err != nil {
		return "", fmt.Errorf("asking the real list: %w", err)
	}
	return entry, nil
}

// matchOf names the widest stored spelling that matches a key which the set has. A check of a
// tried spelling also tries the wider ones after it, so the last "maybe" is itself stored.
// If the set fails or is reloaded meanwhile, the key is still blocked, under its own spelling.
func (l *List) matchOf(ctx context.Context, key string) string {
	tried, err := scheme.Strings(l.rule().Tried, key)
	if err != nil {
		return key
	}
	if wider := tried[1:]; len(wider) > 0 {
		maybe, _ := l.set.Has(ctx, wider...)
		for i := len(maybe) - 1; i >= 0; i-- {
			if maybe[i] {
				return wider[i]
			}
		}
	}
	return tried[0]
}
