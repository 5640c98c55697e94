package approval

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/policy"
)

// programs tells the system's programs from ones that an agent may have made.
// It examines each file once, so it serves one decision.
type programs struct {
	policy  *policy.Policy
	files   realpath.Cache
	check   func(path string) policy.Entry
	planted map[string]bool
}

func newPrograms(p *policy.Policy) programs {
	return programs{p, realpath.Cache{}, checker(p), map[string]bool{}}
}

// checker returns p.Check for many paths at one moment.
func checker(p *policy.Policy) func(path string) policy.Entry {
	check := sync.OnceValue(p.Checker) // most decisions look at no path
	return func(path string) policy.Entry {
		_, entry := check()(path)
		return entry
	}
}

// Genuine reports whether a program is a bare name, found through the host's
// PATH, or lies in a system directory that commands cannot write.
func (p programs) Genuine(program string) bool {
	dir, _ := path.Split(filepath.ToSlash(program))
	system := []string{"/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/usr/local/bin/", "/opt/homebrew/bin/", "/run/current-system/sw/bin/"}
	return dir == "" || slices.Contains(system, dir) && !p.Planted(program)
}

// Planted reports whether a program's path leads through anything that commands can change.
func (p programs) Planted(program string) bool {
	planted, known := p.planted[program]
	if !known {
		planted = p.leadsThroughChangeable(filepath.ToSlash(program))
		p.planted[program] = planted
	}
	return planted
}

func (p programs) leadsThroughChangeable(program string) bool {
	const maxDetours = 8
	if !path.IsAbs(program) && !filepath.IsAbs(program) || strings.Count(program, "/..") > maxDetours {
		return true // a relative path moves with cd
	}
	target, err := p.files.Resolve(realpath.Join(p.policy.Dir(), program))
	if err != nil {
		return true
	}
	places := []string{target.Path}
	for _, link := range target.Links {
		places = append(places, filepath.Dir(link))
	}
	for rest := program; strings.Contains(rest, "/.."); { // what ".." leaves may yet become a link
		rest, _, _ = strings.CutLast(rest, "/..")
		places = append(places, rest+"/")
	}
	return slices.ContainsFunc(places, p.changeable)
}

func (p programs) changeable(place string) bool {
	if perProcess(place) || pathtree.Within(place, p.policy.Dir()) {
		return true
	}
	// With full access nothing is out of reach, and only the workspace is held against a program.
	return p.policy.Mode() != policy.DangerFullAccess && p.check(place).Access == policy.Write
}

// perProcess reports whether path may mean one file to the host and another to a command.
func perProcess(path string) bool {
	return pathtree.Within(path, "/proc") || pathtree.Within(path, "/dev")
}
