package sandbox

// The backends of macOS and Windows. Neither has been run on a real machine,
// so each must pass a self-check in [New].
const (
	// Seatbelt is the backend on macOS.
	Seatbelt Backend = "seatbelt"
	// Unelevated is the backend on Windows: a write-restricted token and a job
	// object. It has gaps, which a host must accept.
	Unelevated Backend = "unelevated"
)

// The gaps on macOS.
const (
	// GapHostLoopback lets commands use loopback without the network, and so
	// reach the host's servers there. New never asks for it.
	GapHostLoopback Gap = "host-loopback"
	// GapHostSockets lets commands use Unix sockets wherever they may write, and
	// so reach the host's there. New never asks for it either.
	GapHostSockets Gap = "host-sockets"
	// GapLoaderVariables lets a DYLD_ variable in a Cmd's Env load code before
	// the command is confined. It arises without System Integrity Protection.
	GapLoaderVariables Gap = "loader-variables"
)

// The gaps on Windows, where [GapAbsentNames] arises too.
const (
	// GapNetwork leaves the network open. A domain list binds only those
	// programs that heed the proxy variables.
	GapNetwork Gap = "network"
	// GapDeniedReads lets commands read whatever the user can.
	GapDeniedReads Gap = "denied-reads"
	// GapEveryoneWritable lets commands write wherever Everyone may.
	GapEveryoneWritable Gap = "everyone-writable"
	// GapDeleteChild lets commands delete or move files, protected ones too, in
	// any directory where the user has FILE_DELETE_CHILD.
	GapDeleteChild Gap = "delete-child"
	// GapOutsideProcesses lets commands read and end the user's other processes,
	// send them input, and use the host's services, which may start programs.
	GapOutsideProcesses Gap = "outside-processes"
)
