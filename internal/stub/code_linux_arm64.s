#include "go_asm.h"
#include "textflag.h"

// The kernel passes a siginfo in R1, and its first byte is the signal's number.
TEXT handler<>(SB), NOSPLIT|NOFRAME, $0
	MOVD ·lifeline(SB), R0
	MOVD $1, R2
	MOVD $64, R8 // write
	SVC
	RET

TEXT ·handlerAddress(SB), NOSPLIT, $0-8
	MOVD $handler<>(SB), R0
	MOVD R0, ret+0(FP)
	RET

// On entry the stack holds argc, argv, nil, envp, nil and the auxiliary vector.
TEXT trampoline<>(SB), NOSPLIT|NOFRAME, $0
	MOVD $29, R0 // PR_SET_TIMERSLACK
	MOVD $const_timerSlack, R1
	MOVD $167, R8 // prctl
	SVC

	MOVD RSP, R0       // copies grow down from here
	MOVD (R0), R3
	ADD  $8, R0, R1    // argv
	ADD  R3<<3, R1, R2
	ADD  $8, R2        // envp
	MOVD R2, R4        // the slot in envp being rewritten

variable:
	MOVD (R4), R5
	CBZ  R5, own
	MOVD R5, R6

findEnd:
	MOVBU.P 1(R6), R3
	CBNZ    R3, findEnd

copyBack:
	MOVBU.W -1(R6), R3
	MOVB.W  R3, -1(R0)
	CMP     R5, R6
	BNE     copyBack
	MOVD    $const_hiddenPrefix, R3
	MOVB.W  R3, -1(R0)
	MOVD.P  R0, 8(R4)
	B       variable

own:
	MOVD $const_loadAddress, R5
	ADD  $const_tableOffset, R5
	MOVD (R5), R0 // the stub's path

// The stub's variables and their nil overwrite the auxiliary vector.
append:
	MOVD.W 8(R5), R3
	MOVD.P R3, 8(R4)
	CBNZ   R3, append
	MOVD   $221, R8 // execve
	SVC
	MOVD   $125, R0
	MOVD   $94, R8  // exit_group
	SVC
	RET

TEXT ·trampolineCode(SB), NOSPLIT, $0-8
	MOVD $trampoline<>(SB), R0
	MOVD R0, ret+0(FP)
	RET
