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

// Approval holds the settings that package approval decides by.
type Approval struct {
	Policy         ApprovalPolicy
	Reviewer       Reviewer
	NonInteractive bool // nobody is there to ask

	// Granular lists the kinds of question that may be asked under
	// ApprovalGranular. The others are refused. It is zero under other policies.
	Granular struct {
		SandboxApproval    bool `json:"sandbox_approval"`
		Rules              bool `json:"rules"`
		MCPElicitations    bool `json:"mcp_elicitations"`
		SkillApproval      bool `json:"skill_approval"`
		RequestPermissions bool `json:"request_permissions"`
	}

	// MayUnconfine says whether the requirements permit DangerFullAccess.
	// Denied paths outlive it all the same: see [Change].
	MayUnconfine bool
}

// Approval returns the approval settings.
func (p *Policy) Approval() Approval { return p.approval }

var (
	namedApprovals = []ApprovalPolicy{ApprovalUntrusted, ApprovalOnRequest, ApprovalNever}
	reviewers      = []Reviewer{ReviewerUser, ReviewerAuto}
)

func (p *Policy) chooseApproval(r *reader) {
	a, opts := &p.approval, p.options
	a.NonInteractive, a.MayUnconfine = opts.NonInteractive, p.must.checkFullAccess() == nil

	switch n := p.merged.Get("approval_policy"); {
	case n != nil:
		a.setPolicy(readApproval(r, n))
		p.approvalOrigin = originOf(n)
	case p.trust == Untrusted:
		a.Policy, p.approvalOrigin = ApprovalUntrusted, builtIn("default for a distrusted project")
	case opts.NonInteractive:
		a.Policy, p.approvalOrigin = ApprovalNever, builtIn(nonInteractiveDefault)
	default:
		a.Policy, p.approvalOrigin = ApprovalOnRequest, builtIn("default")
	}
	a.Reviewer, p.reviewerOrigin = ReviewerUser, builtIn("default")
	if n := p.merged.Get("approvals_reviewer"); n != nil {
		a.Reviewer, p.reviewerOrigin = oneOf(r, n, reviewers...), originOf(n)
	}
	p.setApproval(r, opts.Approval, flag("--ask-for-approval"), opts.Reviewer, flag("approvals_reviewer"))

	if err := p.must.approvals.check(a.Policy); err != nil {
		a.setPolicy(Approval{Policy: p.must.approvals.values[0], Granular: p.must.managedApproval.Granular})
		r.gaveWay(p.approvalOrigin, err, string(a.Policy))
		p.approvalOrigin = p.must.approvals.origin
	}
	if err := p.must.reviewers.check(a.Reviewer); err != nil {
		a.Reviewer = p.must.reviewers.values[0]
		r.gaveWay(p.reviewerOrigin, err, string(a.Reviewer))
		p.reviewerOrigin = p.must.reviewers.origin
	}
}

const nonInteractiveDefault = "default with nobody to ask"

// setApproval applies those of a host's choices that are not empty.
func (p *Policy) setApproval(r *reader, policy ApprovalPolicy, policyOrigin Origin, reviewer Reviewer, reviewerOrigin Origin) {
	a := &p.approval
	if n := p.merged.Get("approval_policy"); policy == ApprovalGranular && n.IsTable() {
		a.setPolicy(readApproval(r, n)) // only the files can give the switches
		p.approvalOrigin = policyOrigin
	} else if policy = option(r, policy, policyOrigin, namedApprovals...); policy != "" {
		a.setPolicy(Approval{Policy: policy})
		p.approvalOrigin = policyOrigin
	}
	if reviewer = option(r, reviewer, reviewerOrigin, reviewers...); reviewer != "" {
		a.Reviewer, p.reviewerOrigin = reviewer, reviewerOrigin
	}
}

func (a *Approval) setPolicy(from Approval) { a.Policy, a.Granular = from.Policy, from.Granular }

// readApproval reads an approval_policy into Policy and Granular.
func readApproval(r *reader, n *node) (a Approval) {
	if !n.IsTable() {
		return Approval{Policy: oneOf(r, n, namedApprovals...)}
	}
	table := r.table(n.Get("granular"))
	if table == nil || len(n.Children()) > 1 {
		r.want(n, alternatives(namedApprovals)+", or { granular = { … } }")
		return a
	}
	needed := func(name string) bool {
		if table.Get(name) == nil {
			r.fail(originOf(table).errorf("%s must be set to true or false", name))
		}
		return r.bool(table.Get(name))
	}
	g := &a.Granular
	g.SandboxApproval, g.Rules, g.MCPElicitations = needed("sandbox_approval"), needed("rules"), needed("mcp_elicitations")
	g.SkillApproval, g.RequestPermissions = r.bool(table.Get("skill_approval")), r.bool(table.Get("request_permissions"))
	a.Policy = ApprovalGranular
	return a
}
