package upkeep

import "github.com/bloomgate/bloomgate"

// SchemeOf is the scheme that a Set last saw itself to have, or else the one that it was opened
// with. Another process may rebuild it under a newer version, and a Set that was made while Redis
// was down has yet to learn of an older one.
func SchemeOf(set bloomgate.Set, opened string) string {
	if known, ok := set.(bloomgate.Describer); ok {
		return known.Traits().Scheme
	}
	return opened
}
