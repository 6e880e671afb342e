package main

import (
	"fmt"

	asm "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// hashWide writes XXH3-128 of keys for as long as they have 17 to 128 bytes, as most URLs do.
func hashWide() {
	asm.TEXT("hashWide", asm.NOSPLIT, "func(secret *[16]uint64, seed uint64, keys *byte, stride, n int, digests *uint64) (done int)")
	asm.Pragma("noescape")
	secret, key, digests, done := load("secret"), load("keys"), load("digests"), asm.GP64()
	asm.XORQ(done, done)

	asm.Label("key")
	text, length, lo, hi := asm.GP64(), asm.GP64(), asm.GP64(), asm.GP64()
	asm.MOVQ(op.Mem{Base: key}, text)
	asm.MOVQ(op.Mem{Base: key, Disp: 8}, length)
	asm.LEAQ(op.Mem{Base: length, Disp: -17}, lo)
	asm.CMPQ(lo, op.Imm(128-17))
	asm.JA(op.LabelRef("decline"))
	asm.MOVQ(op.U64(prime1), lo)
	asm.IMULQ(length, lo)
	asm.XORQ(hi, hi)

	// mix adds 16 bytes to one half, and returns their sum, by which the other half is flipped.
	mix := func(half reg.Register, at op.Mem, word int) reg.Register {
		second, sum := asm.GP64(), asm.GP64()
		asm.MOVQ(at, reg.RDX)
		asm.MOVQ(at.Offset(8), second)
		asm.LEAQ(op.Mem{Base: reg.RDX, Index: second, Scale: 1}, sum)
		asm.XORQ(op.Mem{Base: secret, Disp: 8 * word}, reg.RDX)
		asm.XORQ(op.Mem{Base: secret, Disp: 8*word + 8}, second)
		asm.MULXQ(second, reg.RDX, second)
		asm.XORQ(reg.RDX, second)
		asm.ADDQ(second, half)
		return sum
	}
	pairLabel := func(pair int) string { return fmt.Sprint("pair", pair) }
	// URLs fall on either side of 64 bytes like a coin toss. So the third pair is mixed into
	// every key that is long enough to read it from, and then undone for those of up to 64.
	for pair, longest := range []uint64{32, 47, 96} {
		asm.CMPQ(length, op.Imm(longest))
		asm.JBE(op.LabelRef(pairLabel(pair)))
	}
	for pair := 3; pair >= 0; pair-- { // 16 bytes from each end, moving outwards
		if pair < 3 {
			asm.Label(pairLabel(pair))
		}
		loBefore, hiBefore := asm.GP64(), asm.GP64()
		if pair == 2 {
			asm.MOVQ(lo, loBefore)
			asm.MOVQ(hi, hiBefore)
		}
		front := mix(lo, op.Mem{Base: text, Disp: 16 * pair}, 4*pair)
		back := mix(hi, op.Mem{Base: text, Index: length, Scale: 1, Disp: -16 * (pair + 1)}, 4*pair+2)
		asm.XORQ(back, lo)
		asm.XORQ(front, hi)
		if pair == 2 {
			asm.CMPQ(length, op.Imm(64))
			asm.CMOVQLS(loBefore, lo)
			asm.CMOVQLS(hiBefore, hi)
		}
	}

	scratch := asm.GP64()
	multiply := func(r reg.Register, by uint64) {
		asm.MOVQ(op.U64(by), scratch)
		asm.IMULQ(scratch, r)
	}
	avalanche := func() {
		xorShift(37, nil)
		multiply(reg.RDX, mixer16)
		xorShift(32, nil)
	}
	asm.LEAQ(op.Mem{Base: lo, Index: hi, Scale: 1}, reg.RDX)
	avalanche()
	asm.MOVQ(reg.RDX, op.Mem{Base: digests})
	asm.SUBQ(op.NewParamAddr("seed", 8), length)
	multiply(lo, prime1)
	multiply(hi, prime4)
	multiply(length, prime2)
	asm.LEAQ(op.Mem{Base: lo, Index: hi, Scale: 1}, reg.RDX)
	asm.ADDQ(length, reg.RDX)
	avalanche()
	asm.NEGQ(reg.RDX)
	asm.MOVQ(reg.RDX, op.Mem{Base: digests, Disp: 8})

	asm.ADDQ(op.Imm(16), digests)
	asm.ADDQ(op.NewParamAddr("stride", 24), key)
	asm.INCQ(done)
	asm.CMPQ(done, op.NewParamAddr("n", 32))
	asm.JB(op.LabelRef("key"))
	asm.Label("decline")
	asm.Store(done, asm.Return("done"))
	asm.RET()
}

// XXH3's constants.
const (
	prime1  = 0x9e3779b185ebca87
	prime2  = 0xc2b2ae3d27d4eb4f
	prime4  = 0x85ebca77c2b2ae63
	mixer16 = 0x165667919e3779f9
)
