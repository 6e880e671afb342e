package redisson

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/bloomgate/bloomgate/internal/java"
)

// Codec turns a key into the bytes that are hashed. It must be the one that the Java side uses.
type Codec string

// The codecs, each as its constructor without arguments makes it.
const (
	Kryo5Codec       Codec = "kryo5"       // the default from Redisson 3.19.0
	MarshallingCodec Codec = "marshalling" // the default from 3.13.0 to 3.18
	JSONJacksonCodec Codec = "jackson"     // JsonJacksonCodec
	StringCodec      Codec = "string"      // also LongCodec, which writes the same; not for []byte
	ByteArrayCodec   Codec = "bytes"       // only for []byte
)

func (c Codec) append(dst []byte, t java.Type, v java.Value) []byte {
	switch {
	case c == Kryo5Codec:
		return appendKryo(dst, t, v)
	case c == MarshallingCodec:
		return appendRiver(dst, t, v)
	case c == JSONJacksonCodec:
		return appendJackson(dst, t, v)
	case c == ByteArrayCodec:
		return append(dst, v.Text...)
	case t.IsNumber():
		return strconv.AppendInt(dst, v.Number, 10)
	}
	return append(dst, java.UTF8(v.Text)...)
}

// appendKryo writes the number of the value's class, and then the value.
func appendKryo(dst []byte, t java.Type, v java.Value) []byte {
	switch t {
	case java.Int:
		return binary.AppendVarint(append(dst, 0x02), v.Number)
	case java.Long:
		// Kryo's ninth byte carries eight bits, where Go's varint goes on to a tenth.
		dst = append(dst, 0x09)
		rest := uint64(v.Number<<1 ^ v.Number>>63)
		for i := 0; i < 8 && rest >= 0x80; i, rest = i+1, rest>>7 {
			dst = append(dst, byte(rest)|0x80)
		}
		return append(dst, byte(rest))
	case java.Bytes:
		dst = append(dst, 0x01, 0x00, '[', 'B'|0x80) // the class has no number, so it is named
		return append(binary.AppendUvarint(dst, uint64(len(v.Text))+1), v.Text...)
	default:
		return appendKryoString(append(dst, 0x03), v.Text)
	}
}

func appendKryoString(dst []byte, s string) []byte {
	if len(s) >= 2 && len(s) <= 32 && !strings.ContainsFunc(s, func(r rune) bool { return r >= 0x80 }) {
		dst = append(dst, s...)
		dst[len(dst)-1] |= 0x80 // marks the end
		return dst
	}
	if n := uint64(java.Length(s)) + 1; n < 64 {
		dst = append(dst, 0x80|byte(n))
	} else {
		dst = binary.AppendUvarint(append(dst, 0xc0|byte(n%64)), n/64)
	}
	for unit := range java.Units(s) {
		dst = java.AppendUnit(dst, unit)
	}
	return dst
}

// appendRiver writes version 4 of JBoss Marshalling's River protocol.
func appendRiver(dst []byte, t java.Type, v java.Value) []byte {
	const emptyString, emptyArray, ofBytes = 0x3d, 0x41, 0x21
	dst = append(dst, 0x04)
	switch t {
	case java.Int:
		return binary.BigEndian.AppendUint32(append(dst, 0x4b), uint32(v.Number))
	case java.Long:
		return binary.BigEndian.AppendUint64(append(dst, 0x4c), uint64(v.Number))
	case java.Bytes:
		return append(append(appendRiverLength(dst, emptyArray, len(v.Text)), ofBytes), v.Text...)
	default:
		return java.AppendModifiedUTF8(appendRiverLength(dst, emptyString, java.Length(v.Text)), v.Text)
	}
}

// appendRiverLength picks among four tags in a row, for lengths of 0, 1, 2 and 4 bytes.
// As zero has its own tag, the largest length of each width wraps to zero.
func appendRiverLength(dst []byte, emptyTag byte, n int) []byte {
	switch {
	case n == 0:
		return append(dst, emptyTag)
	case n <= 1<<8:
		return append(dst, emptyTag+1, byte(n))
	case n <= 1<<16:
		return binary.BigEndian.AppendUint16(append(dst, emptyTag+2), uint16(n))
	}
	return binary.BigEndian.AppendUint32(append(dst, emptyTag+3), uint32(n))
}

func appendJackson(dst []byte, t java.Type, v java.Value) []byte {
	switch t {
	case java.Int:
		return strconv.AppendInt(dst, v.Number, 10)
	case java.Long:
		return append(strconv.AppendInt(append(dst, `["java.lang.Long",`...), v.Number, 10), ']')
	case java.Bytes:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), []byte(v.Text)), '"')
	default:
		return append(appendJacksonText(append(dst, '"'), v.Text), '"')
	}
}

// appendJacksonText cannot be encoding/json, which escapes other characters, and in lower case.
func appendJacksonText(dst []byte, s string) []byte {
	const special, escaped = "\"\\\b\t\n\f\r", `"\btnfr`
	for unit := range java.Units(s) {
		if i := strings.IndexRune(special, rune(unit)); i >= 0 {
			dst = append(dst, '\\', escaped[i])
		} else if unit < 0x20 || utf16.IsSurrogate(rune(unit)) {
			dst = fmt.Appendf(dst, `\u%04X`, unit)
		} else {
			dst = java.AppendUnit(dst, unit)
		}
	}
	return dst
}
