package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The words of a block.Single, which begins with its layout.
const (
	singleKeys = layoutSize + iota
	singleLocks
	singleLockMask
	singleSecret

	takesBytes    = 1
	crowdedRounds = 100
)

// singleKey emits a kernel from a key to its answer. It hands a key that it declines to a Go function
// of the same signature, so that the caller has one call to make, and is inlined in its turn.
func singleKey(name, otherwise string, body func(single reg.Register, block op.Mem, pattern op.Op, label func(string) string)) {
	asm.TEXT(name, asm.NOSPLIT, "func(single, key *byte) bool")
	asm.Pragma("noescape")
	single, key, secret := load("single"), load("key"), asm.GP64()
	asm.LEAQ(word(single, singleSecret), secret)
	emit := func(kind string, hash hashFunc) {
		h := hasher{secret, kind, "decline"}
		hash(h, key, func(hi reg.Register) {
			block, pattern := locate(single, false), asm.XMM()
			asm.PREFETCHT0(block) // measured a sixth faster out of cache than the loads alone
			asm.VMOVQ(hi, pattern)
			body(single, block, pattern, h.label)
			asm.VZEROUPPER()
			asm.RET()
		})
	}
	asm.CMPQ(word(single, singleKeys), op.Imm(takesBytes))
	asm.JNE(op.LabelRef("notBytes"))
	emit("bytes", hashNarrow)
	asm.Label("notBytes")
	asm.JB(op.LabelRef("decline"))
	emit("integers", hashInteger)
	asm.Label("decline")
	target := op.Mem{Symbol: op.Symbol{Name: "·" + otherwise}, Base: reg.StaticBase}
	asm.Instruction(&ir.Instruction{Opcode: "JMP", Operands: []op.Op{target}, IsTerminal: true})
}

var result = op.NewParamAddr("ret", 16)

func hasKey(constants op.Mem) {
	singleKey("hasKey", "hasDeclined", func(_ reg.Register, block op.Mem, pattern op.Op, _ func(string) string) {
		newMasker(constants).test(block, pattern, result)
	})
}

// addKey pays one atomic instruction for its lock, where a sync.Mutex takes two. A lone writer locks
// before it reads the block, which lets its cache miss overlap with that of its last call. Among
// others it reads first, which keeps members off the lock, and the miss out of it.
func addKey(constants op.Mem) {
	singleKey("addKey", "addDeclined", func(single reg.Register, block op.Mem, pattern op.Op, label func(string) string) {
		m, lock, held := newMasker(constants), asm.GP64(), asm.GP32()
		masks := m.masks(pattern)
		asm.MULXQ(word(single, layoutShards), lock, lock)
		asm.ANDQ(word(single, singleLockMask), lock)
		asm.SHLQ(op.Imm(6), lock)
		asm.ADDQ(word(single, singleLocks), lock)

		crowded := op.Mem{Base: lock, Disp: 4}
		asm.CMPL(crowded, op.Imm(0))
		asm.JLE(op.LabelRef(label("Lock")))
		asm.MOVB(op.Imm(0), result)
		asm.VPTEST(masks[0], vector(block))
		asm.JCC(op.LabelRef(label("Absent")))
		asm.VPTEST(masks[1], vector(block.Offset(32)))
		asm.JCS(op.LabelRef(label("Done")))
		asm.Label(label("Absent"))
		asm.DECL(crowded) // a count that is lost in a race does no harm

		asm.Label(label("Lock"))
		asm.MOVL(op.U32(1), held)
		asm.XCHGL(held, op.Mem{Base: lock})
		asm.TESTL(held, held)
		asm.JZ(op.LabelRef(label("Locked")))
		asm.MOVL(op.U32(crowdedRounds), crowded)
		asm.VZEROUPPER()
		asm.JMP(op.LabelRef("decline"))
		asm.Label(label("Locked"))
		setMasks(block, masks, result)
		asm.MOVL(op.U32(0), op.Mem{Base: lock})
		asm.Label(label("Done"))
	})
}
