//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func prefetch(l *layout, spots []Digest)
TEXT ·prefetch(SB), NOSPLIT, $0-32
	MOVD l+0(FP), R7
	MOVD layout_words(R7), R0
	MOVD layout_span(R7), R1
	MOVD layout_shards(R7), R5
	MOVD layout_skip(R7), R6
	MOVD spots_base+8(FP), R2
	MOVD spots_len+16(FP), R3
	CBZ  R3, done

loop:
	MOVD.P 16(R2), R4
	UMULH  R5, R4, R7
	UMULH  R1, R4, R4
	MUL    R6, R7, R7
	ADD    R7, R4, R4
	ADD    R4<<6, R0, R4
	PRFM   (R4), PLDL1KEEP
	SUB    $1, R3
	CBNZ   R3, loop

done:
	RET
