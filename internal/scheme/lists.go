package scheme

import "github.com/bloomgate/bloomgate/internal/spell"

// Strings runs a rule's Stored or Tried on one key. Its error wraps errs.InvalidKey.
func Strings(spellings func(*spell.Spellings, string) error, key string) ([]string, error) {
	s := spell.Spellings{Text: make([]byte, 0, 160)}
	if err := spellings(&s, key); err != nil {
		return nil, spell.Invalid(key, err)
	}
	list, text := make([]string, s.Len()), string(s.Text)
	for i := range list {
		size := len(s.At(i))
		list[i], text = text[:size], text[size:]
	}
	return list, nil
}
