package main

import (
	asm "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// hasher emits XXH3-64 for one kind of key. The hash ends in RDX; a key of under 4 or over 128
// bytes jumps to the label "decline".
type hasher struct {
	params
	kind string
}

func (h hasher) label(name string) string { return h.kind + name }

func (h hasher) ref(name string) op.LabelRef { return op.LabelRef(h.label(name)) }

// hash emits the hash and then what follows it, which must end in a return or a jump. The path
// of 9 to 16 bytes runs straight through; the others lie after it and jump back.
func (h hasher) hash(key reg.Register, follow func()) {
	if h.kind == "integers" {
		asm.RORXQ(op.Imm(32), op.Mem{Base: key}, reg.RDX)
		h.mixShort(op.Imm(8))
		follow()
		return
	}
	text, length, scratch := asm.GP64(), asm.GP64(), asm.GP64()
	asm.MOVQ(op.Mem{Base: key}, text)
	asm.MOVQ(op.Mem{Base: key, Disp: 8}, length)
	fromStart := func(offset int) op.Mem { return op.Mem{Base: text, Disp: offset} }
	fromEnd := func(offset int) op.Mem { return op.Mem{Base: text, Index: length, Scale: 1, Disp: -offset} }
	asm.LEAQ(op.Mem{Base: length, Disp: -9}, scratch)
	asm.CMPQ(scratch, op.Imm(16-9))
	asm.JA(h.ref("Other"))

	last, sum := asm.GP64(), asm.GP64()
	folded := h.fold(fromStart(0), fromEnd(8), last, paramFlip16)
	asm.BSWAPQ(reg.RDX)
	asm.LEAQ(op.Mem{Base: length, Index: last, Scale: 1}, sum)
	asm.ADDQ(reg.RDX, sum)
	asm.ADDQ(folded, sum)
	asm.Label(h.label("Avalanche"))
	asm.MOVQ(sum, reg.RDX)
	asm.SHRQ(op.Imm(37), sum)
	asm.XORQ(sum, reg.RDX)
	asm.IMULQ(h.at(paramMixer16), reg.RDX)
	xorShift(32, nil)
	asm.Label(h.label("Hashed"))
	follow()

	asm.Label(h.label("Other"))
	asm.CMPQ(length, op.Imm(16))
	asm.JA(h.ref("Long"))
	asm.CMPQ(length, op.Imm(4))
	asm.JB(op.LabelRef("decline"))
	asm.MOVL(fromStart(0), reg.EDX)
	asm.MOVL(fromEnd(4), scratch.As32())
	asm.SHLQ(op.Imm(32), reg.RDX)
	asm.ORQ(scratch, reg.RDX)
	h.mixShort(length)
	asm.JMP(h.ref("Hashed"))

	asm.Label(h.label("Long"))
	asm.CMPQ(length, op.U32(128))
	asm.JA(op.LabelRef("decline"))
	asm.MOVQ(length, sum)
	asm.IMULQ(h.at(paramPrime), sum)
	for pair := range 4 { // 16 bytes from each end, moving inwards
		if pair > 0 {
			asm.CMPQ(length, op.Imm(uint64(32*pair)))
			asm.JBE(h.ref("Avalanche"))
		}
		front, back := 16*pair, 16*(pair+1)
		asm.ADDQ(h.fold(fromStart(front), fromStart(front+8), last, paramSecret+4*pair), sum)
		asm.ADDQ(h.fold(fromEnd(back), fromEnd(back-8), last, paramSecret+4*pair+2), sum)
	}
	asm.JMP(h.ref("Avalanche"))
}

// fold flips two words by two of the secret, leaving them in RDX and second, and returns the
// halves of their product XORed together.
func (h hasher) fold(a, b op.Mem, second reg.Register, secret int) reg.Register {
	low, high := asm.GP64(), asm.GP64()
	asm.MOVQ(a, reg.RDX)
	asm.MOVQ(b, second)
	asm.XORQ(h.at(secret), reg.RDX)
	asm.XORQ(h.at(secret+1), second)
	asm.MULXQ(second, low, high)
	asm.XORQ(high, low)
	return low
}

// mixShort finishes a key of 4 to 8 bytes, whose first and last four are in RDX.
func (h hasher) mixShort(length op.Op) {
	a, b := asm.GP64(), asm.GP64()
	asm.XORQ(h.at(paramFlip8), reg.RDX)
	asm.RORXQ(op.Imm(64-49), reg.RDX, a)
	asm.RORXQ(op.Imm(64-24), reg.RDX, b)
	asm.XORQ(a, reg.RDX)
	asm.XORQ(b, reg.RDX)
	asm.IMULQ(h.at(paramMixer8), reg.RDX)
	xorShift(35, length)
	asm.IMULQ(h.at(paramMixer8), reg.RDX)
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
