//go:build linux && (amd64 || arm64)

package sandbox

var CheckKernel = checkKernel

// KeeperPID returns the process that holds s.
func KeeperPID(s *Sandbox) int { return s.backend.(*kept).keeper.PID() }
