package sqlkeys

import (
	"context"
	"fmt"
	"strings"

	"github.com/bloomgate/bloomgate/internal/spell"
)

// difference is the most that a column ignores when it compares keys. Each is taken to include
// those before it.
type difference int

const (
	nothing difference = iota
	trailingSpaces
	letterCase
	accents
)

var differences = [...]struct {
	name string
	vary func(key string) string
}{
	trailingSpaces: {"trailing spaces", func(key string) string { return key + " " }},
	letterCase:     {"letter case or Unicode form", strings.ToUpper},
	accents:        {"letter case, accents or punctuation", strings.NewReplacer("a", "á").Replace},
}

// samples has a key with letters for each scheme that reads any.
var samples = []string{"adad", "ada.example", "ada@ada.example", "http://ada.example/ada"}

// looseCollation has a second remedy for the author of the query.
type looseCollation struct {
	error
	exact string
}

// checkCollation refuses a column that finds a row under a spelling to which the filter would say
// "no". exact is how a query says that keys are only ever asked for as they are stored.
func checkCollation(ctx context.Context, ignores difference, exact string) error {
	speller, known := spell.FromContext(ctx)
	for d := ignores; known && d > nothing; d-- {
		if !tellsApart(speller, differences[d].vary) {
			continue
		}
		remedy := "use a scheme that ignores it too, such as the text scheme"
		if ignores == accents {
			remedy = "use the id, phone or ip scheme if one fits, or a column that compares exactly"
		}
		return looseCollation{
			fmt.Errorf("the column ignores %s and the filter does not, so it would say no to keys that the database finds: %s", differences[ignores].name, remedy),
			exact,
		}
	}
	return nil
}

// tellsApart passes over keys that the scheme cannot read: those get an error, not a "no".
func tellsApart(speller spell.Speller, vary func(string) string) bool {
	for _, key := range samples {
		if speller.Rule != nil {
			key = spell.InEveryPart(speller.Rule.Name(), key)
		}
		one, err := speller.Canonical(key)
		other, otherErr := speller.Canonical(vary(key))
		if err == nil && otherErr == nil && one != other {
			return true
		}
	}
	return false
}
