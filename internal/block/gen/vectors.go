package main

import (
	asm "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A step does its work on one block and writes its answer.
type step func(m masker, block op.Mem, pattern, answer op.Op)

// declareConstants lays out the four vectors of a masker.
func declareConstants() op.Mem {
	const zeroes = 0x8080808080808000 // for VPSHUFB: take one byte, and clear the other seven
	constants := asm.GLOBL("constants", asm.RODATA|asm.NOPTR)
	const sixBits = 0x3f3f3f3f3f3f3f3f
	for i, word := range []uint64{
		1, 1, 1, 1,
		sixBits, sixBits, sixBits, sixBits,
		zeroes, zeroes + 1, zeroes + 2, zeroes + 3,
		zeroes + 4, zeroes + 5, zeroes + 6, zeroes + 7,
	} {
		asm.DATA(8*i, op.U64(word))
	}
	return constants
}

// masker turns a pattern into the two halves of a block's mask.
type masker struct {
	ones    reg.VecVirtual
	sixBits op.Op
	spread  [2]op.Op // move a pattern's bytes into their lanes
}

// newMasker leaves in memory what a single use need not load.
func newMasker(constants op.Mem) masker {
	return masker{vector(constants), constants.Offset(32), [2]op.Op{constants.Offset(64), constants.Offset(96)}}
}

func (m masker) inRegisters() masker {
	return masker{m.ones, vector(m.sixBits), [2]op.Op{vector(m.spread[0]), vector(m.spread[1])}}
}

func vector(from op.Op) reg.VecVirtual {
	v := asm.YMM()
	asm.VMOVDQU(from, v)
	return v
}

// shifts gives each lane the number of its bit.
func (m masker) shifts(pattern op.Op) (halves [2]reg.VecVirtual) {
	indexes := asm.YMM()
	asm.VPBROADCASTQ(pattern, indexes)
	asm.VPAND(m.sixBits, indexes, indexes)
	for i := range halves {
		halves[i] = asm.YMM()
		asm.VPSHUFB(m.spread[i], indexes, halves[i])
	}
	return halves
}

func (m masker) masks(pattern op.Op) [2]reg.VecVirtual {
	halves := m.shifts(pattern)
	for _, half := range halves {
		asm.VPSLLVQ(half, m.ones, half)
	}
	return halves
}

// test answers whether the block has every bit of the pattern.
func (m masker) test(block op.Mem, pattern, answer op.Op) {
	halves := m.shifts(pattern)
	for i, half := range halves {
		asm.VPSRLVQ(half, vector(block.Offset(32*i)), half)
	}
	asm.VPAND(halves[0], halves[1], halves[0])
	asm.VPTEST(m.ones, halves[0])
	asm.SETCS(answer)
}

// set answers whether it lacked one. It stores even if not: a branch on that would be a coin toss.
func (m masker) set(block op.Mem, pattern, answer op.Op) { setMasks(block, m.masks(pattern), answer) }

func setMasks(block op.Mem, masks [2]reg.VecVirtual, answer op.Op) {
	for i, mask := range masks {
		half, whole := vector(block.Offset(32*i)), asm.YMM()
		asm.VPOR(mask, half, whole)
		asm.VMOVDQU(whole, block.Offset(32*i))
		asm.VPANDN(mask, half, mask)
	}
	asm.VPOR(masks[0], masks[1], masks[0])
	asm.VPTEST(masks[0], masks[0])
	asm.SETNE(answer)
}
