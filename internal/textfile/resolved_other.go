//go:build !linux && !darwin

package textfile

import "os"

func openResolved(path string) (*os.File, error) { return openStepwise(path) }
