//go:build !linux && !darwin

package nofollow

import "os"

func openWhole(path string, flag int) (*os.File, error) { return openStepwise(path, flag, 0) }
