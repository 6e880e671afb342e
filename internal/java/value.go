// Package java holds what the formats under compat share: Java's values, its strings, and its
// arithmetic for sizing a classic Bloom filter.
package java

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/bloomgate/bloomgate/internal/spell"
)

// Type is the type that a filter's keys have in Java. No format records it.
type Type string

// The types, by their names on the command line.
const (
	String Type = "string"
	Long   Type = "long"
	Int    Type = "int"
	Chars  Type = "chars" // a String that Guava hashes as UTF-16
	Bytes  Type = "bytes"
)

// Types lists every Type.
var Types = []Type{String, Long, Int, Chars, Bytes}

// IsNumber reports whether a Value of the type is in its Number.
func (t Type) IsNumber() bool { return t == Long || t == Int }

// CodecTypes lists the types that each of Redisson's codecs can write, by the codec's name.
var CodecTypes = map[string][]Type{
	"kryo5":       {String, Long, Int, Bytes},
	"marshalling": {String, Long, Int, Bytes},
	"jackson":     {String, Long, Int, Bytes},
	"string":      {String, Long, Int}, // of a byte[] it writes the address
	"bytes":       {Bytes},
}

// CheckCodec refuses a codec that is unknown or cannot write the type.
func (t Type) CheckCodec(codec string) error {
	switch types := CodecTypes[codec]; {
	case types == nil:
		return fmt.Errorf("%q is no Redisson codec; name the one that the Java side uses", codec)
	case !slices.Contains(types, t):
		return fmt.Errorf("the Redisson codec %s takes keys of the types %v, not %s", codec, types, t)
	}
	return nil
}

// Key is the Go form of a Type.
type Key interface {
	string | []byte | int64 | int32
}

// Value is one key. Its Type says which field holds it.
type Value struct {
	Text   string
	Number int64
}

// TypeOf is the Type that K stands for.
func TypeOf[K Key]() Type {
	switch any((*K)(nil)).(type) {
	case *string:
		return String
	case *int64:
		return Long
	case *int32:
		return Int
	}
	return Bytes
}

// ValueOf views a key. It shares the memory of a byte slice, so it must not be kept.
func ValueOf[K Key](key K) (v Value) {
	switch key := any(&key).(type) {
	case *string:
		v.Text = *key
	case *[]byte:
		v.Text = unsafe.String(unsafe.SliceData(*key), len(*key))
	case *int64:
		v.Number = *key
	case *int32:
		v.Number = int64(*key)
	}
	return v
}

// Parse reads a key that is given as text: a decimal for a number, and the text's own bytes
// for Bytes. The error wraps errs.InvalidKey.
func (t Type) Parse(key string) (Value, error) {
	value, cause := t.parse(key)
	if cause != nil {
		return Value{}, spell.Invalid(key, cause)
	}
	return value, nil
}

// Check gives the cause for which Parse would refuse a key, or nil.
func (t Type) Check(key string) error {
	_, cause := t.parse(key)
	return cause
}

func (t Type) parse(key string) (Value, error) {
	switch t {
	case Long:
		return parseNumber(key, t, math.MinInt64, math.MaxInt64)
	case Int:
		return parseNumber(key, t, math.MinInt32, math.MaxInt32)
	case String, Chars:
		if !isText(key) {
			return Value{}, errors.New("it is not UTF-8, so it names no Java string")
		}
	case Bytes:
	}
	return Value{Text: key}, nil
}

func parseNumber(key string, t Type, least, most int64) (Value, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(key), 10, 64)
	if err != nil || n < least || n > most {
		return Value{}, fmt.Errorf("a Java %s is a decimal from %d to %d", t, least, most)
	}
	return Value{Number: n}, nil
}
