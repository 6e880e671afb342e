package scheme

import (
	"net/netip"
	"slices"

	"github.com/bloomgate/bloomgate/internal/spell"
)

// A range is stored as blocks of these prefix lengths only, and a check tries one block of each.
// More lengths cost lookups and rate; fewer cut a range into more blocks. They are close where
// published ranges are common: IPv4 /16 to /24 takes at most two blocks, any other IPv4 prefix
// from /5 on at most eight, and so does IPv6 from /21 to /48. No prefix takes more than 256.
var (
	lengths4 = []int{32, 28, 24, 22, 20, 18, 16, 12, 8}
	lengths6 = []int{128, 120, 112, 104, 96, 88, 80, 72, 64, 56, 48, 44, 40, 36, 32, 28, 24, 16, 8}
)

func lengthsFor(addr netip.Addr) []int {
	if addr.Is4() {
		return lengths4
	}
	return lengths6
}

func newIPRule(options) (*Rule, error) {
	return &Rule{append: appendIP, stored: storedIP, tried: triedIP, covering: coveringIP, maxTried: len(lengths6)}, nil
}

func storedIP(dst *spell.Spellings, key string) error {
	rest, err := parseRange(key)
	if err != nil {
		return err
	}
	for {
		lengths, end := rest.firstBlock()
		if addBlocks(dst, rest.first, lengths[:1]); end == rest.last {
			return nil
		}
		rest.first = end.Next()
	}
}

// triedIP gives a range's first block and the blocks around it. Any stored range that holds the
// whole of this one has stored one of those.
func triedIP(dst *spell.Spellings, key string) error {
	span, err := parseRange(key)
	if err != nil {
		return err
	}
	lengths, _ := span.firstBlock()
	addBlocks(dst, span.first, lengths)
	return nil
}

func appendIP(dst []byte, key string) ([]byte, error) {
	span, err := parseRange(key)
	if err != nil {
		return nil, err
	}
	return span.appendTo(dst), nil
}

func coveringIP(key string) ([]string, error) {
	span, err := parseRange(key)
	if err != nil {
		return nil, err
	}
	entries := []string{string(span.appendTo(nil))}
	for length := span.hull().Bits(); length >= 0; length-- {
		entries = append(entries, string(appendBlock(nil, blockOf(span.first, length))))
	}
	return slices.Compact(entries), nil
}

// ipRange is the addresses from first to last, both included and of one family.
type ipRange struct{ first, last netip.Addr }

// firstBlock finds the largest block of a stored length that starts the range. It gives that
// length, followed by the shorter ones, and the block's last address.
func (r ipRange) firstBlock() (lengths []int, end netip.Addr) {
	lengths, end = lengthsFor(r.first), r.first
	for ; len(lengths) > 1 && end != r.last; lengths = lengths[1:] {
		larger := blockOf(r.first, lengths[1])
		last := lastOf(larger)
		if larger.Addr() != r.first || r.last.Less(last) {
			break
		}
		end = last
	}
	return lengths, end
}

// hull is the smallest prefix that holds the range.
func (r ipRange) hull() netip.Prefix {
	for length := r.first.BitLen(); ; length-- {
		if block := blockOf(r.first, length); block.Contains(r.last) {
			return block
		}
	}
}

func (r ipRange) appendTo(dst []byte) []byte {
	if hull := r.hull(); hull.Addr() == r.first && lastOf(hull) == r.last {
		return appendBlock(dst, hull)
	}
	return r.last.AppendTo(append(r.first.AppendTo(dst), '-'))
}

func blockOf(addr netip.Addr, length int) netip.Prefix {
	block, _ := addr.Prefix(length) // fails only for a length that the family lacks
	return block
}

func lastOf(block netip.Prefix) netip.Addr {
	bytes := block.Addr().As16()
	for i, free := 15, block.Addr().BitLen()-block.Bits(); free > 0; i, free = i-1, free-8 {
		bytes[i] |= 0xFF >> max(8-free, 0)
	}
	if block.Addr().Is4() {
		return netip.AddrFrom16(bytes).Unmap()
	}
	return netip.AddrFrom16(bytes)
}

func appendBlock(dst []byte, block netip.Prefix) []byte {
	if block.IsSingleIP() {
		return block.Addr().AppendTo(dst)
	}
	return block.AppendTo(dst)
}
