//go:build !unix

package policy

import "io/fs"

func isOwn(fs.FileInfo) bool { return true }
