package policy

import (
	"os"
	"slices"

	"github.com/cordon/cordon/internal/credentials"
	"github.com/cordon/cordon/internal/realpath"
)

func (l *layout) denyCredentials(rules []rule) {
	origin := builtIn("credential store")
	isOpened := func(path string) bool {
		return !l.isDenied(path) && slices.ContainsFunc(rules, func(r rule) bool { return r.Path == path && r.kind == named })
	}
	// A grant lifts this denial, so it must not take the place of a written one.
	hide := func(path string) {
		if !l.isDenied(path) {
			l.put(Entry{Path: path, Origin: origin})
		}
	}
	for _, path := range credentials.Stores(l.policy.loc.Home, l.policy.codexHome) {
		target, _ := l.files.Resolve(path)
		if isOpened(target.Path) {
			continue
		}
		hide(target.Path)
		l.pin(target.Links, origin)
		if !target.IsDir {
			continue
		}
		// A dotfiles manager keeps the keys elsewhere and links to each.
		files, _ := os.ReadDir(target.Path)
		for _, f := range files {
			if !realpath.MayBeLink(f.Type()) {
				continue
			}
			if key, _ := l.files.Resolve(realpath.Child(target.Path, f.Name())); holdsSecret(key) && !isOpened(key.Path) {
				hide(key.Path)
			}
		}
	}
}

// holdsSecret leaves out directories, sockets and /dev/null, which others use.
func holdsSecret(t realpath.Target) bool {
	info, err := os.Lstat(t.Path)
	return err == nil && info.Mode().IsRegular()
}
