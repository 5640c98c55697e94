package policy

// Preset is one line of a permissions picker. Pass its Change to [Policy.Derive].
type Preset struct {
	Name        string
	Description string
	Change      Change
	Current     bool  // it is what the policy was chosen as
	Recommended bool  // Auto under version control, and Read Only elsewhere
	Err         error // why it cannot be chosen, such as ErrForbidden
}

// Presets returns Read Only, Auto and Full Access, and then each permission
// profile that the configuration defines, by name.
func (p *Policy) Presets() []Preset {
	versioned := p.loc.Repository != ""
	if !versioned {
		root, _ := p.findRoot([]string{".hg", ".jj", ".svn", ".sl"})
		versioned = root != ""
	}
	presets := []Preset{{
		Name:        "Read Only",
		Description: "Commands can read. Changing anything, or using the network, needs approval.",
		Change:      Change{Mode: ReadOnly, Approval: ApprovalOnRequest},
		Recommended: !versioned,
	}, {
		Name:        "Auto",
		Description: "Commands can change the workspace. Anything beyond it needs approval.",
		Change:      Change{Mode: WorkspaceWrite, Approval: ApprovalOnRequest},
		Recommended: versioned,
	}, {
		Name:        "Full Access",
		Description: "Commands can do whatever you can, and nobody is asked.",
		Change:      Change{Mode: DangerFullAccess, Approval: ApprovalNever},
	}}
	for i, preset := range presets {
		presets[i].Current = p.choice.name() == builtInProfile(preset.Change.Mode) && p.approval.Policy == preset.Change.Approval
	}
	for _, name := range p.definedProfiles() {
		presets = append(presets, Preset{
			Name:        name,
			Description: new(reader).string(p.definition(name).Get("description")),
			Change:      Change{PermissionProfile: name},
			Current:     p.choice.profile == name,
		})
	}
	for i, preset := range presets {
		_, presets[i].Err = p.Derive(preset.Change)
	}
	return presets
}
