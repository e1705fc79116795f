//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// LAYOUT loads the layout at AX.
#define LAYOUT \
	VMOVDQU      layout_shuffle(AX), Y8;    \
	VMOVDQU      layout_shuffle+32(AX), Y9; \
	VMOVDQU      layout_shift(AX), Y10;     \
	VMOVDQU      layout_shift+32(AX), Y11;  \
	VPBROADCASTQ layout_mask(AX), Y12;      \
	MOVQ         layout_offset+8(AX), R8;   \
	MOVQ         layout_offset+16(AX), R9;  \
	MOVQ         layout_offset+24(AX), R10; \
	MOVQ         layout_width(AX), R11

// OCTET decodes the eight integers at SI into Y0 and Y1, and moves past them.
#define OCTET \
	VMOVDQU     (SI), X0;                \
	VINSERTI128 $1, (SI)(R8*1), Y0, Y0;  \
	VMOVDQU     (SI)(R9*1), X1;          \
	VINSERTI128 $1, (SI)(R10*1), Y1, Y1; \
	VPSHUFB     Y8, Y0, Y0;              \
	VPSHUFB     Y9, Y1, Y1;              \
	VPSRLVQ     Y10, Y0, Y0;             \
	VPSRLVQ     Y11, Y1, Y1;             \
	VPAND       Y12, Y0, Y0;             \
	VPAND       Y12, Y1, Y1;             \
	ADDQ        R11, SI

// func unpackAVX2(dst *int64, data *byte, octets int, l *layout, base int64)
TEXT ·unpackAVX2(SB), NOSPLIT, $0-40
	MOVQ dst+0(FP), DI
	MOVQ data+8(FP), SI
	MOVQ octets+16(FP), CX
	MOVQ l+24(FP), AX
	LAYOUT
	MOVQ base+32(FP), AX
	VMOVQ AX, X13
	VPBROADCASTQ X13, Y13

loop:
	OCTET
	VPADDQ  Y13, Y0, Y0
	VPADDQ  Y13, Y1, Y1
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	ADDQ    $64, DI
	DECQ    CX
	JNZ     loop
	VZEROUPPER
	RET

// func betweenAVX2(dst *Bitmap, data *byte, octets int, l *layout, low, span uint64)
TEXT ·betweenAVX2(SB), NOSPLIT, $0-48
	MOVQ dst+0(FP), DI
	MOVQ data+8(FP), SI
	MOVQ octets+16(FP), CX
	MOVQ l+24(FP), AX
	LAYOUT
	MOVQ low+32(FP), AX
	VMOVQ AX, X13
	VPBROADCASTQ X13, Y13
	MOVQ span+40(FP), AX
	VMOVQ AX, X14
	VPBROADCASTQ X14, Y14

loop:
	OCTET
	VPSUBQ    Y13, Y0, Y0
	VPSUBQ    Y13, Y1, Y1
	VPCMPGTQ  Y14, Y0, Y0
	VPCMPGTQ  Y14, Y1, Y1
	VMOVMSKPD Y0, AX
	VMOVMSKPD Y1, BX
	SHLL      $4, BX
	ORL       BX, AX
	NOTL      AX
	MOVB      AX, (DI)
	INCQ      DI
	DECQ      CX
	JNZ       loop
	VZEROUPPER
	RET

// func extractBMI2(word, mask uint64) uint64
TEXT ·extractBMI2(SB), NOSPLIT, $0-24
	MOVQ  word+0(FP), AX
	PEXTQ mask+8(FP), AX, AX
	MOVQ  AX, ret+16(FP)
	RET

// func depositBMI2(word, mask uint64) uint64
TEXT ·depositBMI2(SB), NOSPLIT, $0-24
	MOVQ  word+0(FP), AX
	PDEPQ mask+8(FP), AX, AX
	MOVQ  AX, ret+16(FP)
	RET

#define SPREAD(value, x, y) \
	MOVL         value, AX; \
	VMOVD        AX, x;     \
	VPBROADCASTB x, y

// BEYOND leaves 0 in each byte of out where Y0 is from low through low + span.
#define BEYOND(low, span, out) \
	VPSUBB   low, Y0, out; \
	VPSUBUSB span, out, out

// func surveyAVX2(s *survey, texts *byte, n, length int)
TEXT ·surveyAVX2(SB), NOSPLIT, $0-32
	MOVQ s+0(FP), DI
	MOVQ texts+8(FP), SI
	MOVQ n+16(FP), CX
	MOVQ length+24(FP), DX
	SPREAD($0x30, X8, Y8)   // 0
	SPREAD($0x61, X9, Y9)   // a
	SPREAD($0x41, X10, Y10) // A
	SPREAD($9, X11, Y11)
	SPREAD($5, X12, Y12)
	VMOVDQU (SI), Y13
	VPXOR   Y4, Y4, Y4
	VPXOR   Y5, Y5, Y5
	VPXOR   Y6, Y6, Y6

loop:
	VMOVDQU (SI), Y0
	BEYOND(Y8, Y11, Y1)
	BEYOND(Y9, Y12, Y2)
	BEYOND(Y10, Y12, Y3)
	VPXOR   Y13, Y0, Y0
	VPMINUB Y1, Y2, Y2
	VPMINUB Y1, Y3, Y3
	VPOR    Y0, Y4, Y4
	VPOR    Y2, Y5, Y5
	VPOR    Y3, Y6, Y6
	ADDQ    DX, SI
	DECQ    CX
	JNZ     loop
	VMOVDQU Y4, survey_varies(DI)
	VMOVDQU Y5, survey_notLower(DI)
	VMOVDQU Y6, survey_notUpper(DI)
	VZEROUPPER
	RET
