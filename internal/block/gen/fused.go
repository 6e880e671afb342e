package main

import (
	asm "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The kernels of block.Fused, which hash keys as they probe. fused.go there explains the
// parameters and has the same indexes.
const (
	paramKeys = iota
	paramWords
	paramBlocks
	paramGolden
	paramMixer8
	paramMixer16
	paramPrime
	paramFlip8
	paramFlip16
	_
	paramSecret

	takesBytes = 1
	declined   = 2
)

// Batches prefetch into L2 (T1): on a Golden Cove core that measured a quarter faster out of
// cache than into L1, which has fewer misses in flight.

// lookahead is how many keys lie between a block's prefetch and its test. It must cover the
// latency of memory; 64 measured a little faster than 32.
const lookahead = 64

// fetchLag is the same distance for a kernel that only fetches blocks.
const fetchLag = 48

type params struct{ base reg.Register }

func (p params) at(index int) op.Mem { return op.Mem{Base: p.base, Disp: 8 * index} }

// forEachKind emits body once for bytes and once for integers, so that no loop asks which.
// Each body must end in a return or a jump.
func (p params) forEachKind(body func(h hasher)) {
	asm.CMPQ(p.at(paramKeys), op.Imm(takesBytes))
	asm.JNE(op.LabelRef("notBytes"))
	body(hasher{p, "bytes"})
	asm.Label("notBytes")
	asm.JB(op.LabelRef("decline"))
	body(hasher{p, "integers"})
}

// locate turns the hash in RDX into its block's address, and leaves the pattern in RDX.
func (p params) locate() reg.Register {
	block := asm.GP64()
	asm.MULXQ(p.at(paramBlocks), block, block)
	asm.SHLQ(op.Imm(6), block)
	asm.ADDQ(p.at(paramWords), block)
	asm.IMULQ(p.at(paramGolden), reg.RDX)
	return block
}

func probeKey(constants op.Mem) {
	asm.TEXT("probeKey", asm.NOSPLIT, "func(params *uint64, key *byte) (hash uint64, answer uint8)")
	asm.Pragma("noescape")
	p, key := params{load("params")}, load("key")
	p.forEachKind(func(h hasher) {
		h.hash(key, func() {
			asm.Store(reg.RDX, asm.Return("hash"))
			block, pattern := p.locate(), asm.XMM()
			asm.PREFETCHT0(op.Mem{Base: block}) // measured a sixth faster out of cache than the loads alone
			asm.VMOVQ(reg.RDX, pattern)
			test(op.Mem{Base: block}, newMasker(constants).masks(pattern), op.NewParamAddr("answer", 24))
			asm.VZEROUPPER()
			asm.RET()
		})
	})
	asm.Label("decline")
	asm.MOVB(op.Imm(declined), op.NewParamAddr("answer", 24))
	asm.RET()
}

// keyLoop is the state of a kernel that walks over keys until it declines one.
type keyLoop struct {
	params
	key, stride, n, done reg.Register
}

func newKeyLoop(name, output string) keyLoop {
	asm.TEXT(name, 0, "func(params *uint64, keys *byte, stride, n int, "+output+") (done int)")
	asm.Pragma("noescape")
	l := keyLoop{params{load("params")}, load("keys"), load("stride"), load("n"), asm.GP64()}
	asm.XORQ(l.done, l.done)
	return l
}

// each emits the loop, with the hash in RDX for body, and falls through when it is over.
func (l keyLoop) each(body func(label func(string) string)) {
	l.forEachKind(func(h hasher) {
		asm.Label(h.kind)
		h.hash(l.key, func() {
			body(h.label)
			asm.ADDQ(l.stride, l.key)
			asm.INCQ(l.done)
			asm.CMPQ(l.done, l.n)
			asm.JB(op.LabelRef(h.kind))
			asm.JMP(op.LabelRef("decline"))
		})
	})
	asm.Label("decline")
	asm.Store(l.done, asm.Return("done"))
}

// fetchKeys writes digests and brings their blocks into the cache. It reads each block a while
// after its prefetch: unpaced, a Zen 4 drops prefetches, and the misses then fall inside the lock.
func fetchKeys() {
	l := newKeyLoop("fetchKeys", "digests *uint64")
	digests, blocks := load("digests"), asm.AllocLocal(8*lookahead)
	l.each(func(label func(string) string) {
		asm.MOVQ(reg.RDX, op.Mem{Base: digests})
		block, slot := l.locate(), asm.GP64()
		asm.PREFETCHT1(op.Mem{Base: block})
		asm.MOVQ(reg.RDX, op.Mem{Base: digests, Disp: 8})
		asm.ADDQ(op.Imm(16), digests)
		asm.MOVQ(block, blocks.Idx(slotOf(l.done), 8))
		asm.MOVQ(l.done, slot)
		asm.SUBQ(op.Imm(fetchLag), slot)
		asm.JB(op.LabelRef(label("Early")))
		asm.MOVQ(blocks.Idx(slotOf(slot), 8), block)
		asm.MOVQ(op.Mem{Base: block}, block)
		asm.Label(label("Early"))
	})
	asm.RET()
}

// slotOf is a key's place in a ring.
func slotOf(index reg.Register) reg.Register {
	slot := asm.GP64()
	asm.MOVQ(index, slot)
	asm.ANDQ(op.Imm(lookahead-1), slot)
	return slot
}

// testKeys prefetches each key's block and parks it in a ring, in the place of the key from
// lookahead before, which it tests. Memory so stays busy from the first key to the last.
func testKeys(constants op.Mem) {
	l := newKeyLoop("testKeys", "answers *bool")
	answers, m := load("answers"), newMasker(constants).inRegisters()
	blocks, patterns := asm.AllocLocal(8*lookahead), asm.AllocLocal(8*lookahead)
	testParked := func(slot reg.Register, answer op.Mem) {
		block := asm.GP64()
		asm.MOVQ(blocks.Idx(slot, 8), block)
		test(op.Mem{Base: block}, m.masks(patterns.Idx(slot, 8)), answer)
	}
	l.each(func(label func(string) string) {
		block := l.locate()
		asm.PREFETCHT1(op.Mem{Base: block})
		slot := slotOf(l.done)
		asm.CMPQ(l.done, op.Imm(lookahead))
		asm.JB(op.LabelRef(label("Park")))
		testParked(slot, op.Mem{Base: answers, Index: l.done, Scale: 1, Disp: -lookahead})
		asm.Label(label("Park"))
		asm.MOVQ(block, blocks.Idx(slot, 8))
		asm.MOVQ(reg.RDX, patterns.Idx(slot, 8))
	})
	l.drain(1, func(next reg.Register) { testParked(slotOf(next), op.Mem{Base: answers, Index: next, Scale: 1}) })
}

// drain ends a kernel by testing the keys that are still parked, step at a time.
func (l keyLoop) drain(step uint64, test func(next reg.Register)) {
	next := asm.GP64()
	asm.MOVQ(l.done, next)
	asm.SUBQ(op.U32(lookahead), next)
	asm.JAE(op.LabelRef("drain"))
	asm.XORQ(next, next)
	asm.Label("drain")
	asm.CMPQ(next, l.done)
	asm.JAE(op.LabelRef("drained"))
	test(next)
	asm.ADDQ(op.Imm(step), next)
	asm.JMP(op.LabelRef("drain"))
	asm.Label("drained")
	asm.VZEROUPPER()
	asm.RET()
}
