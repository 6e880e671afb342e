//go:build !purego

#include "textflag.h"

// TAKE stores the offset of the lowest bit of the mask AX, and clears that bit.
#define TAKE(at) \
	TZCNTQ AX, DX; \
	ADDL   BX, DX; \
	MOVW   DX, at(R9); \
	BLSRQ  AX, AX

// func findAVX2(f *lineFeeds, text string) (n, highBits int)
TEXT ·findAVX2(SB), NOSPLIT, $0-40
	MOVQ         f+0(FP), DI
	MOVQ         text_base+8(FP), SI
	MOVQ         text_len+16(FP), CX
	XORL         BX, BX               // offset in text
	XORL         R8, R8               // line feeds so far
	MOVL         $10, AX
	VMOVD        AX, X0
	VPBROADCASTB X0, Y0
	VPXOR        Y3, Y3, Y3           // the OR of all bytes

block:
	CMPQ      BX, CX
	JAE       done
	VMOVDQU   (SI)(BX*1), Y1
	VMOVDQU   32(SI)(BX*1), Y2
	VPOR      Y1, Y3, Y3
	VPOR      Y2, Y3, Y3
	VPCMPEQB  Y1, Y0, Y1
	VPCMPEQB  Y2, Y0, Y2
	VPMOVMSKB Y1, AX
	VPMOVMSKB Y2, DX
	SHLQ      $32, DX
	ORQ       DX, AX
	LEAQ      (DI)(R8*2), R9
	POPCNTQ   AX, DX
	ADDQ      DX, R8

	// Four offsets are stored whether or not there are four. The next block overwrites the spare ones.
four:
	TAKE(0)
	TAKE(2)
	TAKE(4)
	TAKE(6)
	LEAQ 8(R9), R9
	JNZ  four
	ADDQ $64, BX
	JMP  block

done:
	VPMOVMSKB Y3, AX
	VZEROUPPER
	MOVQ      R8, n+24(FP)
	MOVQ      AX, highBits+32(FP)
	RET
