package instructions

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/internal/survey"
	"github.com/cordon/cordon/internal/textfile"
	"github.com/cordon/cordon/policy"
)

const maxManifestBytes = 1 << 20

// Draft is a first AGENTS.md, for a person to correct.
type Draft struct {
	Path string `json:"path"` // AGENTS.md in the workspace
	Text string `json:"text"`
	// Warnings name the manifests that could not be used, and why.
	Warnings []string `json:"warnings"`
}

// NewDraft describes the workspace from its manifests: go.mod, package.json, pyproject.toml,
// Cargo.toml, a Makefile and .NET projects. Each command in it is one that a manifest defines, or
// the standard one of a tool that a manifest names. It runs nothing and writes nothing.
func NewDraft(p *policy.Policy) (*Draft, error) {
	if p == nil {
		return nil, errNoPolicy
	}
	g := newGuard(p)
	facts, err := survey.Take(projectFiles{g}, g.root, p.Dir())
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	text.WriteString("# Instructions for agents\n")
	for _, part := range []struct {
		heading, ifEmpty string
		items            []string
	}{
		{"Build and test", "Add the commands that build and test this project.", facts.Commands},
		{"Layout", "Say where things are.", facts.Layout},
		{"Always", "Add what every change must do.", facts.Always},
		{"Never", "Add what no change may do.", facts.Never},
	} {
		fmt.Fprintf(&text, "\n## %s\n\n", part.heading)
		for _, item := range part.items {
			fmt.Fprintf(&text, "- %s\n", item)
		}
		if len(part.items) == 0 {
			fmt.Fprintf(&text, "<!-- %s -->\n", part.ifEmpty)
		}
	}
	return &Draft{Path: filepath.Join(p.Dir(), fileName), Text: text.String(), Warnings: append([]string{}, facts.Warnings...)}, nil
}

// Init writes the draft of [NewDraft]. If anything is at its path, even a dangling link, the error
// wraps [io/fs.ErrExist] and nothing changes.
func Init(p *policy.Policy) (*Draft, error) {
	draft, err := NewDraft(p)
	if err != nil {
		return nil, err
	}
	f, err := os.OpenFile(draft.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	_, err = f.WriteString(draft.Text)
	if err = errors.Join(err, f.Close()); err != nil {
		return nil, errors.Join(err, os.Remove(draft.Path))
	}
	return draft, nil
}

// projectFiles shows a survey the project through the guard.
type projectFiles struct{ guard guard }

func (f projectFiles) ReadText(path string) (string, error) {
	text, size, err := f.guard.read(Project, path, maxManifestBytes)
	if size > int64(len(text)) {
		return "", fmt.Errorf("%w: the limit is %d bytes", textfile.ErrTooLarge, maxManifestBytes)
	}
	return text, err
}

func (f projectFiles) ReadDir(path string) ([]os.DirEntry, error) {
	resolved, err := f.guard.admit(Project, path)
	if err != nil {
		return nil, err
	}
	return os.ReadDir(resolved)
}
