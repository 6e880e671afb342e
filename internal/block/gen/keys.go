package main

import (
	"fmt"

	asm "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	round = 256
	// fetchLag is how many blocks lie between one's prefetch and a read of it. It must cover the
	// latency of memory, and the reads pace the prefetches: unpaced, a Zen 4 drops them.
	fetchLag = 48
)

// keyKernel writes the digests of n keys, until it declines one. With a step it also prefetches each
// key's block, and does the step on that of an earlier key. Even in the cache that beats a step on
// the key's own, which would have to wait for its hash.
type keyKernel struct {
	hash    hashFunc
	step    step
	skips   bool // whether the layout may
	ordered bool // it takes keys by the indexes in order

	secret, keys, order, digests, layout, answers, done reg.Register
	blocks                                              op.Mem
}

// keyKernels emits the forms of each hash that hash_amd64.go calls.
func keyKernels(constants op.Mem) {
	for _, kind := range []struct {
		name        string
		hash        hashFunc
		sets, mixed bool
	}{{"Integers", hashInteger, true, false}, {"Narrow", hashNarrow, true, true}, {"Wide", hashWide, false, true}} {
		keyKernel{hash: kind.hash}.emit("hash"+kind.name, constants)
		keyKernel{hash: kind.hash, step: masker.test, skips: true}.emit("test"+kind.name, constants)
		if kind.sets {
			keyKernel{hash: kind.hash, step: masker.set}.emit("set"+kind.name, constants)
		}
		if kind.mixed {
			keyKernel{hash: kind.hash, ordered: true}.emit("hashOrdered"+kind.name, constants)
			keyKernel{hash: kind.hash, step: masker.test, skips: true, ordered: true}.emit("testOrdered"+kind.name, constants)
		}
	}
}

func (k keyKernel) emit(name string, constants op.Mem) {
	asm.TEXT(name, 0, "func(secret *uint64, keys *byte, stride int, order *uint8, n int, digests, layout *uint64, answers *bool) (done int)")
	asm.Pragma("noescape")
	k.secret, k.digests, k.done = load("secret"), load("digests"), asm.GP64()
	if k.ordered {
		k.order = load("order")
	} else {
		k.keys = load("keys")
	}
	asm.XORQ(k.done, k.done)
	if k.step == nil {
		k.loop("key", func(bool) {})
		asm.Label("hashed")
		asm.Store(k.done, asm.Return("done"))
		asm.RET()
		return
	}
	k.layout, k.answers, k.blocks = load("layout"), load("answers"), asm.AllocLocal(8*round)
	m := newMasker(constants).inRegisters()
	if k.skips {
		asm.CMPQ(word(k.layout, layoutSkip), op.Imm(0))
		asm.JE(op.LabelRef("plain"))
		k.fetchingLoop(m, "skipping", true)
	}
	k.fetchingLoop(m, "plain", false)

	asm.Label("hashed")
	asm.Store(k.done, asm.Return("done"))
	left := asm.GP64()
	asm.MOVQ(op.U32(fetchLag), left)
	asm.Label("drain")
	k.stepEarlier(m, "drain")
	if !k.ordered {
		asm.ADDQ(op.Imm(16), k.digests)
	}
	asm.INCQ(k.done)
	asm.DECQ(left)
	asm.JNZ(op.LabelRef("drain"))
	asm.VZEROUPPER()
	asm.RET()
}

// loop takes two keys a turn, and ends at the label "hashed". It gives body the digest's Lo in RDX.
func (k keyKernel) loop(label string, body func(second bool)) {
	asm.Label(label)
	for _, second := range []bool{false, true} {
		key, index := k.keys, asm.GP64()
		if k.ordered {
			key = asm.GP64()
			asm.MOVBQZX(op.Mem{Base: k.order, Index: k.done, Scale: 1}, index)
			asm.MOVQ(op.NewParamAddr("stride", 16), key)
			asm.IMULQ(index, key)
			asm.ADDQ(op.NewParamAddr("keys", 8), key)
		}
		k.hash(hasher{k.secret, fmt.Sprint(label, second), "hashed"}, key, func(hi reg.Register) {
			digest := op.Mem{Base: k.digests}
			if k.ordered {
				asm.ADDQ(index, index)
				digest = digest.Idx(index, 8)
			}
			asm.MOVQ(reg.RDX, digest)
			asm.MOVQ(hi, digest.Offset(8))
			body(second)
		})
		if !k.ordered {
			asm.ADDQ(op.NewParamAddr("stride", 16), k.keys)
			asm.ADDQ(op.Imm(16), k.digests)
		}
		asm.INCQ(k.done)
		asm.CMPQ(k.done, op.NewParamAddr("n", 32))
		if second {
			asm.JB(op.LabelRef(label))
			asm.JMP(op.LabelRef("hashed"))
		} else {
			asm.JAE(op.LabelRef("hashed"))
		}
	}
}

// fetchingLoop prefetches two blocks side by side. A prefetch holds the core up while its address is
// translated, and a core translates two at once.
func (k keyKernel) fetchingLoop(m masker, label string, skips bool) {
	k.loop(label, func(second bool) {
		block := locate(k.layout, skips)
		asm.MOVQ(block.Base, k.blocks.Idx(k.done, 8))
		if second {
			first := asm.GP64()
			asm.MOVQ(k.blocks.Idx(k.done, 8).Offset(-8), first)
			asm.PREFETCHT1(op.Mem{Base: first})
			asm.PREFETCHT1(block)
		}
		k.stepEarlier(m, fmt.Sprint(label, second))
	})
}

func (k keyKernel) stepEarlier(m masker, label string) {
	asm.CMPQ(k.done, op.Imm(fetchLag))
	asm.JB(op.LabelRef(label + "Early"))
	block := asm.GP64()
	asm.MOVQ(k.blocks.Idx(k.done, 8).Offset(-8*fetchLag), block)
	pattern, answer := word(k.digests, 1-2*fetchLag), op.Mem{Base: k.answers, Index: k.done, Scale: 1, Disp: -fetchLag}
	if k.ordered {
		index, twice := asm.GP64(), asm.GP64()
		asm.MOVBQZX(op.Mem{Base: k.order, Index: k.done, Scale: 1, Disp: -fetchLag}, index)
		asm.LEAQ(op.Mem{Base: index, Index: index, Scale: 1}, twice)
		pattern, answer = word(k.digests, 1).Idx(twice, 8), op.Mem{Base: k.answers, Index: index, Scale: 1}
	}
	k.step(m, op.Mem{Base: block}, pattern, answer)
	asm.Label(label + "Early")
}
