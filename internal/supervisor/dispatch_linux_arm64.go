package supervisor

import "golang.org/x/sys/unix"

// dispatchOld has nothing to do: arm64 has only the newer form of each call.
func (c *call) dispatchOld() (result, error) { return done(unix.ENOSYS) }
