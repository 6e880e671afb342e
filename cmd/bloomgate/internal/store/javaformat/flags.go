// Package javaformat opens the filters of Java services by the names that a command line gives
// for their format, key type, codec and key serializer.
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

// InRedis reports whether the format's filters are in Redis, and not in files.
func (f Flags) InRedis() bool { return f.lower().Format != Guava }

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

// Check refuses flags that are unknown, missing, or of no use to the format. Every function
// here checks its flags, so Check only lets a command fail before it reads its input.
func (f Flags) Check() error { return f.lower().check(true) }

// Suits is Check for flags that may be incomplete, and also refuses a format that is kept elsewhere.
func (f Flags) Suits(inRedis bool) error {
	_, err := f.usable(false, inRedis)
	return err
}

func (f Flags) check(complete bool) error {
	if f.Format == "" {
		return fmt.Errorf("%s describes a Java service's filter, so it needs --format (%s, %s, %s)", f, Guava, Redisson, Bitmap)
	}
	if f.Format != Guava && f.Format != Redisson && f.Format != Bitmap {
		return fmt.Errorf("--format is one of %s, %s, %s; got %q", Guava, Redisson, Bitmap, f.Format)
	}
	for _, flag := range f.details() {
		choices := strings.Join(flag.choices, ", ")
		switch {
		case flag.value == "" && flag.choices != nil && complete:
			return fmt.Errorf("--format %s needs %s (%s): Java does not record it, and under a wrong one members test absent; "+
				"explain with a known member shows which fits", f.Format, flag.name, choices)
		case flag.value != "" && flag.choices == nil:
			return fmt.Errorf("%s does not apply to --format %s", flag.name, f.Format)
		case flag.value != "" && !slices.Contains(flag.choices, flag.value):
			return fmt.Errorf("with --format %s, %s is one of %s; got %q", f.Format, flag.name, choices, flag.value)
		}
	}
	if f.Type != "" && f.Codec != "" {
		return f.KeyType().CheckCodec(f.Codec)
	}
	return nil
}

// usable returns the flags in lower case, if they are sound and suit where the filter is.
func (f Flags) usable(complete, inRedis bool) (Flags, error) {
	f = f.lower()
	switch err := f.check(complete); {
	case err != nil:
		return f, err
	case inRedis && !f.InRedis():
		return f, fmt.Errorf("a %s filter is a file; give its path", f.Format)
	case !inRedis && f.InRedis():
		return f, fmt.Errorf("a %s filter is in Redis; give its address, as redis://HOST:PORT/NAME", f.Format)
	}
	return f, nil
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
