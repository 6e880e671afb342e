// Package normalize gives a phone number, URL, IP address, domain, mail address, id, digest or name
// one spelling, so that a filter finds it however it is written.
//
// Put one of the schemes in [bloomgate.Config.Scheme]. The filter stores it, with its version
// and options, and every program that imports this package then applies the same rule without
// being told. A program that only reads such a filter imports the package for that effect:
//
//	import _ "github.com/bloomgate/bloomgate/normalize"
//
// The names here have no version: a new filter gets the newest, and a stored one keeps its own.
// To choose one, write it as [bloomgate.Info.Scheme] does: "phone/1 region=CN".
//
// Everything here is safe for concurrent use.
package normalize

import (
	"strings"

	"github.com/bloomgate/bloomgate/internal/scheme"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// The schemes, for [bloomgate.Config.Scheme] and [Key]. See also [Phone].
const (
	// Text ignores case, width, Unicode form, invisible characters and the amount of spacing.
	Text = "text"
	// ID reads integers (42, 042, 42.0) and UUIDs, and refuses a number that has lost digits.
	ID = "id"
	// Hex reads digests and fingerprints in hexadecimal, in either letter case.
	Hex = "hex"
	// URL is the WHATWG form with one spelling for each escape, and no fragment but a #/ or #! route.
	URL = "url"
	// URLWithoutTracking is URL without parameters such as utm_source and gclid, or session ids.
	URLWithoutTracking = "url drop-tracking"
	// IP reads addresses, CIDR ranges and a-b ranges. An address is found in any range that holds it.
	IP = "ip"
	// Domain reads exact names, *.name for what is below a name, and .name for both.
	Domain = "domain"
	// DomainWithSubdomains is Domain with every entry covering its name and all below it.
	DomainWithSubdomains = "domain subdomains"
	// Email reads addresses, with or without a display name, and whole domains (@example.com).
	Email = "email"
	// EmailWithSubdomains is Email with every whole domain covering its subdomains.
	EmailWithSubdomains = "email subdomains"
	// EmailWithoutTags is Email without a +tag, and without the dots that Gmail ignores.
	EmailWithoutTags = "email drop-tags"
)

// Phone is the scheme that spells numbers as E.164. Those without a country code are read as
// dialled in region, an ISO 3166 code such as "CN", and are refused if region is empty.
func Phone(region string) string {
	if region = strings.TrimSpace(region); region == "" {
		return "phone"
	}
	return "phone region=" + strings.ToUpper(region)
}

// PhoneWithPrefixes is [Phone] with an entry such as +1202555* covering every number that starts so.
func PhoneWithPrefixes(region string) string { return Phone(region) + " prefixes" }

func init() {
	spell.Register(func(name string) (spell.Rule, error) {
		rule, err := scheme.Find(name)
		if err != nil || rule.Name() == "" { // filters have no rule for raw keys
			return nil, err
		}
		return rule, nil
	})
}

// Key returns the spelling of key, for a cache key or a unique column. A filter takes the
// spelling for the key itself. The scheme is one of this package's or a [bloomgate.Info.Scheme];
// an empty one leaves key as it is. A key that it cannot read is [bloomgate.ErrInvalidKey].
//
// For spellings that are stored, name a version, such as "url/2": the newest may change with a release.
func Key(schemeName, key string) (string, error) {
	rule, err := scheme.Find(schemeName)
	if err != nil {
		return "", err
	}
	spelling, err := rule.Append(make([]byte, 0, min(len(key), 1024)+8), key)
	if err != nil {
		return "", spell.Invalid(key, err)
	}
	return string(spelling), nil
}
