// Package javaformat is the flags that describe a Java service's filter: its format, key type,
// codec and key serializer. Package store opens such filters.
package javaformat

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bloomgate/bloomgate/internal/java"
)

// The formats.
const (
	Guava    = "guava"
	Redisson = "redisson"
	Bitmap   = "java-bitmap"
)

// The values of --codec and --key-serializer.
var (
	codecs      = slices.Sorted(maps.Keys(java.CodecTypes))
	serializers = []string{"string", "jdk"}
)

// Flags is the values of --format, --java-type, --codec and --key-serializer, in any letter case.
// One that was not given is empty.
type Flags struct{ Format, Type, Codec, KeySerializer string }

func (f Flags) lower() Flags {
	return Flags{strings.ToLower(f.Format), strings.ToLower(f.Type), strings.ToLower(f.Codec), strings.ToLower(f.KeySerializer)}
}

// String spells the flags as they are typed.
func (f Flags) String() string {
	var words []string
	for _, flag := range append([]flag{{name: "--format", value: f.Format}}, f.details()...) {
		if flag.value != "" {
			words = append(words, flag.name, flag.value)
		}
	}
	return strings.Join(words, " ")
}

// flag is one of the flags that go with --format. It has no choices where it does not apply.
type flag struct {
	name, value string
	choices     []string
}

func (f Flags) details() []flag {
	keys, codec, serializer := flag{"--java-type", f.Type, nil}, flag{"--codec", f.Codec, nil}, flag{"--key-serializer", f.KeySerializer, nil}
	switch f.Format {
	case Guava:
		keys.choices = names(java.Types)
	case Redisson:
		keys.choices, codec.choices = names(java.CodecTypes["kryo5"]), codecs
	case Bitmap:
		serializer.choices = serializers
		if f.Type != "" { // there is one choice, so it need not be made
			keys.choices = []string{string(java.String)}
		}
	}
	return []flag{keys, codec, serializer}
}

func names(list []java.Type) (all []string) {
	for _, name := range list {
		all = append(all, string(name))
	}
	return all
}

// For returns the flags in lower case, if they suit a filter in Redis or else one in a file.
// Some may still be missing.
func (f Flags) For(inRedis bool) (Flags, error) {
	switch f = f.lower(); {
	case f.Format == "":
		return f, fmt.Errorf("%s describes a Java service's filter, so it needs --format (%s, %s, %s)", f, Guava, Redisson, Bitmap)
	case f.Format != Guava && f.Format != Redisson && f.Format != Bitmap:
		return f, fmt.Errorf("--format is one of %s, %s, %s; got %q", Guava, Redisson, Bitmap, f.Format)
	case inRedis && f.Format == Guava:
		return f, fmt.Errorf("a %s filter is a file; give its path", f.Format)
	case !inRedis && f.Format != Guava:
		return f, fmt.Errorf("a %s filter is in Redis; give its address, as redis://HOST:PORT/NAME", f.Format)
	}
	for _, flag := range f.details() {
		if flag.value != "" && flag.choices == nil {
			return f, fmt.Errorf("%s does not apply to --format %s", flag.name, f.Format)
		} else if flag.value != "" && !slices.Contains(flag.choices, flag.value) {
			return f, fmt.Errorf("with --format %s, %s is one of %s; got %q", f.Format, flag.name, strings.Join(flag.choices, ", "), flag.value)
		}
	}
	if f.Type != "" && f.Codec != "" {
		return f, f.KeyType().CheckCodec(f.Codec)
	}
	return f, nil
}

// Missing names a flag that the result of For needs before keys can be hashed.
func (f Flags) Missing() error {
	for _, flag := range f.details() {
		if flag.value == "" && flag.choices != nil {
			return fmt.Errorf("--format %s needs %s (%s): Java does not record it, and under a wrong one members test absent; "+
				"explain with a known member shows which fits", f.Format, flag.name, strings.Join(flag.choices, ", "))
		}
	}
	return nil
}

// Completions lists every complete set of flags for f's format.
func (f Flags) Completions() (all []Flags) {
	switch f.Format {
	case Guava:
		for _, keys := range java.Types {
			all = append(all, Flags{Format: Guava, Type: string(keys)})
		}
	case Redisson:
		for _, codec := range codecs {
			for _, keys := range java.CodecTypes[codec] {
				all = append(all, Flags{Format: Redisson, Type: string(keys), Codec: codec})
			}
		}
	case Bitmap:
		for _, serializer := range serializers {
			all = append(all, Flags{Format: Bitmap, KeySerializer: serializer})
		}
	}
	return all
}

// Trial is how a key meets a stored filter under one complete set of flags. For a member the
// right flags give Maybe. So do wrong ones, at the filter's rate, and those that give the same Bytes.
type Trial struct {
	Flags Flags
	java.Explanation
}

// KeyType is the type of the keys. The bitmap's are strings.
func (f Flags) KeyType() java.Type { return cmp.Or(java.Type(f.lower().Type), java.String) }

// IsBitmap reports whether the format is the Spring bitmap.
func (f Flags) IsBitmap() bool { return f.lower().Format == Bitmap }

// Same reports whether two sets of flags mean the same.
func (f Flags) Same(other Flags) bool {
	f, other = f.lower(), other.lower()
	if f.Format == Bitmap {
		f.Type, other.Type = "", ""
	}
	return f == other
}

// ForAnyKeys fills in the flags that say how keys are hashed, for a caller that hashes none.
func (f Flags) ForAnyKeys() Flags {
	switch f = f.lower(); f.Format {
	case Redisson:
		f.Codec = cmp.Or(f.Codec, "kryo5")
		if types := java.CodecTypes[f.Codec]; f.Type == "" && len(types) > 0 {
			f.Type = string(types[0])
		}
	case Guava:
		f.Type = string(f.KeyType())
	}
	return f
}

// FlagHelp describes one of the flags.
type FlagHelp struct {
	Name, Meaning string
	Choices       []string
}

// Help describes the flags.
func Help() []FlagHelp {
	return []FlagHelp{
		{"format", "the filter is a Java service's, of this `maker`", []string{Guava, Redisson, Bitmap}},
		{"java-type", "guava, redisson: the keys' `type` in Java", names(java.Types)},
		{"codec", "redisson: the client's codec by `name`", codecs},
		{"key-serializer", "java-bitmap: the template's key serializer by `name`", serializers},
	}
}
