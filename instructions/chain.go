// Package instructions builds the text that tells an agent how to work in a project: the chain of
// AGENTS.md files that Codex CLI reads, within a cap on its size.
//
// Nothing is lost silently. Each file that was found has a [Source], which says how much of it is
// in the text and why the rest is not.
//
//   - [Load] builds the chain, and [Chain.Extend] adds nested files as the agent reaches them.
//   - [LoadMemory] reads the summary of earlier conversations.
//   - [NewDraft] and [Init] write a first AGENTS.md from what a repository shows.
//
// These functions run in the host, unconfined, on files that a stranger or a sandboxed command
// may have written. So they never follow a link to a path that the policy denies, nor out of a
// project that is not trusted.
package instructions

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/policy"
)

const (
	fileName     = "AGENTS.md"
	overrideName = "AGENTS.override.md"
	separator    = "\n\n"
)

// Section is text for a prompt, and the account of the files behind it.
type Section struct {
	// Text is valid UTF-8: the kept part of each source, joined by blank lines.
	Text    string   `json:"text"`
	Sources []Source `json:"sources"`
}

// Chain is the instructions of one conversation. It is not safe for concurrent use.
type Chain struct {
	Section
	// MaxBytes is project_doc_max_bytes, which Text never exceeds.
	MaxBytes int `json:"max_bytes"`

	policy   *policy.Policy
	budget   budget
	supplied map[string]bool // directories whose file has had its turn
	listed   map[Source]bool
}

// Load reads the chain afresh: the global file in the Codex home, then one file from each
// directory from the project root down to the workspace. A file that cannot be used is a [Source],
// not an error.
func Load(p *policy.Policy) (*Chain, error) {
	if p == nil {
		return nil, errNoPolicy
	}
	limit, at := p.Features().DocMaxBytes, p.Locations()
	c := &Chain{
		Sources:  []Source{},
		MaxBytes: limit,
		policy:   p,
		budget:   budget{max: limit, setting: "project_doc_max_bytes"},
		supplied: map[string]bool{},
		listed:   map[Source]bool{},
	}
	b := newBuilder(p, &c.budget)
	b.addFirst(Global, at.CodexHome, []string{overrideName, fileName})
	c.addDirs(b, Project, lineage(at.InstructionsRoot, p.Dir()))
	return c, nil
}

var errNoPolicy = errors.New("instructions: the policy is nil")

// Extend adds the files that apply to path and are not yet in the chain: those in the directories
// below the workspace, down to path. It returns what it added, for the host to pass to the model.
// The rules are those of [Load], and so is the cap, which all additions share.
//
// The path is a file or a directory that need not exist. A relative one starts at the workspace,
// and one outside the workspace adds nothing.
func (c *Chain) Extend(untrustedPath string) (Section, error) {
	if c.policy == nil {
		return Section{}, errors.New("instructions: the chain did not come from Load")
	}
	workspace := c.policy.Dir()
	target, err := realpath.Resolve(realpath.Join(workspace, untrustedPath))
	if err != nil {
		return Section{}, fmt.Errorf("instructions: %w", err)
	}
	dir := target.Path
	if !target.IsDir {
		dir = filepath.Dir(dir)
	}
	var below []string
	if dirs := lineage(workspace, dir); len(dirs) > 1 {
		below = dirs[1:]
	}
	return c.addDirs(newBuilder(c.policy, &c.budget), Nested, below), nil
}

// addDirs gives each directory its turn, and moves all that b then holds into the chain.
func (c *Chain) addDirs(b *builder, scope Scope, dirs []string) Section {
	names := []string{overrideName, fileName}
	for _, name := range c.policy.Features().DocFallbackNames {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, dir := range dirs {
		if !c.supplied[dir] && b.addFirst(scope, dir, names) {
			c.supplied[dir] = true
		}
	}

	added := b.section()
	added.Sources = slices.DeleteFunc(added.Sources, func(s Source) bool { return c.listed[s] })
	for _, s := range added.Sources {
		c.listed[s] = true
	}
	c.Sources = append(c.Sources, added.Sources...)
	if c.Text != "" && added.Text != "" {
		c.Text += separator
	}
	c.Text += added.Text
	return added
}

// lineage returns the directories from top down to bottom, or none if bottom is not within top.
func lineage(top, bottom string) (dirs []string) {
	for dir := range pathtree.Lineage(bottom) {
		if !pathtree.Within(dir, top) {
			break
		}
		dirs = append(dirs, dir)
	}
	slices.Reverse(dirs)
	return dirs
}
