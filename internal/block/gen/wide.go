package main

import (
	"fmt"

	asm "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// XXH3's constants that only its 128-bit form has.
const (
	prime2 = 0xc2b2ae3d27d4eb4f
	prime4 = 0x85ebca77c2b2ae63
)

// hashWide is XXH3-128 of 17 to 240 bytes, as most URLs have.
func hashWide(h hasher, key reg.Register, follow func(hi reg.Register)) {
	text, length, lo, hi := asm.GP64(), asm.GP64(), asm.GP64(), asm.GP64()
	asm.MOVQ(word(key, 0), text)
	asm.MOVQ(word(key, 1), length)
	asm.LEAQ(op.Mem{Base: length, Disp: -17}, lo)
	asm.CMPQ(lo, op.U32(240-17))
	asm.JA(h.decline)
	asm.MOVQ(h.at(secretPrime), lo)
	asm.IMULQ(length, lo)
	asm.XORQ(hi, hi)

	// mix adds 16 bytes to one half, and returns their sum, by which the other half is flipped.
	mix := func(half reg.Register, at op.Mem, secret int) reg.Register {
		second, sum := asm.GP64(), asm.GP64()
		asm.MOVQ(at, reg.RDX)
		asm.MOVQ(at.Offset(8), second)
		asm.LEAQ(op.Mem{Base: reg.RDX, Index: second, Scale: 1}, sum)
		asm.XORQ(h.at(secret), reg.RDX)
		asm.XORQ(h.at(secret+1), second)
		asm.MULXQ(second, reg.RDX, second)
		asm.XORQ(reg.RDX, second)
		asm.ADDQ(second, half)
		return sum
	}
	mixPair := func(front, back op.Mem, secret int) {
		frontSum := mix(lo, front, secret)
		asm.XORQ(mix(hi, back, secret+2), lo)
		asm.XORQ(frontSum, hi)
	}
	fromStart := func(offset int) op.Mem { return op.Mem{Base: text, Disp: offset} }
	fromEnd := func(offset int) op.Mem { return op.Mem{Base: text, Index: length, Scale: 1, Disp: -offset} }
	// Most URLs fall on either side of 64 bytes like a coin toss. So the third pair is mixed into
	// every key that is long enough to read it from, and then undone for those of up to 64.
	for pair, longest := range []uint32{32, 47, 96, 128} {
		asm.CMPQ(length, op.U32(longest))
		asm.JBE(h.ref(fmt.Sprint("Pair", pair)))
	}

	for pair := range 4 {
		mixPair(fromStart(32*pair), fromStart(32*pair+16), secretStart+4*pair)
	}
	for _, half := range []reg.Register{lo, hi} {
		h.avalanche(half)
		asm.MOVQ(reg.RDX, half)
	}
	for pair := range 3 {
		asm.CMPQ(length, op.U32(uint32(160+32*pair)))
		asm.JB(h.ref("Last"))
		mixPair(fromStart(128+32*pair), fromStart(144+32*pair), secretMiddle+4*pair)
	}
	asm.Label(h.label("Last"))
	mixPair(fromEnd(16), fromEnd(32), secretLastWide)
	asm.JMP(h.ref("Mixed"))

	loBefore, hiBefore := asm.AllocLocal(8), asm.AllocLocal(8) // no register is free
	for pair := 3; pair >= 0; pair-- {                         // 16 bytes from each end, moving outwards
		asm.Label(h.label(fmt.Sprint("Pair", pair)))
		if pair == 2 {
			asm.MOVQ(lo, loBefore)
			asm.MOVQ(hi, hiBefore)
		}
		mixPair(fromStart(16*pair), fromEnd(16*(pair+1)), secretStart+4*pair)
		if pair == 2 {
			asm.CMPQ(length, op.Imm(64))
			asm.CMOVQLS(loBefore, lo)
			asm.CMOVQLS(hiBefore, hi)
		}
	}
	asm.Label(h.label("Mixed"))

	both, scratch := asm.GP64(), asm.GP64()
	asm.LEAQ(op.Mem{Base: lo, Index: hi, Scale: 1}, both)
	asm.SUBQ(h.at(secretSeed), length)
	asm.IMULQ(h.at(secretPrime), lo)
	for _, term := range []struct {
		value reg.Register
		by    uint64
	}{{hi, prime4}, {length, prime2}} {
		asm.MOVQ(op.U64(term.by), scratch)
		asm.IMULQ(term.value, scratch)
		asm.ADDQ(scratch, lo)
	}
	h.avalanche(lo)
	asm.MOVQ(reg.RDX, hi)
	asm.NEGQ(hi)
	h.avalanche(both)
	follow(hi)
}
