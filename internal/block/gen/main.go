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
	single("testAVX2", constants, masker.test)
	single("setAVX2", constants, masker.set)
	batch("testManyAVX2", constants, masker.test)
	batch("setManyAVX2", constants, masker.set)
	prefetch()
	keyKernels(constants)
	hasKey(constants)
	addKey(constants)
	fetchProbes()
	setProbes(constants)
	addProbes(constants)
	asm.Generate()
}

func load(param string) reg.Register { return asm.Load(asm.Param(param), asm.GP64()) }

func word(base reg.Register, index int) op.Mem { return op.Mem{Base: base, Disp: 8 * index} }
