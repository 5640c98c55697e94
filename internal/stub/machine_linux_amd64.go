package stub

const elfMachine = 62 // EM_X86_64
