package main

import (
	asm "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The kernels that work on one block for each spot.

// The words of a block.layout.
const (
	layoutWords  = 0
	layoutSpan   = 3
	layoutShards = 4
	layoutSkip   = 5
	layoutSize   = 6
)

// locate gives the address of the block of the spot whose Lo is in RDX.
func locate(layout reg.Register, skips bool) op.Mem {
	block := asm.GP64()
	asm.MULXQ(word(layout, layoutSpan), block, block) // one register for both halves keeps the high one
	if skips {
		shard := asm.GP64()
		asm.MULXQ(word(layout, layoutShards), shard, shard)
		asm.IMULQ(word(layout, layoutSkip), shard)
		asm.ADDQ(shard, block)
	}
	asm.SHLQ(op.Imm(6), block)
	asm.ADDQ(word(layout, layoutWords), block)
	return op.Mem{Base: block}
}

func single(name string, constants op.Mem, do step) {
	asm.TEXT(name, asm.NOSPLIT, "func(block *[8]uint64, pattern uint64) bool")
	asm.Pragma("noescape")
	do(newMasker(constants), op.Mem{Base: load("block")}, op.NewParamAddr("pattern", 8), op.NewParamAddr("ret", 16))
	asm.VZEROUPPER()
	asm.RET()
}

func batch(name string, constants op.Mem, do step) {
	asm.TEXT(name, asm.NOSPLIT, "func(layout, spots *uint64, n int, answers *bool)")
	asm.Pragma("noescape")
	m := newMasker(constants).inRegisters()
	layout, spots, n, answers := load("layout"), load("spots"), load("n"), load("answers")
	loop := func(label string, unrolled int, skips bool) {
		asm.Label(label)
		asm.CMPQ(n, op.Imm(uint64(unrolled)))
		asm.JB(op.LabelRef(label + "Done"))
		for i := range unrolled {
			asm.MOVQ(word(spots, 2*i), reg.RDX)
			do(m, locate(layout, skips), word(spots, 2*i+1), op.Mem{Base: answers, Disp: i})
		}
		asm.ADDQ(op.Imm(uint64(16*unrolled)), spots)
		asm.ADDQ(op.Imm(uint64(unrolled)), answers)
		asm.SUBQ(op.Imm(uint64(unrolled)), n)
		asm.JMP(op.LabelRef(label))
		asm.Label(label + "Done")
	}
	asm.CMPQ(word(layout, layoutSkip), op.Imm(0))
	asm.JNE(op.LabelRef("skipping"))
	loop("plain", 4, false)
	loop("skipping", 4, true)
	loop("rest", 1, true)
	asm.VZEROUPPER()
	asm.RET()
}

// Batches prefetch into L2 (T1): on a Golden Cove core that measured a quarter faster out of
// cache than into L1, which has fewer misses in flight.
func prefetch() {
	asm.TEXT("prefetchBMI2", asm.NOSPLIT, "func(layout, spots *uint64, n int)")
	asm.Pragma("noescape")
	layout, spots, n := load("layout"), load("spots"), load("n")
	asm.Label("loop")
	asm.MOVQ(word(spots, 0), reg.RDX)
	asm.PREFETCHT1(locate(layout, true))
	asm.ADDQ(op.Imm(16), spots)
	asm.DECQ(n)
	asm.JNZ(op.LabelRef("loop"))
	asm.RET()
}
