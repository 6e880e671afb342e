package block

import (
	"encoding/binary"
	"slices"
)

// DigestBytes is the size of a stored digest: the hash alone, from which the rest follows.
func (h Hasher) DigestBytes() int { return 8 << One(h.Wide) }

// AppendDigests appends digests of this Hasher in their stored form.
func (h Hasher) AppendDigests(dst []byte, digests []Digest) []byte {
	dst = slices.Grow(dst, len(digests)*h.DigestBytes())
	for _, d := range digests {
		if dst = binary.LittleEndian.AppendUint64(dst, d.Lo); h.Wide {
			dst = binary.LittleEndian.AppendUint64(dst, d.Hi)
		}
	}
	return dst
}

// ParseDigests appends the digests that AppendDigests stored.
func (h Hasher) ParseDigests(dst []Digest, stored []byte) []Digest {
	for ; len(stored) >= h.DigestBytes(); stored = stored[h.DigestBytes():] {
		d := widen(binary.LittleEndian.Uint64(stored))
		if h.Wide {
			d.Hi = binary.LittleEndian.Uint64(stored[8:])
		}
		dst = append(dst, d)
	}
	return dst
}
