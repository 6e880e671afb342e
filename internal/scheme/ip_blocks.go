package scheme

import (
	"encoding/binary"
	"math/bits"
	"net/netip"

	"github.com/bloomgate/bloomgate/internal/spell"
)

// addBlocks spells the blocks of the given lengths around addr. A check needs up to 19, so each
// starts with a copy of the address's leading numbers: netip would format them anew every time.
func addBlocks(dst *spell.Spellings, addr netip.Addr, lengths []int) {
	if lengths[0] == addr.BitLen() {
		dst.Text = addr.AppendTo(dst.Text)
		dst.End()
		lengths = lengths[1:]
	}
	switch {
	case len(lengths) == 0:
	case addr.Is4():
		addBlocks4(dst, addr.As4(), lengths)
	default:
		addBlocks6(dst, addr.As16(), lengths)
	}
}

func addBlocks4(dst *spell.Spellings, octets [4]byte, lengths []int) {
	var (
		buffer [16]byte
		starts [4]int
	)
	text := buffer[:0]
	for i, octet := range octets[:3] {
		text = append(appendDecimal(text, octet), '.')
		starts[i+1] = len(text)
	}
	for _, length := range lengths {
		cut := length / 8
		out := appendDecimal(append(dst.Text, text[:starts[cut]]...), octets[cut]&^(0xFF>>(length%8)))
		dst.Text = appendDecimal(append(out, ".0.0.0/"[2*cut:]...), byte(length))
		dst.End()
	}
}

// Only the zeros that end a block become "::", which is not always netip's choice.
func addBlocks6(dst *spell.Spellings, bytes [16]byte, lengths []int) {
	var (
		buffer [40]byte
		groups [8]uint16
		starts [9]int
	)
	text := buffer[:0]
	for i := range groups {
		groups[i] = binary.BigEndian.Uint16(bytes[2*i:])
		text = append(appendGroup(text, groups[i]), ':')
		starts[i+1] = len(text)
	}
	for _, length := range lengths {
		cut, out := length/16, dst.Text
		if part := groups[cut] &^ (0xFFFF >> (length % 16)); part != 0 {
			if out = appendGroup(append(out, text[:starts[cut]]...), part); cut < 7 {
				out = append(out, "::"...)
			}
		} else {
			for cut > 0 && groups[cut-1] == 0 {
				cut--
			}
			out = append(append(out, text[:max(starts[cut]-1, 0)]...), "::"...)
		}
		dst.Text = appendDecimal(append(out, '/'), byte(length))
		dst.End()
	}
}

func appendDecimal(dst []byte, n byte) []byte {
	switch {
	case n >= 100:
		return append(dst, '0'+n/100, '0'+n/10%10, '0'+n%10)
	case n >= 10:
		return append(dst, '0'+n/10, '0'+n%10)
	}
	return append(dst, '0'+n)
}

func appendGroup(dst []byte, group uint16) []byte {
	for shift := (bits.Len16(group|1) - 1) &^ 3; shift >= 0; shift -= 4 {
		dst = append(dst, "0123456789abcdef"[group>>shift&0xF])
	}
	return dst
}
