//go:build linux && (amd64 || arm64)

package keeper

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/procfs"
	"github.com/cordon/cordon/internal/proctag"
)

// interval is the pause between two looks at every process.
const interval = 20 * time.Millisecond

func (k *keeper) applyLimits() error {
	limits := k.Plan.Limits
	if limits.Processes > 0 || limits.Memory > 0 {
		go k.watchLimits()
	}
	if limits.WallTime > 0 {
		k.overdue = make(chan proctag.Tag, 1024)
		go k.endOverdueJobs()
	}
	if size := uint64(limits.FileSize); size > 0 {
		return os.NewSyscallError("limiting the size of files", unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: size}))
	}
	return nil
}

// watchLimits counts each command's processes and memory. The kernel's own
// limits will not do: root is exempt from the one on processes, the one on
// address space breaks every runtime that reserves some, and an unprivileged
// host has no cgroup to use.
func (k *keeper) watchLimits() {
	type usage struct {
		processes int
		memory    int64
	}
	limits := k.Plan.Limits
	for range time.Tick(interval) {
		pids, err := k.Tags.Members()
		if err != nil {
			k.end(err)
		}
		used := map[proctag.Tag]usage{}
		for _, pid := range pids {
			if tag, err := proctag.Of(pid); err == nil {
				if memory, err := procfs.Resident(pid); err == nil {
					used[tag] = usage{used[tag].processes + 1, used[tag].memory + memory}
				}
			}
		}
		for tag, u := range used {
			switch {
			case limits.Processes > 0 && u.processes > limits.Processes:
				k.exceed(tag, Processes)
			case limits.Memory > 0 && u.memory > limits.Memory:
				k.exceed(tag, Memory)
			}
		}
		k.spawner.noteLaunch()
	}
}

// endOverdueJobs holds what commands have left running to their wall time. Tags
// count down, so one sweep serves a command and all before it.
func (k *keeper) endOverdueJobs() {
	for newest := range k.overdue {
		time.Sleep(interval)
		for len(k.overdue) > 0 {
			newest = min(newest, <-k.overdue)
		}
		tags := proctag.Range{Low: newest, High: k.Tags.High}
		jobs, _ := tags.Members() // only to name the limit
		for _, pid := range jobs {
			if tag, err := proctag.Of(pid); err == nil {
				k.ledger.limit(tag, WallTime)
			}
		}
		k.kill(tags)
		k.spawner.noteLaunch()
	}
}

func (k *keeper) exceed(tag proctag.Tag, limit Limit) {
	if !k.Tags.Has(tag) {
		return
	}
	k.ledger.limit(tag, limit)
	k.kill(tag.Only())
}
