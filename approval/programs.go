package approval

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/policy"
)

// programs tells the system's programs from ones that an agent may have made.
type programs struct{ policy *policy.Policy }

// Genuine reports whether a program is a bare name, found through the host's
// PATH, or lies in a system directory that commands cannot write.
func (p programs) Genuine(program string) bool {
	dir, _ := path.Split(filepath.ToSlash(program))
	system := []string{"/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/usr/local/bin/", "/opt/homebrew/bin/", "/run/current-system/sw/bin/"}
	return dir == "" || slices.Contains(system, dir) && !p.Planted(program)
}

// Planted reports whether a program's path leads through anything that commands can change.
func (p programs) Planted(program string) bool {
	if program = filepath.ToSlash(program); !path.IsAbs(program) && !filepath.IsAbs(program) || strings.Count(program, "/..") > maxDetours {
		return true // a relative path moves with cd
	}
	target, err := realpath.Resolve(realpath.Join(p.policy.Dir(), program))
	if err != nil {
		return true
	}
	places := []string{target.Path}
	for _, link := range target.Links {
		places = append(places, filepath.Dir(link))
	}
	for rest := program; strings.Contains(rest, "/.."); { // what ".." leaves may yet become a link
		rest = rest[:strings.LastIndex(rest, "/..")]
		places = append(places, rest+"/")
	}
	return slices.ContainsFunc(places, p.changeable)
}

const maxDetours = 8

func (p programs) changeable(place string) bool {
	// The links in /proc and /dev lead somewhere else for each process.
	if pathtree.Within(place, "/proc") || pathtree.Within(place, "/dev") || pathtree.Within(place, p.policy.Dir()) {
		return true
	}
	// With full access nothing is out of reach, and only the workspace is held against a program.
	return p.policy.Mode() != policy.DangerFullAccess && p.policy.Check(place).Access == policy.Write
}
