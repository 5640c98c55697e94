//go:build linux && (amd64 || arm64)

package sandbox

import (
	"fmt"

	"github.com/cordon/cordon/internal/plan"
	"github.com/cordon/cordon/internal/sockdiag"
	"github.com/cordon/cordon/policy"
)

func (k *kept) report() Report {
	p := k.plan
	r := Report{Backend: Namespaces, Features: []string{"Linux " + kernelRelease()}}
	have := func(ok bool, feature string) {
		if ok {
			r.Features = append(r.Features, feature)
		}
	}
	lack := func(lacks bool, format string, args ...any) {
		if lacks {
			r.Missing = append(r.Missing, fmt.Sprintf(format, args...))
		}
	}
	have(p.Namespaces, "user namespaces")
	have(p.Landlock > 0, fmt.Sprint("Landlock ", p.Landlock))
	have(p.Listener, "seccomp listener")

	oldSockets := p.Landlock < plan.LandlockUnixSockets
	if !p.Listener {
		r.Gaps = []Gap{GapAbsentNames}
		lack(true, "denials: %v", k.noListener)
		lack(oldSockets, "Unix sockets, but for connected pairs: they need Landlock 9 or a seccomp listener")
		lack(p.Landlock < plan.LandlockRename, "renames between directories: they need Landlock 2 or a seccomp listener")
	}
	lack(p.Listener && oldSockets, "Unix datagram sockets, but for pairs: they need Landlock 9 (Linux 7.1)")
	if !p.Namespaces {
		r.Backend = Supervised
		lack(true, "a private process list, /dev/shm and System V IPC, and warm caches: they need user namespaces (%v)", k.noNamespaces)
		if p.Network.Mode != policy.NetworkOpen {
			_, err := sockdiag.Listeners(1)
			lack(true, "private ports and UDP on loopback: they need user namespaces")
			lack(err != nil, "TCP servers on loopback: they need user namespaces or the kernel's inet_diag (%v)", err)
		}
	}
	return r
}
