#include "go_asm.h"
#include "textflag.h"

// The kernel passes a siginfo in SI, and its first byte is the signal's number.
TEXT handler<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ ·lifeline(SB), DI
	MOVL $1, DX
	MOVL $1, AX // write
	SYSCALL
	RET

TEXT ·handlerAddress(SB), NOSPLIT, $0-8
	LEAQ handler<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET

// On entry the stack holds argc, argv, nil, envp, nil and the auxiliary vector.
TEXT trampoline<>(SB), NOSPLIT|NOFRAME, $0
	MOVL $29, DI // PR_SET_TIMERSLACK
	MOVL $const_timerSlack, SI
	MOVL $157, AX // prctl
	SYSCALL

	MOVQ SP, DI           // copies grow down from here
	MOVQ (DI), CX
	LEAQ 8(DI), SI        // argv
	LEAQ 16(DI)(CX*8), DX // envp
	MOVQ DX, R8           // the slot in envp being rewritten

variable:
	MOVQ  (R8), R9
	TESTQ R9, R9
	JZ    own
	LEAQ  -1(R9), R10

findEnd:
	INCQ R10
	CMPB (R10), $0
	JNE  findEnd

copyBack:
	DECQ DI
	MOVB (R10), AX
	MOVB AX, (DI)
	DECQ R10
	CMPQ R10, R9
	JCC  copyBack
	DECQ DI
	MOVB $const_hiddenPrefix, (DI)
	MOVQ DI, (R8)
	ADDQ $8, R8
	JMP  variable

own:
	MOVL $(const_loadAddress+const_tableOffset), R9
	MOVQ (R9), DI // the stub's path

// The stub's variables and their nil overwrite the auxiliary vector.
append:
	ADDQ  $8, R9
	MOVQ  (R9), AX
	MOVQ  AX, (R8)
	ADDQ  $8, R8
	TESTQ AX, AX
	JNZ   append
	MOVL  $59, AX // execve
	SYSCALL
	MOVL  $125, DI
	MOVL  $231, AX // exit_group
	SYSCALL
	RET

TEXT ·trampolineCode(SB), NOSPLIT, $0-8
	LEAQ trampoline<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET
