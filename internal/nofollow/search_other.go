//go:build unix && !linux

package nofollow

import "os"

// searchOnly is the least access with which every other Unix opens a directory.
const searchOnly = os.O_RDONLY
