package nofollow

import "golang.org/x/sys/unix"

// searchOnly opens a directory that may be entered but not listed.
const searchOnly = unix.O_PATH
