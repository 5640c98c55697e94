//go:build unix

package policy

import "syscall"

const openDirectory = syscall.O_DIRECTORY
