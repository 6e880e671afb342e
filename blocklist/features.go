package blocklist

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/scheme"
)

// The kinds of feature. Filters store them, so their spelling never changes.
const (
	kindSender    = "sender"
	kindDomain    = "domain"
	kindRecipient = "recipient"
	kindSubject   = "subject"
	kindBody      = "body"
)

const (
	maxRecipients = 4
	// Shorter text, counted in letters and digits, is what innocent people write too:
	// "Invoice", "Quick question", "Sent from my iPhone".
	minSubject = 16
	minBody    = 24
	// Longer text is cut to this many bytes, and a digest of the whole is added.
	maxShown = 60
)

// Features gives the list entries that stand for a message, such as "sender:a@spam.example",
// "domain:spam.example", "recipient:…", "subject:…" and "body:…". Feed them to [List.Reload], or
// pass those of a wrongly blocked message to [List.Remove].
//
// Text keeps only its letters and digits, in one case and width. What innocent messages share is
// left out: short text, the domain of a big mail provider, and the reader's own addresses.
func (s *Spam) Features(m Message) ([]string, error) {
	sender, err := s.spellSender(m.Sender)
	if err != nil {
		return nil, err
	}
	return s.features(m, sender, true), nil
}

// features leaves out more when learning than when checking, or spam could pass by naming itself
// as its recipient.
func (s *Spam) features(m Message, sender []string, learning bool) (features []string) {
	add := func(kind, value string) {
		if feature := kind + ":" + value; value != "" && !slices.Contains(features, feature) {
			features = append(features, feature)
		}
	}
	var recipients [][]string // of each, its address and then @ with its domain and parents
	for _, recipient := range m.Recipients {
		if spellings, err := s.email.Covering(recipient); err == nil && isAddress(spellings[0]) {
			recipients = append(recipients, spellings)
		}
	}
	own := s.own
	if len(own) == 0 && learning { // then any recipient may be the reader
		own = exactSet{}
		for _, recipient := range recipients {
			own[recipient[0]] = ""
		}
	}
	isOwn := func(spellings []string) bool {
		_, ok := own.find(spellings)
		return ok
	}

	if len(sender) > 0 && !isOwn(sender) {
		add(kindSender, strings.TrimPrefix(sender[0], "@"))
		if isAddress(sender[0]) && len(sender) > 1 && !isProvider(sender[1][1:]) && !sharesDomain(own, sender[1:]) {
			add(kindDomain, sender[1][1:])
		}
	}
	// Beside the reader stand friends and colleagues. In place of the reader stands a decoy.
	if len(s.own) > 0 && !slices.ContainsFunc(recipients, isOwn) {
		for _, recipient := range recipients[:min(len(recipients), maxRecipients)] {
			if !sharesDomain(own, recipient[1:]) || isProvider(recipient[1][1:]) {
				add(kindRecipient, recipient[0])
			}
		}
	}
	add(kindSubject, s.gist(m.Subject, minSubject))
	add(kindBody, s.gist(m.Body, minBody))
	return features
}

func isAddress(spelling string) bool { return strings.IndexByte(spelling, '@') > 0 }

// sharesDomain reports whether one of the own addresses is at one of the @domains.
func sharesDomain(own exactSet, domains []string) bool {
	for entry := range own {
		if slices.Contains(domains, entry[strings.LastIndexByte(entry, '@'):]) {
			return true
		}
	}
	return false
}

// spellSender gives a sender's spelling, and for a mail address those of its domain and parents.
// Anything else is taken as a name, so a sender is never refused for being malformed.
func (s *Spam) spellSender(sender string) ([]string, error) {
	spellings, err := scheme.Strings(s.phone.Tried, sender)
	if err == nil || errors.Is(err, scheme.ErrNoRegion) || errors.Is(err, bloomgate.ErrIncompatible) {
		return spellings, err
	} else if lost, ok := errors.AsType[scheme.LostDigitsError](err); ok { // samples were learnt under that spelling
		return []string{lost.Spelling}, nil
	}
	if spellings, err = s.email.Covering(sender); err == nil {
		return spellings, nil
	}
	if at := strings.LastIndexByte(sender, '<'); at > 0 { // the name before it may be anything
		if spellings, err = s.email.Covering(strings.TrimRight(sender[at+1:], "> ")); err == nil {
			return spellings, nil
		}
	}
	if name := s.gist(sender, 1); name != "" {
		return []string{name}, nil
	}
	return nil, nil
}

// gist is the letters and digits of text, or empty if it has fewer than least.
func (s *Spam) gist(text string, least int) string {
	if !utf8.ValidString(text) { // an undeclared charset: any fixed reading tells texts apart
		text, _ = charmap.ISO8859_1.NewDecoder().String(text)
	}
	folded, err := s.text.Append(nil, strings.ReplaceAll(text, "\x00", ""))
	if err != nil {
		return "" // it is blank
	}
	length := 0
	text = strings.Map(func(r rune) rune {
		switch {
		case !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark), !scheme.Settled(r):
			return -1
		case unicode.In(r, unicode.Han, unicode.Hangul):
			length += 2 // one says as much as several letters
		default:
			length++
		}
		return r
	}, string(folded))
	switch {
	case length < least:
		return ""
	case len(text) > maxShown:
		digest := sha256.Sum256([]byte(text))
		return strings.ToValidUTF8(text[:maxShown], "") + "#" + hex.EncodeToString(digest[:12])
	}
	return text
}
