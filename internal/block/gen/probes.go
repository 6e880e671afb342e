package main

import (
	asm "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The kernels that add keys of several probes. Their spots hold a block's index, not a fraction.

const locating = "words *uint64, shards, partBlocks uint64, probes int, digests *uint64, n int, spots *uint64"

// fetchProbes locates every probe of some digests, and fetches the blocks as hashKeys does.
func fetchProbes() {
	asm.TEXT("fetchProbesBMI2", asm.NOSPLIT, "func("+locating+")")
	asm.Pragma("noescape")
	words, partBlocks, digests, n, spots := load("words"), load("partBlocks"), load("digests"), load("n"), load("spots")
	paced := asm.GP64()
	asm.LEAQ(op.Mem{Base: spots, Disp: 16 * fetchLag}, paced)

	asm.Label("key")
	locateKey(words, partBlocks, digests, spots, func(scratch reg.Register) {
		asm.CMPQ(spots, paced)
		asm.JB(op.LabelRef("early"))
		asm.MOVQ(op.Mem{Base: spots, Disp: -16 * fetchLag}, scratch)
		asm.SHLQ(op.Imm(6), scratch)
		asm.MOVQ(op.Mem{Base: words, Index: scratch, Scale: 1}, scratch)
		asm.Label("early")
	})
	asm.DECQ(n)
	asm.JNZ(op.LabelRef("key"))
	asm.RET()
}

// setProbes sets the blocks of n keys, and answers for each whether a bit of any was clear.
func setProbes(constants op.Mem) {
	asm.TEXT("setProbesAVX2", asm.NOSPLIT, "func(words *uint64, probes int, spots *uint64, n int, answers *bool)")
	asm.Pragma("noescape")
	m := newMasker(constants).inRegisters()
	words, spots, n, answers := load("words"), load("spots"), load("n"), load("answers")
	asm.Label("key")
	setKey(m, words, spots, answers)
	asm.DECQ(n)
	asm.JNZ(op.LabelRef("key"))
	asm.VZEROUPPER()
	asm.RET()
}

// addProbes is fetchProbes and setProbes in one loop, so that keys are set while later ones are fetched.
func addProbes(constants op.Mem) {
	const lag = 64 // probes
	asm.TEXT("addProbesAVX2", asm.NOSPLIT, "func("+locating+", answers *bool)")
	asm.Pragma("noescape")
	m := newMasker(constants).inRegisters()
	words, partBlocks, digests, n, spots := load("words"), load("partBlocks"), load("digests"), load("n"), load("spots")
	due, answers := load("spots"), load("answers")

	asm.Label("key")
	locateKey(words, partBlocks, digests, spots, func(reg.Register) {})
	asm.DECQ(n)
	asm.JZ(op.LabelRef("due"))
	ripe := asm.GP64()
	asm.LEAQ(op.Mem{Base: due, Disp: 16 * lag}, ripe)
	asm.CMPQ(spots, ripe)
	asm.JBE(op.LabelRef("key"))

	asm.Label("due")
	setKey(m, words, due, answers)
	asm.TESTQ(n, n)
	asm.JNZ(op.LabelRef("key"))
	asm.CMPQ(due, spots)
	asm.JB(op.LabelRef("due"))
	asm.VZEROUPPER()
	asm.RET()
}

// locateKey writes one key's spots and prefetches their blocks. It advances digests and spots.
func locateKey(words, partBlocks, digests, spots reg.Register, afterPrefetch func(scratch reg.Register)) {
	part, x, pattern, left := asm.GP64(), asm.GP64(), asm.GP64(), load("probes")
	asm.Load(asm.Param("shards"), reg.RDX)
	asm.MULXQ(op.Mem{Base: digests}, x, part)
	asm.MOVQ(op.Mem{Base: digests, Disp: 8}, pattern)
	asm.IMULQ(left, part)
	asm.IMULQ(partBlocks, part)

	asm.Label("locate")
	block := asm.GP64()
	asm.MOVQ(x, reg.RDX)
	asm.MULXQ(partBlocks, block, block)
	asm.ADDQ(part, block)
	asm.MOVQ(block, op.Mem{Base: spots})
	asm.MOVQ(pattern, op.Mem{Base: spots, Disp: 8})
	asm.SHLQ(op.Imm(6), block)
	asm.PREFETCHT1(op.Mem{Base: words, Index: block, Scale: 1})
	afterPrefetch(block)
	asm.ADDQ(op.Imm(16), spots)
	asm.DECQ(left)
	asm.JZ(op.LabelRef("located"))
	addFold := func(from, to reg.Register) { // a round of Digest.next
		asm.MOVQ(op.U64(0x9e3779b97f4a7c15), reg.RDX)
		asm.MULXQ(from, reg.RDX, block)
		asm.XORQ(reg.RDX, block)
		asm.ADDQ(block, to)
	}
	addFold(pattern, x)
	addFold(x, pattern)
	asm.ADDQ(partBlocks, part)
	asm.JMP(op.LabelRef("locate"))

	asm.Label("located")
	asm.ADDQ(op.Imm(16), digests)
}

// setKey sets one key's blocks and answers for it. It advances spots and answers.
func setKey(m masker, words, spots, answers reg.Register) {
	left, lacks := load("probes"), asm.YMM()
	asm.VPXOR(lacks, lacks, lacks)
	asm.Label("set")
	block := asm.GP64()
	asm.MOVQ(op.Mem{Base: spots}, block)
	asm.SHLQ(op.Imm(6), block)
	asm.ADDQ(words, block)
	for i, mask := range m.masks(op.Mem{Base: spots, Disp: 8}) {
		half, missing := vector(op.Mem{Base: block, Disp: 32 * i}), asm.YMM()
		asm.VPANDN(mask, half, missing)
		asm.VPOR(missing, lacks, lacks)
		asm.VPOR(mask, half, half)
		asm.VMOVDQU(half, op.Mem{Base: block, Disp: 32 * i})
	}
	asm.ADDQ(op.Imm(16), spots)
	asm.DECQ(left)
	asm.JNZ(op.LabelRef("set"))
	asm.VPTEST(lacks, lacks)
	asm.SETNE(op.Mem{Base: answers})
	asm.INCQ(answers)
}
