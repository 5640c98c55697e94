package policy

// ApprovalPolicy says when a person is asked, as in Codex's approval_policy.
type ApprovalPolicy string

// The approval policies.
const (
	ApprovalUntrusted ApprovalPolicy = "untrusted"
	ApprovalOnRequest ApprovalPolicy = "on-request"
	ApprovalGranular  ApprovalPolicy = "granular"
	ApprovalNever     ApprovalPolicy = "never"
)

// Reviewer says who answers questions, as in Codex's approvals_reviewer.
type Reviewer string

// The reviewers.
const (
	ReviewerUser Reviewer = "user"
	ReviewerAuto Reviewer = "auto_review"
)

// Granular lists the kinds of question that may be asked under
// ApprovalGranular. The others are refused.
type Granular struct {
	SandboxApproval    bool `json:"sandbox_approval"`
	Rules              bool `json:"rules"`
	MCPElicitations    bool `json:"mcp_elicitations"`
	SkillApproval      bool `json:"skill_approval"`
	RequestPermissions bool `json:"request_permissions"`
}

// Approval holds the settings that package approval decides by.
type Approval struct {
	Policy         ApprovalPolicy
	Granular       Granular // zero unless Policy is ApprovalGranular
	Reviewer       Reviewer
	NonInteractive bool // nobody is there to ask

	// MayUnconfine says whether the requirements permit DangerFullAccess.
	// Denied paths outlive it all the same: see [Change].
	MayUnconfine bool
}

// Approval returns the approval settings.
func (p *Policy) Approval() Approval { return p.approval }
