//go:build !purego

#include "textflag.h"

// func prefetch(addresses []uintptr)
TEXT ·prefetch(SB), NOSPLIT, $0-24
	MOVQ addresses_base+0(FP), SI
	MOVQ addresses_len+8(FP), CX
	LEAQ (SI)(CX*8), CX

next:
	CMPQ       SI, CX
	JEQ        done
	MOVQ       (SI), AX
	PREFETCHT0 (AX)
	ADDQ       $8, SI
	JMP        next

done:
	RET
