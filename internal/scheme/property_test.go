//go:build !race

package scheme

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

var everyScheme = []string{"text", "id", "hex", "url", "url drop-tracking", "phone", "phone region=CN", "phone region=US", "phone region=AR",
	"url/1", "url/1 drop-tracking", "phone/1 region=CN", "phone/1 region=AR", "phone region=BR", "phone region=MX", "phone region=KZ",
	"phone region=CN prefixes", "phone region=BR prefixes", "phone region=US prefixes", "email drop-tags", "email subdomains drop-tags",
	"ip", "domain", "domain subdomains", "email", "email subdomains"}

func grammarOf(scheme string) grammar {
	name, _, _ := strings.Cut(strings.Fields(scheme)[0], "/")
	return grammars[name]
}

// checkPromises checks what filters and blocklists assume of a rule, for one key.
func checkPromises(rule *Rule, key string) (readable bool, broken error) {
	appended, err := rule.Append([]byte("before"), key)
	stored, storedErr := Strings(rule.Stored, key)
	tried, triedErr := Strings(rule.Tried, key)
	covering, coveringErr := rule.Covering(key)
	if (storedErr == nil) != (err == nil) || (triedErr == nil) != (coveringErr == nil) || triedErr != nil && err == nil {
		return false, fmt.Errorf("only some calls refuse it: %w, %w, %w, %w", err, storedErr, triedErr, coveringErr)
	}
	if err != nil && triedErr == nil && !strings.Contains(err.Error(), "part of a URL") { // which is no entry, but can be checked
		return false, fmt.Errorf("it can be checked and not stored: %w", err)
	}
	if err != nil {
		return false, nil
	}
	spelling, kept := strings.CutPrefix(string(appended), "before")
	again, err := rule.Append(nil, spelling)
	storedAgain, _ := Strings(rule.Stored, spelling)
	switch {
	case !kept:
		return true, fmt.Errorf("Append changed what came before: %q", appended)
	case string(again) != spelling || !slices.Equal(storedAgain, stored):
		return true, fmt.Errorf("its spelling %q is spelled %q, %w", spelling, again, err)
	case len(tried) > rule.MaxTried():
		return true, fmt.Errorf("a check tries %d spellings", len(tried))
	case !slices.ContainsFunc(tried, func(s string) bool { return slices.Contains(stored, s) }):
		return true, fmt.Errorf("it is stored as %q and looked for as %q", stored, tried)
	case covering[0] != spelling:
		return true, fmt.Errorf("its covering entries start with %q, not %q", covering[0], spelling)
	}
	for i, wider := range tried {
		if rest, err := Strings(rule.Tried, wider); !slices.Equal(rest, tried[i:]) {
			return true, fmt.Errorf("%q tries %q, %w; want %q", wider, rest, err, tried[i:])
		}
	}
	return true, nil
}

func TestPromises(t *testing.T) {
	for _, scheme := range everyScheme {
		t.Run(scheme, func(t *testing.T) {
			rule, keys := must(Find(scheme)), grammarOf(scheme).keys(2000)
			read, wrong := 0, 0
			for _, key := range keys {
				readable, err := checkPromises(rule, key)
				if readable {
					read++
				}
				if err != nil {
					t.Errorf("%q: %v", key, err)
					if wrong++; wrong == 8 {
						return
					}
				}
			}
			if read < len(keys)/20 {
				t.Errorf("only %d of %d keys could be read", read, len(keys))
			}
		})
	}
}

func FuzzPromises(f *testing.F) {
	for i, scheme := range everyScheme {
		for _, key := range grammarOf(scheme).keys(10) {
			f.Add(uint8(i), key)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, key string) {
		scheme := everyScheme[int(which)%len(everyScheme)]
		if _, err := checkPromises(must(Find(scheme)), key); err != nil {
			t.Errorf("%s: %q: %v", scheme, key, err)
		}
	})
}

func FuzzFastURL(f *testing.F) {
	for _, key := range grammars["url"].keys(30) {
		f.Add(key)
	}
	f.Fuzz(func(t *testing.T, key string) { agree(t, []string{key}, appendPlainURL, text(appendAnyURL)) })
}

func FuzzFastPhone(f *testing.F) {
	f.Add("CN", "008613800138000")
	f.Add("AR", "0111523456789")
	f.Add("BR", "+5501511912345678")
	f.Fuzz(func(t *testing.T, region, number string) {
		if speller, err := newPhoneSpeller(1, region); err == nil && allDigits(strings.TrimPrefix(number, "+")) {
			agree(t, []string{number}, speller.appendPlain, speller.byLibrary)
		}
	})
}
