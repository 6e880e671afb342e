//go:build !purego

#include "textflag.h"

// func prefetch(words []uint64, span uint64, spots []Digest)
TEXT ·prefetch(SB), NOSPLIT, $0-56
	MOVD words_base+0(FP), R0
	MOVD span+24(FP), R1
	MOVD spots_base+32(FP), R2
	MOVD spots_len+40(FP), R3
	CBZ  R3, done

loop:
	MOVD.P 16(R2), R4
	UMULH  R1, R4, R4
	ADD    R4<<6, R0, R4
	PRFM   (R4), PLDL1KEEP
	SUB    $1, R3
	CBNZ   R3, loop

done:
	RET
