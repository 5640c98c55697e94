package survey

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

func nodePackage(f *folder) bool {
	var manifest struct {
		PackageManager string
		Scripts        map[string]any // people write comments in it, as lists
	}
	if !f.parse("package.json", func(text string) error { return json.Unmarshal([]byte(text), &manifest) }) {
		return false
	}
	managerOf := map[string]string{
		"package-lock.json": "npm", "npm-shrinkwrap.json": "npm", "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun",
	}
	lockfiles := f.nearest(slices.Sorted(maps.Keys(managerOf))...)
	var managers []string
	for _, lockfile := range lockfiles {
		f.neverEdit(lockfile)
		managers = appendNew(managers, managerOf[lockfile])
	}

	manager, _, _ := strings.Cut(manifest.PackageManager, "@")
	switch {
	case slices.Contains(slices.Collect(maps.Values(managerOf)), manager):
	case len(managers) > 1:
		f.warn("package.json", strings.Join(lockfiles, " and ")+` disagree on the package manager: set "packageManager"`)
		return true
	case len(managers) == 1:
		manager = managers[0]
	default:
		manager = "npm"
	}
	f.command("Install", manager+" install")
	f.always("Use " + manager + " for JavaScript packages.")

	for _, name := range slices.Sorted(maps.Keys(manifest.Scripts)) {
		script, _ := manifest.Scripts[name].(string)
		// A variant such as test:unit stands in for a plain script that is missing.
		stem, _, isVariant := strings.Cut(name, ":")
		skip := script == "" || strings.Contains(script, "no test specified") || isVariant && manifest.Scripts[stem] != nil
		if purpose := purposeOf(stem); purpose != "" && isPlain(name) && !skip {
			f.command(purpose, manager+" run "+quote(name))
		}
	}
	return true
}
