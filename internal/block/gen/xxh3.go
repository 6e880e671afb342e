package main

import (
	asm "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The words of a block.secret.
const (
	secretGolden = iota
	secretMixer8
	secretMixer16
	secretPrime
	secretSeed
	secretFlip8
	secretFlip16
	secretStart    = secretFlip16 + 2
	secretMiddle   = secretStart + 16
	secretLast     = secretMiddle + 14
	secretLastWide = secretLast + 2
)

// A hashFunc emits the digest of the key at an address, with Lo in RDX, and then follow.
type hashFunc func(h hasher, key reg.Register, follow func(hi reg.Register))

type hasher struct {
	secret  reg.Register
	prefix  string      // of its labels
	decline op.LabelRef // for a key of a length that it lacks
}

func (h hasher) label(name string) string    { return h.prefix + name }
func (h hasher) ref(name string) op.LabelRef { return op.LabelRef(h.label(name)) }
func (h hasher) at(index int) op.Mem         { return word(h.secret, index) }

func (h hasher) widen() reg.Register {
	hi := asm.GP64()
	asm.MOVQ(h.at(secretGolden), hi)
	asm.IMULQ(reg.RDX, hi)
	return hi
}

func hashInteger(h hasher, key reg.Register, follow func(hi reg.Register)) {
	asm.RORXQ(op.Imm(32), op.Mem{Base: key}, reg.RDX)
	h.mixShort(op.Imm(8))
	follow(h.widen())
}

// hashNarrow is XXH3-64 of 4 to 240 bytes.
func hashNarrow(h hasher, key reg.Register, follow func(hi reg.Register)) {
	text, length, sum := asm.GP64(), asm.GP64(), asm.GP64()
	asm.MOVQ(word(key, 0), text)
	asm.MOVQ(word(key, 1), length)
	fromStart := func(offset int) op.Mem { return op.Mem{Base: text, Disp: offset} }
	fromEnd := func(offset int) op.Mem { return op.Mem{Base: text, Index: length, Scale: 1, Disp: -offset} }
	mix := func(at op.Mem, secret int) {
		folded, _ := h.fold(at, at.Offset(8), secret)
		asm.ADDQ(folded, sum)
	}
	asm.CMPQ(length, op.Imm(16))
	asm.JBE(h.ref("Short"))
	asm.CMPQ(length, op.U32(128))
	asm.JA(h.ref("Long"))
	asm.MOVQ(h.at(secretPrime), sum)
	asm.IMULQ(length, sum)
	for pair := range 4 { // 16 bytes from each end, moving inwards
		if pair > 0 {
			asm.CMPQ(length, op.Imm(uint64(32*pair)))
			asm.JBE(h.ref("Avalanche"))
		}
		mix(fromStart(16*pair), secretStart+4*pair)
		mix(fromEnd(16*(pair+1)), secretStart+4*pair+2)
	}
	asm.JMP(h.ref("Avalanche"))

	asm.Label(h.label("Long"))
	asm.CMPQ(length, op.U32(240))
	asm.JA(h.decline)
	asm.MOVQ(h.at(secretPrime), sum)
	asm.IMULQ(length, sum)
	for i := range 8 {
		mix(fromStart(16*i), secretStart+2*i)
	}
	h.avalanche(sum)
	asm.MOVQ(reg.RDX, sum)
	mix(fromEnd(16), secretLast)
	for i := range 7 {
		asm.CMPQ(length, op.U32(uint32(128+16*(i+1))))
		asm.JB(h.ref("Avalanche"))
		mix(fromStart(128+16*i), secretMiddle+2*i)
	}
	asm.JMP(h.ref("Avalanche"))

	asm.Label(h.label("Tiny"))
	asm.CMPQ(length, op.Imm(4))
	asm.JB(h.decline)
	asm.MOVL(fromStart(0), reg.EDX)
	asm.MOVL(fromEnd(4), sum.As32())
	asm.SHLQ(op.Imm(32), reg.RDX)
	asm.ORQ(sum, reg.RDX)
	h.mixShort(length)
	asm.JMP(h.ref("Hashed"))

	asm.Label(h.label("Short"))
	asm.CMPQ(length, op.Imm(8))
	asm.JBE(h.ref("Tiny"))
	folded, last := h.fold(fromStart(0), fromEnd(8), secretFlip16)
	asm.BSWAPQ(reg.RDX)
	asm.LEAQ(op.Mem{Base: length, Index: last, Scale: 1}, sum)
	asm.ADDQ(reg.RDX, sum)
	asm.ADDQ(folded, sum)

	asm.Label(h.label("Avalanche"))
	h.avalanche(sum)
	asm.Label(h.label("Hashed"))
	follow(h.widen())
}

// fold flips two words by two of the secret, leaving them in RDX and second, and returns the
// halves of their product XORed together.
func (h hasher) fold(a, b op.Mem, secret int) (folded, second reg.Register) {
	low, high, second := asm.GP64(), asm.GP64(), asm.GP64()
	asm.MOVQ(a, reg.RDX)
	asm.MOVQ(b, second)
	asm.XORQ(h.at(secret), reg.RDX)
	asm.XORQ(h.at(secret+1), second)
	asm.MULXQ(second, low, high)
	asm.XORQ(high, low)
	return low, second
}

// avalanche leaves its result in RDX.
func (h hasher) avalanche(sum reg.Register) {
	asm.MOVQ(sum, reg.RDX)
	asm.SHRQ(op.Imm(37), reg.RDX)
	asm.XORQ(sum, reg.RDX)
	asm.IMULQ(h.at(secretMixer16), reg.RDX)
	xorShift(32, nil)
}

// mixShort finishes a key of 4 to 8 bytes, whose first and last four are in RDX.
func (h hasher) mixShort(length op.Op) {
	a, b := asm.GP64(), asm.GP64()
	asm.XORQ(h.at(secretFlip8), reg.RDX)
	asm.RORXQ(op.Imm(64-49), reg.RDX, a)
	asm.RORXQ(op.Imm(64-24), reg.RDX, b)
	asm.XORQ(a, reg.RDX)
	asm.XORQ(b, reg.RDX)
	asm.IMULQ(h.at(secretMixer8), reg.RDX)
	xorShift(35, length)
	asm.IMULQ(h.at(secretMixer8), reg.RDX)
	xorShift(28, nil)
}

// xorShift is RDX ^= RDX>>bits + plus.
func xorShift(bits uint64, plus op.Op) {
	shifted := asm.GP64()
	asm.MOVQ(reg.RDX, shifted)
	asm.SHRQ(op.Imm(bits), shifted)
	if plus != nil {
		asm.ADDQ(plus, shifted)
	}
	asm.XORQ(shifted, reg.RDX)
}
