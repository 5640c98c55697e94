//go:build linux && (amd64 || arm64)

package keeper

import (
	"syscall"
	"time"

	"github.com/cordon/cordon/internal/proctag"
	"github.com/cordon/cordon/internal/termrelay"
	"github.com/cordon/cordon/internal/wire"
)

const endWithin = 5000 // milliseconds for a killed process to go

// kill ends the processes with these tags or, if it cannot, the whole sandbox.
func (k *keeper) kill(tags proctag.Range) {
	if err := k.family.kill(tags); err != nil {
		k.end(err)
	}
}

// end ends every command and then the keeper. It is also how the keeper fails:
// a sandbox that cannot keep a guarantee must not go on.
func (k *keeper) end(cause error) {
	k.ending.Do(func() {
		k.closed.Store(true)
		// Commands can make the supervisor use up every descriptor.
		if k.supervisor != nil {
			k.supervisor.Halt()
		}
		wire.Close(k.reserve...)
		var err error
		for giveUp := time.Now().Add(patience); time.Now().Before(giveUp); time.Sleep(time.Millisecond) {
			forking := k.family.close() // a child may be on its way
			if err = k.family.kill(k.Tags); err == nil && !forking {
				break
			} else if err != nil && k.Plan.Namespaces {
				break // the kernel ends them all with their first process
			}
		}
		k.terminals.Range(func(relay, _ any) bool { relay.(*termrelay.Relay).Restore(); return true })
		if !k.Plan.Namespaces {
			k.supervisor.RemoveSharedMemory()
			RemoveScratch(k.Plan.Scratch)
		}
		if cause != nil || err != nil {
			syscall.Exit(1) // the host sweeps
		}
		if k.view != nil {
			k.view.UnlockLayers()
		}
		_ = send(k.host, &Answer{})
		syscall.Exit(0)
	})
}
