package blocklist

import (
	"context"
	"fmt"
	"strings"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/scheme"
	"github.com/bloomgate/bloomgate/normalize"
)

// SpamOptions adjust a [Spam]. Every zero value works.
type SpamOptions struct {
	// Own holds the addresses and domains whose mail is being sorted. They are never learnt as
	// senders, since spam forges them. Recipients are learnt only if Own is given, and only from
	// mail that names none of these.
	Own []string
	// Allow holds the addresses, domains (with their subdomains), phone numbers and SMS names
	// whose messages are never blocked.
	Allow []string
	// Region is where an SMS sender without a country code is dialled, such as "CN". Without it
	// such a sender is [bloomgate.ErrInvalidKey].
	Region string
	// MinMatches is how many of sender, recipients, subject and body must match to block a
	// message. Zero means 1. A sender and its domain count as one.
	MinMatches int
}

// Spam matches mail and SMS against features learnt from samples. The features are the entries
// of a [List], whose allowlist, confirmation, appeals and reload apply to them. It is safe for
// concurrent use. Make one with [NewSpam].
type Spam struct {
	list               *List
	phone, email, text *scheme.Rule
	own, allowed       exactSet
	minMatches         int
}

// NewSpam makes a spam filter on a list whose set has no scheme. A sample adds up to 8 features
// and a check tries as many, so give the set a rate 8 times below the one wanted for a message.
func NewSpam(list *List, opts SpamOptions) (s *Spam, err error) {
	if name := list.rule().Name(); name != "" {
		return nil, fmt.Errorf("%w: spam features need a set without a scheme, and this one has %q", bloomgate.ErrIncompatible, name)
	}
	if opts.MinMatches < 0 || opts.MinMatches > 4 {
		return nil, fmt.Errorf("MinMatches %d is out of range: a message has 4 parts that can match", opts.MinMatches)
	}
	s = &Spam{list: list, allowed: exactSet{}, minMatches: max(opts.MinMatches, 1)}
	// The set does not record how its features were spelled, so these versions must stay.
	phone := strings.Replace(normalize.Phone(opts.Region), "phone", "phone/1", 1)
	for name, rule := range map[string]**scheme.Rule{phone: &s.phone, "email/1 subdomains": &s.email, "text/1": &s.text} {
		if *rule, err = scheme.Find(name); err != nil {
			return nil, err
		}
	}
	if s.own, err = newExactSet(s.email, opts.Own); err != nil {
		return nil, fmt.Errorf("own addresses: %w", err)
	}
	for _, entry := range opts.Allow {
		spellings, err := s.spellSender(entry)
		if err != nil {
			return nil, fmt.Errorf("allowed senders: %w", err)
		}
		if len(spellings) > 0 {
			s.allowed[spellings[0]] = entry
		}
	}
	return s, nil
}

// Learn adds the features of a spam sample to the list.
func (s *Spam) Learn(ctx context.Context, m Message) error {
	features, err := s.Features(m)
	if err != nil {
		return err
	}
	return s.list.Add(ctx, features...)
}

// Check says whether a message is spam. The verdict's Rule is the first feature that matched,
// and like [List.Check]'s it can be acted on even with an error.
func (s *Spam) Check(ctx context.Context, m Message) (Verdict, error) {
	sender, err := s.spellSender(m.Sender)
	if err != nil {
		return s.list.failed(), err
	}
	if entry, ok := s.allowed.find(sender); ok {
		return Verdict{Reason: Allowed, Rule: entry}, nil
	}
	features := s.features(m, sender, false)
	verdicts, err := s.list.check(ctx, features...)
	if err != nil {
		return s.list.failed(), err
	}
	passed, first, matched := Verdict{Reason: NotListed}, Verdict{}, map[string]bool{}
	for i, verdict := range verdicts {
		if verdict.FilterErr != nil {
			passed.FilterErr = verdict.FilterErr
		}
		if !verdict.Blocked {
			continue
		}
		if !first.Blocked {
			first = verdict
		}
		kind, _, _ := strings.Cut(features[i], ":")
		if kind == kindDomain {
			kind = kindSender
		}
		if matched[kind] = true; len(matched) == s.minMatches {
			return first, nil
		}
	}
	return passed, nil
}
