package scheme

import "github.com/bloomgate/bloomgate/internal/spell"

// Rule is the spell.Rule of one version of a scheme, with its options. It can also name whole
// keys, which no filter needs. Every rule keeps two promises: a key's spelling is spelled as
// itself, and Tried of a tried spelling gives that one and those after it.
type Rule struct {
	name   string
	append func(dst []byte, key string) ([]byte, error)
	// The rest is only for a scheme in which an entry can cover other keys, as a range does.
	stored, tried func(dst *spell.Spellings, key string) error
	covering      func(key string) ([]string, error)
	maxTried      int
}

// Name implements spell.Rule.
func (r *Rule) Name() string { return r.name }

// MaxTried implements spell.Rule.
func (r *Rule) MaxTried() int { return max(r.maxTried, 1) }

// Stored implements spell.Rule.
func (r *Rule) Stored(dst *spell.Spellings, key string) error {
	if r.stored != nil {
		return r.stored(dst, key)
	}
	return addOne(dst, r.append, key)
}

// Tried implements spell.Rule.
func (r *Rule) Tried(dst *spell.Spellings, key string) error {
	if r.tried != nil {
		return r.tried(dst, key)
	}
	return addOne(dst, r.append, key)
}

func addOne(dst *spell.Spellings, spelling func([]byte, string) ([]byte, error), key string) error {
	text, err := spelling(dst.Text, key)
	if err == nil {
		dst.Text = text
		dst.End()
	}
	return err
}

// Append appends the one spelling of key, even if it is a range that is stored in pieces.
func (r *Rule) Append(dst []byte, key string) ([]byte, error) { return r.append(dst, key) }

// Covering spells the list entries that would cover key, most specific first. Unlike Tried it
// has no bound, as it is for asking a real list.
func (r *Rule) Covering(key string) ([]string, error) {
	if r.covering != nil {
		return r.covering(key)
	}
	text, err := r.append(nil, key)
	if err != nil {
		return nil, err
	}
	return []string{string(text)}, nil
}

// Strings runs a rule's Stored or Tried on one key. Its error wraps errs.InvalidKey.
func Strings(spellings func(*spell.Spellings, string) error, key string) ([]string, error) {
	s := spell.Spellings{Text: make([]byte, 0, 160)}
	if err := spellings(&s, key); err != nil {
		return nil, spell.Invalid(key, err)
	}
	return stringsOf(&s), nil
}

func stringsOf(s *spell.Spellings) []string {
	list, text := make([]string, s.Len()), string(s.Text)
	for i := range list {
		size := len(s.At(i))
		list[i], text = text[:size], text[size:]
	}
	return list
}
