package main

import (
	asm "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The AVX-512 kernels of block.Fused. They hash eight keys at once, and stop at the first
// eight that are not all integers or all of 9 to 16 bytes.

type vec = reg.VecVirtual

// apply emits an instruction whose result is a new vector.
func apply(instruction func(...op.Op), operands ...op.Op) vec {
	result := asm.ZMM()
	instruction(append(operands, result)...)
	return result
}

func broadcast(value uint64) vec {
	word := asm.GP64()
	asm.MOVQ(op.U64(value), word)
	return apply(asm.VPBROADCASTQ, word)
}

func zeroes() vec {
	v := asm.ZMM()
	asm.VPXORQ(v, v, v)
	return v
}

func right(v vec, bits uint64) vec { return apply(asm.VPSRLQ, op.Imm(bits), v) }
func plus(a, b vec) vec            { return apply(asm.VPADDQ, a, b) }
func xor(a, b vec) vec             { return apply(asm.VPXORQ, a, b) }

// times32 multiplies the low halves of each lane. Wider products are put together from it.
func times32(a, b vec) vec { return apply(asm.VPMULUDQ, a, b) }

// times gives the low 64 bits of each product. Zeroing the result first breaks a false
// dependency on it that Golden Cove cores have.
func times(a, b vec) vec {
	result := zeroes()
	asm.VPMULLQ(a, b, result)
	return result
}

// vectorLoop is a loop over keys, eight at a time.
type vectorLoop struct {
	keyLoop
	tables op.Mem
	ring   reg.Register // the blocks of the last lookahead keys, and then their patterns
}

// The vectors in vectorLoop.tables.
const (
	tableCount   = 64 * iota // 0 to 7
	tableReverse             // for VPSHUFB: each lane's bytes backwards
	tableZip                 // for VPERMI2Q: lanes of two vectors in turn, in two vectors
)

func declareTables() op.Mem {
	tables := asm.GLOBL("tables", asm.RODATA|asm.NOPTR)
	for lane := range 8 {
		asm.DATA(tableCount+8*lane, op.U64(lane))
	}
	for lane := range 8 {
		asm.DATA(tableReverse+8*lane, op.U64(0x0001020304050607+0x0808080808080808*(lane%2)))
	}
	for lane := range 16 {
		asm.DATA(tableZip+8*lane, op.U64(lane/2+8*(lane%2)))
	}
	return tables
}

func newVectorLoop(name, output string, tables op.Mem) vectorLoop {
	e := vectorLoop{newKeyLoop(name, output), tables, asm.GP64()}
	asm.LEAQ(asm.AllocLocal(2*8*lookahead+64).Offset(63), e.ring)
	asm.ANDQ(op.I8(-64), e.ring) // a vector that is stored across two lines is slow to read back
	return e
}

func (e vectorLoop) param(index int) vec  { return apply(asm.VPBROADCASTQ, e.at(index)) }
func (e vectorLoop) table(offset int) vec { return apply(asm.VMOVDQU64, e.tables.Offset(offset)) }

func (e vectorLoop) block(slot reg.Register, i int) op.Mem {
	return op.Mem{Base: e.ring, Index: slot, Scale: 8, Disp: 8 * i}
}

func (e vectorLoop) pattern(slot reg.Register, i int) op.Mem { return e.block(slot, lookahead+i) }

// each emits the loop, and falls through when it is over. before runs while the ring's slot
// still has the keys from lookahead before; then the new blocks go there and are prefetched.
func (e vectorLoop) each(before func(label func(string) string, slot reg.Register, hashes, patterns vec)) {
	blocks, words, golden := e.param(paramBlocks), e.param(paramWords), e.param(paramGolden)
	e.forEachKind(func(h hasher) {
		hash := e.integers
		if h.kind == "bytes" {
			hash = e.shortKeys
		}
		next := hash()
		asm.Label(h.kind)
		hashes := next()
		index := right(plus(times32(right(hashes, 32), blocks), right(times32(hashes, blocks), 32)), 32)
		addresses := plus(apply(asm.VPSLLQ, op.Imm(6), index), words)
		slot := slotOf(e.done)
		before(h.label, slot, hashes, times(hashes, golden))
		asm.VMOVDQA64(addresses, e.block(slot, 0))
		for i := range 8 {
			block := asm.GP64()
			asm.MOVQ(e.block(slot, i), block)
			asm.PREFETCHT1(op.Mem{Base: block})
		}
		asm.LEAQ(op.Mem{Base: e.key, Index: e.stride, Scale: 8}, e.key)
		asm.ADDQ(op.Imm(8), e.done)
		asm.CMPQ(e.done, e.n)
		asm.JB(op.LabelRef(h.kind))
		asm.JMP(op.LabelRef("decline"))
	})
	asm.Label("decline")
	asm.Store(e.done, asm.Return("done"))
}

// integers loads its constants, and returns what emits XXH3-64 of the next eight integers.
func (e vectorLoop) integers() func() vec {
	flip, mixer, length := e.param(paramFlip8), e.param(paramMixer8), broadcast(8)
	return func() vec {
		x := xor(apply(asm.VPROLQ, op.Imm(32), op.Mem{Base: e.key}), flip)
		x = times(xor(x, xor(apply(asm.VPROLQ, op.Imm(49), x), apply(asm.VPROLQ, op.Imm(24), x))), mixer)
		x = times(xor(x, plus(right(x, 35), length)), mixer)
		return xor(x, right(x, 28))
	}
}

// shortKeys is integers for keys of 9 to 16 bytes.
func (e vectorLoop) shortKeys() func() vec {
	flipFirst, flipLast, mixer := e.param(paramFlip16), e.param(paramFlip16+1), e.param(paramMixer16)
	reverse, nine, seven, lowHalf := e.table(tableReverse), broadcast(9), broadcast(16-9), broadcast(1<<32-1)

	// The headers of eight strings are two vectors, and those of eight slices three.
	pointerAt := right(times32(apply(asm.VPBROADCASTQ, e.stride), e.table(tableCount)), 3)
	field := func(at vec) func() vec {
		inThird := asm.K()
		asm.VPTESTMQ(broadcast(16), at, inThird)
		return func() vec {
			v := apply(asm.VMOVDQU64, op.Mem{Base: e.key})
			asm.VPERMT2Q(op.Mem{Base: e.key, Disp: 64}, at, v)
			asm.VPERMQ(op.Mem{Base: e.key, Index: e.stride, Scale: 8, Disp: -64}, at, inThird, v)
			return v
		}
	}
	pointers, lengths := field(pointerAt), field(plus(pointerAt, broadcast(1)))
	zero := asm.GP64()
	asm.XORQ(zero, zero)
	gather := func(addresses vec, offset int) vec {
		v, all := zeroes(), asm.K()
		asm.KXNORB(reg.K0, reg.K0, all)
		asm.VPGATHERQQ(op.Mem{Base: zero, Index: addresses, Scale: 1, Disp: offset}, all, v)
		return v
	}
	return func() vec {
		text, length, other := pointers(), lengths(), asm.K()
		asm.VPCMPUQ(op.Imm(6), seven, apply(asm.VPSUBQ, nine, length), other) // greater
		asm.KORTESTB(other, other)
		asm.JNZ(op.LabelRef("decline"))
		first, last := xor(gather(text, 0), flipFirst), xor(gather(plus(text, length), -8), flipLast)

		firstHigh, lastHigh, bottom := right(first, 32), right(last, 32), times32(first, last)
		cross := plus(times32(firstHigh, last), right(bottom, 32))
		middle := plus(times32(first, lastHigh), apply(asm.VPANDQ, lowHalf, cross))
		high := plus(times32(firstHigh, lastHigh), plus(right(cross, 32), right(middle, 32)))
		low := apply(asm.VPORQ, apply(asm.VPSLLQ, op.Imm(32), middle), apply(asm.VPANDQ, lowHalf, bottom))

		x := plus(plus(length, apply(asm.VPSHUFB, reverse, first)), plus(last, xor(high, low)))
		x = times(xor(x, right(x, 37)), mixer)
		return xor(x, right(x, 32))
	}
}

// testKeysAVX512 is testKeys for a multiple of eight keys.
func testKeysAVX512(tables op.Mem) {
	e := newVectorLoop("testKeysAVX512", "answers *bool", tables)
	answers, ones := load("answers"), broadcast(1)
	testParked := func(slot, first reg.Register, offset int) {
		for i := range 8 {
			block, lacks := asm.GP64(), asm.K()
			asm.MOVQ(e.block(slot, i), block)
			// A rotation takes its count modulo 64, so the pattern's bytes need no mask.
			mask := apply(asm.VPROLVQ, apply(asm.VPMOVZXBQ, e.pattern(slot, i)), ones)
			asm.VPTESTNMQ(op.Mem{Base: block}, mask, lacks)
			asm.KORTESTB(lacks, lacks)
			asm.SETEQ(op.Mem{Base: answers, Index: first, Scale: 1, Disp: offset + i})
		}
	}
	e.each(func(label func(string) string, slot reg.Register, _, patterns vec) {
		asm.CMPQ(e.done, op.U32(lookahead))
		asm.JB(op.LabelRef(label("Park")))
		testParked(slot, e.done, -lookahead)
		asm.Label(label("Park"))
		asm.VMOVDQA64(patterns, e.pattern(slot, 0))
	})
	e.drain(8, func(next reg.Register) { testParked(slotOf(next), next, 0) })
}

// fetchKeysAVX512 is fetchKeys for a multiple of eight keys.
func fetchKeysAVX512(tables op.Mem) {
	e := newVectorLoop("fetchKeysAVX512", "digests *uint64", tables)
	digests := load("digests")
	zips := [2]vec{e.table(tableZip), e.table(tableZip + 64)}
	e.each(func(label func(string) string, slot reg.Register, hashes, patterns vec) {
		for i, zip := range zips {
			half := apply(asm.VMOVDQA64, zip)
			asm.VPERMI2Q(patterns, hashes, half)
			asm.VMOVDQU64(half, op.Mem{Base: digests, Disp: 64 * i})
		}
		asm.ADDQ(op.U32(128), digests)
		asm.CMPQ(e.done, op.U32(lookahead))
		asm.JB(op.LabelRef(label("Early")))
		for i := range 8 {
			block := asm.GP64()
			asm.MOVQ(e.block(slot, i), block)
			asm.MOVQ(op.Mem{Base: block}, block)
		}
		asm.Label(label("Early"))
	})
	asm.VZEROUPPER()
	asm.RET()
}
