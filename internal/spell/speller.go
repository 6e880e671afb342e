package spell

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/errs"
)

// Use says what keys are spelled for.
type Use bool

// The uses.
const (
	ToStore Use = true  // adding or removing
	ToCheck Use = false // looking up
)

// Speller turns one filter's keys, given as text, into digests. It is safe for concurrent use.
type Speller struct {
	Hasher   block.Hasher
	Rule     Rule // nil for raw keys
	Integers bool // keys are decimal integers
}

// Raw reports whether a key is its bytes.
func (s Speller) Raw() bool { return s.Rule == nil && !s.Integers }

// Batch holds the digests of some keys. A key has one, unless its Rule gives several.
// The zero value is an empty batch.
type Batch struct {
	Digests []block.Digest
	// Room, unless nil, is asked for the digests beyond one a key, which its owner cannot foresee.
	Room      Room
	ends      []int // key i's digests end at ends[i]; empty without a Rule
	spellings Spellings
}

// Room is a share of a server's memory, which is asked before the memory is taken.
type Room interface {
	AtLeast(bytes uint64) error
	End()
}

// FreeDigests is how many digests a batch may have beyond one a key without asking its Room.
const FreeDigests = 1 << 11

func (b *Batch) lease(use Use) error {
	extra := len(b.Digests) - len(b.ends)
	if b.Room == nil || extra <= FreeDigests {
		return nil
	}
	each := 24 // the digest, in a slice that grows, and its answer
	if use == ToStore {
		each += 32 // and a journal's record of it, twice
	}
	return b.Room.AtLeast(uint64(extra/FreeDigests+1) * FreeDigests * uint64(each))
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() { b.Digests, b.ends = b.Digests[:0], b.ends[:0] }

// Len is the number of keys.
func (b *Batch) Len() int {
	if len(b.ends) > 0 {
		return len(b.ends)
	}
	return len(b.Digests)
}

// OneEach reports whether Digests[i] is the only digest of key i.
func (b *Batch) OneEach() bool { return b.Len() == len(b.Digests) }

// Span gives the indexes in Digests of key i's digests.
func (b *Batch) Span(i int) (start, end int) {
	switch {
	case len(b.ends) == 0:
		return i, i + 1
	case i == 0:
		return 0, b.ends[0]
	}
	return b.ends[i-1], b.ends[i]
}

// AppendFrom appends key i of another batch, which the same Speller made.
func (b *Batch) AppendFrom(other *Batch, i int) {
	if len(other.ends) == 0 {
		b.Digests = append(b.Digests, other.Digests[i])
		return
	}
	start, end := other.Span(i)
	b.Digests = append(b.Digests, other.Digests[start:end]...)
	b.ends = append(b.ends, len(b.Digests))
}

// Any turns an answer for each digest into one for each key, in place: true if any was.
func (b *Batch) Any(answers []bool) []bool {
	if b.OneEach() {
		return answers
	}
	return Any(answers, b.ends)
}

// Any is Batch.Any for keys whose digests end at ends.
func Any(answers []bool, ends []int) []bool {
	start := 0
	for i, end := range ends {
		answers[i] = slices.Contains(answers[start:end], true)
		start = end
	}
	return answers[:len(ends)]
}

// One IPv6 range can stand for thousands of blocks. These keep a batch of such within memory.
const (
	digestsAKey  = 32
	fullDigests  = 1 << 17 // 2 MiB
	spareDigests = 1 << 22
)

// Full reports whether ranges have made the batch so large that further keys belong in another.
func (b *Batch) Full() bool { return b.exceeds(fullDigests) }

func (b *Batch) exceeds(spare int) bool { return len(b.Digests) > spare+digestsAKey*b.Len() }

// ErrTooMany ends a batch whose keys stand for too many digests.
var ErrTooMany = fmt.Errorf("%w: these ranges break into millions of blocks; add fewer at a time, or write them as CIDR ranges", errs.InvalidKey)

// Append adds keys to a batch. At a key that it cannot read it stops, and returns how many
// came before it and an error that wraps errs.InvalidKey. It also stops at an error of the batch's Room.
func (s Speller) Append(b *Batch, use Use, keys []string) (appended int, err error) {
	for appended < len(keys) && err == nil {
		var n int
		n, err = s.AppendSome(b, use, keys[appended:])
		appended += n
	}
	return appended, err
}

// AppendSome is Append for a stream of keys. It also stops, with no error, after a key that leaves the batch Full.
func (s Speller) AppendSome(b *Batch, use Use, keys []string) (appended int, err error) {
	if s.Raw() {
		start := len(b.Digests)
		b.Digests = slices.Grow(b.Digests, len(keys))[:start+len(keys)]
		s.Hasher.Hash(b.Digests[start:], block.KeysOf(keys, false))
		return len(keys), nil
	}
	if !s.Integers {
		for n := 0; appended < len(keys) && err == nil && (n == 0 || !b.Full()); appended += n {
			n, err = s.appendSpelled(b, use, keys[appended:])
		}
		return appended, err
	}
	for i, key := range keys {
		value, err := integer(key)
		if err != nil {
			return i, Invalid(key, err)
		}
		b.Digests = append(b.Digests, s.Hasher.Integer(value))
	}
	return len(keys), nil
}

// Spell makes a batch of keys, or fails if any cannot be read.
func (s Speller) Spell(use Use, keys []string) (*Batch, error) {
	b := batches.Get().(*Batch)
	if _, err := s.Append(b, use, keys); err != nil {
		b.Release()
		return nil, err
	}
	return b, nil
}

var batches = sync.Pool{New: func() any { return new(Batch) }}

// Release offers a batch that is no longer needed to a later Spell.
func (b *Batch) Release() {
	b.Reset()
	batches.Put(b)
}

// roundBytes keeps a round's spellings in the first-level cache until they are hashed.
const roundBytes = 16 << 10

// appendSpelled spells a round of keys and then hashes it, which the kernels do faster than one by one.
func (s Speller) appendSpelled(b *Batch, use Use, keys []string) (appended int, err error) {
	spellings := &b.spellings
	for spellings.Reset(); appended < len(keys) && spellings.Len() < block.Round && len(spellings.Text) < roundBytes; appended++ {
		key, before := keys[appended], spellings.Len()
		if use == ToStore {
			err = s.Rule.Stored(spellings, key)
		} else {
			err = s.Rule.Tried(spellings, key)
		}
		if err == nil && spellings.Len() == before {
			err = errors.New("it has no spelling") // or it would be added as nothing, and be absent
		}
		if err != nil {
			spellings.ends, err = spellings.ends[:before], Invalid(key, err)
			break
		}
		b.ends = append(b.ends, len(b.Digests)+spellings.Len())
	}
	b.Digests = spellings.appendDigests(b.Digests, s.Hasher)
	if b.exceeds(spareDigests) {
		return appended, ErrTooMany
	}
	return appended, cmp.Or(b.lease(use), err)
}

// integer reads a decimal key. A negative one gives its two's complement.
func integer(key string) (uint64, error) {
	key = strings.TrimSpace(key)
	value, err := strconv.ParseUint(strings.TrimPrefix(key, "+"), 10, 64)
	if strings.HasPrefix(key, "-") {
		var signed int64
		signed, err = strconv.ParseInt(key, 10, 64)
		value = uint64(signed)
	}
	if err != nil {
		return 0, errors.New("this filter's keys are decimal integers of up to 64 bits")
	}
	return value, nil
}

// Canonical is the one text that all ways of writing a key share.
func (s Speller) Canonical(key string) (string, error) {
	switch {
	case s.Integers:
		value, err := integer(key)
		if err != nil {
			return "", Invalid(key, err)
		}
		if strings.Contains(key, "-") {
			return strconv.FormatInt(int64(value), 10), nil
		}
		return strconv.FormatUint(value, 10), nil
	case s.Rule != nil:
		var spellings Spellings
		if err := s.Rule.Stored(&spellings, key); err != nil {
			return "", Invalid(key, err)
		}
		return string(spellings.Text), nil
	}
	return key, nil
}

// Invalid is the error for a key that cannot be read for cause. It wraps errs.InvalidKey, unless
// the fault is this build's: such a key must not be skipped, as another build would ask for it.
func Invalid(key string, cause error) error {
	if errors.Is(cause, errs.Incompatible) {
		return fmt.Errorf("key %s: %w", Quote(key), cause)
	}
	return fmt.Errorf("%w %s: %w", errs.InvalidKey, Quote(key), cause)
}

// Quote shortens a key for a message: it may be megabytes long.
func Quote(key string) string {
	const most = 100
	if len(key) > most {
		return strconv.Quote(strings.ToValidUTF8(key[:most], "")) + "…"
	}
	return strconv.Quote(key)
}
