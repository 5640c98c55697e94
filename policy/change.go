package policy

// Change describes how a derived Policy differs. Zero fields change nothing.
// Relative paths start at the workspace.
type Change struct {
	// Mode or PermissionProfile starts again from that mode's or profile's
	// grants. Denials stay. So DangerFullAccess, where a path is denied, gives
	// a policy that is still confined: WorkspaceWrite, with everything else
	// writable and the network open.
	Mode              Mode
	PermissionProfile string

	Approval ApprovalPolicy
	Reviewer Reviewer

	// Write and Read each replace any grant on the same path. They open a
	// protected path or a credential store, but not a path that was denied.
	Write, Read []string
	Deny        []string // paths or globs

	Network     *NetworkMode
	AllowHosts  []string // turns NetworkOff into NetworkProxied
	DenyHosts   []string // turns NetworkOpen into NetworkProxied, for every other host
	UnixSockets []string
	HostPorts   []uint16

	Limits *Limits
}
