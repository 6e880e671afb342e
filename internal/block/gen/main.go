// Command gen writes the amd64 kernels of package block. kernel.go there is their specification.
package main

import (
	asm "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	asm.ConstraintExpr("!purego")
	constants := declareConstants()
	single("testAVX2", constants, test)
	single("setAVX2", constants, set)
	batch("testManyAVX2", constants, test)
	batch("setManyAVX2", constants, set)
	prefetch()
	probeKey(constants)
	testKeys(constants)
	fetchKeys()
	hashWide()
	fetchProbes()
	setProbes(constants)
	addProbes(constants)
	tables := declareTables()
	testKeysAVX512(tables)
	fetchKeysAVX512(tables)
	asm.Generate()
}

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

func (m masker) masks(pattern op.Op) (halves [2]reg.VecVirtual) {
	indexes := asm.YMM()
	asm.VPBROADCASTQ(pattern, indexes)
	asm.VPAND(m.sixBits, indexes, indexes)
	for i := range halves {
		halves[i] = asm.YMM()
		asm.VPSHUFB(m.spread[i], indexes, halves[i])
		asm.VPSLLVQ(halves[i], m.ones, halves[i])
	}
	return halves
}

// A step does its work on one block and writes its answer.
type step func(block op.Mem, masks [2]reg.VecVirtual, answer op.Op)

// missing loads the block and leaves the zero flag set if it has every bit of the masks.
func missing(block op.Mem, masks [2]reg.VecVirtual) (halves [2]reg.VecVirtual) {
	var lacks [2]reg.VecVirtual
	for i := range halves {
		halves[i], lacks[i] = asm.YMM(), asm.YMM()
		asm.VMOVDQU(block.Offset(32*i), halves[i])
		asm.VPANDN(masks[i], halves[i], lacks[i])
	}
	asm.VPOR(lacks[0], lacks[1], lacks[0])
	asm.VPTEST(lacks[0], lacks[0])
	return halves
}

func test(block op.Mem, masks [2]reg.VecVirtual, answer op.Op) {
	missing(block, masks)
	asm.SETEQ(answer)
}

// set stores even when nothing changed: a branch on that would be a coin toss.
func set(block op.Mem, masks [2]reg.VecVirtual, answer op.Op) {
	for i, half := range missing(block, masks) {
		asm.VPOR(masks[i], half, half)
		asm.VMOVDQU(half, block.Offset(32*i))
	}
	asm.SETNE(answer)
}

func single(name string, constants op.Mem, do step) {
	asm.TEXT(name, asm.NOSPLIT, "func(block *[8]uint64, pattern uint64) bool")
	asm.Pragma("noescape")
	block := asm.Load(asm.Param("block"), asm.GP64())
	masks := newMasker(constants).masks(op.NewParamAddr("pattern", 8))
	do(op.Mem{Base: block}, masks, op.NewParamAddr("ret", 16))
	asm.VZEROUPPER()
	asm.RET()
}

func batch(name string, constants op.Mem, do step) {
	asm.TEXT(name, asm.NOSPLIT, "func(words *uint64, span uint64, spots *uint64, n int, answers *bool)")
	asm.Pragma("noescape")
	m := newMasker(constants).inRegisters()
	words, spots, n := load("words"), load("spots"), load("n")
	answers := load("answers")
	asm.Load(asm.Param("span"), reg.RDX)
	asm.ADDQ(n, answers)
	asm.NEGQ(n)
	asm.Label("loop")
	offset := asm.GP64()
	asm.MULXQ(op.Mem{Base: spots}, offset, offset) // one register for both halves keeps the high one
	asm.SHLQ(op.Imm(6), offset)
	do(op.Mem{Base: words, Index: offset, Scale: 1}, m.masks(op.Mem{Base: spots, Disp: 8}),
		op.Mem{Base: answers, Index: n, Scale: 1})
	asm.ADDQ(op.Imm(16), spots)
	asm.INCQ(n)
	asm.JNZ(op.LabelRef("loop"))
	asm.VZEROUPPER()
	asm.RET()
}

// prefetch uses only what every amd64 processor has.
func prefetch() {
	asm.TEXT("prefetchBlocks", asm.NOSPLIT, "func(words *uint64, span uint64, spots *uint64, n int)")
	asm.Pragma("noescape")
	words, span, spots, n := load("words"), load("span"), load("spots"), load("n")
	asm.Label("loop")
	asm.MOVQ(op.Mem{Base: spots}, reg.RAX)
	asm.MULQ(span)
	asm.SHLQ(op.Imm(6), reg.RDX)
	asm.PREFETCHT1(op.Mem{Base: words, Index: reg.RDX, Scale: 1})
	asm.ADDQ(op.Imm(16), spots)
	asm.DECQ(n)
	asm.JNZ(op.LabelRef("loop"))
	asm.RET()
}

func load(param string) reg.Register { return asm.Load(asm.Param(param), asm.GP64()) }
