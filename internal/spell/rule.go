// Package spell turns the keys that people give into the digests that filters hold.
// Every kind of filter, in memory or in Redis, goes through it, so a key has one spelling.
package spell

import (
	"fmt"
	"slices"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/errs"
)

// A Rule spells keys; package scheme has the table of them. It is safe for concurrent use.
// Its methods must not keep key, which may be a view of a buffer that is about to be reused.
// Their errors give the cause alone; the Speller adds the key.
type Rule interface {
	// Name is the form that filters store, such as "phone/1 region=CN".
	Name() string
	// Stored appends the spellings that adding key stores: one, or several for a range.
	Stored(dst *Spellings, key string) error
	// Tried appends the spellings that a check of key tries, most specific first.
	Tried(dst *Spellings, key string) error
	// MaxTried bounds how many spellings Tried gives. Filters divide their rate by it.
	MaxTried() int
}

// Spellings is a list of byte strings in one buffer. A Rule appends to Text and calls End.
type Spellings struct {
	Text []byte
	ends []int
}

// End closes the spelling that was appended to Text since the last End.
func (s *Spellings) End() { s.ends = append(s.ends, len(s.Text)) }

// Add appends one whole spelling.
func (s *Spellings) Add(spelling string) {
	s.Text = append(s.Text, spelling...)
	s.End()
}

// Len is the number of spellings.
func (s *Spellings) Len() int { return len(s.ends) }

// At returns spelling i, which is valid until the next Reset.
func (s *Spellings) At(i int) []byte {
	if i == 0 {
		return s.Text[:s.ends[0]]
	}
	return s.Text[s.ends[i-1]:s.ends[i]]
}

// fewSpellings are hashed one by one, in less time than a kernel takes to start.
const fewSpellings = 16

func (s *Spellings) appendDigests(dst []block.Digest, h block.Hasher) []block.Digest {
	if s.Len() > fewSpellings {
		return s.appendRounds(dst, h)
	}
	for i := range s.Len() {
		dst = append(dst, h.Bytes(s.At(i)))
	}
	return dst
}

// appendRounds is apart because its frame would make a new goroutine grow its stack for one key.
func (s *Spellings) appendRounds(dst []block.Digest, h block.Hasher) []block.Digest {
	var round [block.Round][]byte
	for i := 0; i < s.Len(); i += len(round) {
		n := min(s.Len()-i, len(round))
		for j := range n {
			round[j] = s.At(i + j)
		}
		dst = slices.Grow(dst, n)[:len(dst)+n]
		h.Hash(dst[len(dst)-n:], block.KeysOf(round[:n], false))
	}
	return dst
}

// Reset empties the list and keeps its memory.
func (s *Spellings) Reset() { s.Text, s.ends = s.Text[:0], s.ends[:0] }

var findRule = func(scheme string) (Rule, error) {
	return nil, fmt.Errorf(`%w: its keys are spelled by the scheme %q; import "github.com/bloomgate/bloomgate/normalize"`,
		errs.Incompatible, scheme)
}

// Register installs the function that finds a scheme's rule. Package normalize calls it
// when it is imported, which keeps its large tables out of programs that use no scheme.
func Register(find func(scheme string) (Rule, error)) { findRule = find }

// Find returns the rule of a scheme, or nil for raw keys ("" or "raw").
func Find(scheme string) (Rule, error) {
	if scheme == "" || scheme == "raw" {
		return nil, nil
	}
	return findRule(scheme)
}
