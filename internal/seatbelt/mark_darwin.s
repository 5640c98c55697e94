#include "textflag.h"

TEXT sandboxCheck<>(SB), NOSPLIT, $0-0
	JMP libc_sandbox_check(SB)

GLOBL ·sandboxCheckAddress(SB), RODATA, $8
DATA ·sandboxCheckAddress(SB)/8, $sandboxCheck<>(SB)
