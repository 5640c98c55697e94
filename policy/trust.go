package policy

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/atomicfile"
	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/internal/tomltree"
)

// TrustLevel is what the user has recorded about a project, or "" if nothing.
type TrustLevel string

// The trust levels.
const (
	Trusted   TrustLevel = "trusted"
	Untrusted TrustLevel = "untrusted"
)

// Trust returns what the user has recorded about the workspace, or else about
// its repository. A linked worktree has its main repository's.
func (p *Policy) Trust() TrustLevel { return p.trust }

// SetTrust records a level, Trusted or Untrusted, in the user's config.toml,
// and returns the directory that it is recorded for: the workspace if that has
// an entry or no repository, else the main repository's root. Distrust of a
// repository also replaces the entries on the way down to the workspace. The
// rest of the text stays as it is, and writers wait for one another. Of opts it
// uses Dir and Env. Policies already loaded do not change.
func SetTrust(ctx context.Context, opts Options, level TrustLevel) (dir string, err error) {
	if level != Trusted && level != Untrusted {
		return "", flag("trust_level").errorf("got %q, want %q or %q", level, Trusted, Untrusted)
	}
	p, err := findPlaces(opts)
	if err != nil {
		return "", err
	}
	file := filepath.Join(p.loc.CodexHome, configName)
	err = atomicfile.Update(ctx, file, maxFileSize, func(text []byte) ([]byte, error) {
		tree, err := tomltree.Parse(text, &tomltree.Source{Layer: string(LayerUser), File: file})
		if err != nil {
			return nil, err
		}
		// A bad level is no obstacle to writing a good one.
		records := p.readTrust(new(reader), tree)
		if dir = p.dir; len(records[dir]) == 0 {
			dir = cmp.Or(p.mainRoot, dir)
		}
		keys := []string{dir}
		if len(records[dir]) > 0 {
			keys = nil
		}
		for on := range records {
			// A folder's own entry would keep its .codex in force below a revoked repository.
			between := level == Untrusted && dir != p.dir && pathtree.Within(on, p.loc.Repository) && pathtree.Within(p.dir, on)
			if on == dir || between {
				for _, record := range records[on] {
					keys = append(keys, record.table.Name)
				}
			}
		}
		for _, key := range keys {
			if text, err = tomltree.SetString(text, []string{"projects", key, "trust_level"}, string(level)); err != nil {
				return nil, err
			}
		}
		return text, nil
	})
	if err != nil {
		return "", fileError(LayerUser, file, err)
	}
	return dir, nil
}

// A trustRecord is one table in [projects].
type trustRecord struct {
	table   *node
	level   TrustLevel
	byAlias bool // its key is the path by which the workspace was entered, not the real one
}

func (t *trustRecord) at() *node { return cmp.Or(t.table.Get("trust_level"), t.table) }

// trustRecords holds the records of each directory that bears on the workspace.
type trustRecords map[string][]*trustRecord

func (p *places) readTrust(r *reader, tree *node) trustRecords {
	projects := r.table(tree.Get("projects")).Children()
	if len(projects) == 0 {
		return nil
	}
	dirs, records := p.trustKeys(), trustRecords{}
	for _, table := range projects {
		level := oneOf(r, r.table(table).Get("trust_level"), Trusted, Untrusted)
		key := filepath.Clean(p.expand(table.Name))
		dir, ok := dirs[key]
		if !ok && realpath.FoldsCase && filepath.IsAbs(key) && mayBeRespelt(key, dirs) {
			target, _ := realpath.Resolve(key)
			dir, ok = dirs[target.Path]
			key = target.Path
		}
		if ok {
			records[dir] = append(records[dir], &trustRecord{table: table, level: level, byAlias: key != dir})
		}
	}
	return records
}

// mayBeRespelt spares the file system a look-up for every project on record.
func mayBeRespelt(key string, dirs map[string]string) bool {
	name := filepath.Base(key)
	for dir := range dirs {
		if strings.EqualFold(name, filepath.Base(dir)) {
			return true
		}
	}
	return strings.Contains(name, "~") // an 8.3 name
}

// trustKeys maps each key that could matter to the real directory it stands for.
func (p *places) trustKeys() map[string]string {
	dirs, files := map[string]string{}, realpath.Cache{}
	if given := p.workspace[0]; len(given.Links) > 0 {
		for alias := range pathtree.Lineage(filepath.Clean(given.spelling)) {
			target, _ := files.Resolve(alias)
			dirs[alias] = target.Path
		}
	}
	for dir := range pathtree.Lineage(p.dir) {
		dirs[dir] = dir
	}
	if p.mainRoot != "" {
		dirs[p.mainRoot] = p.mainRoot
	}
	return dirs
}

// first returns the deciding record of the first directory that has any. Of
// several for one directory: the real path's, the highest layer's, the stricter.
func (records trustRecords) first(dirs ...string) *trustRecord {
	for _, dir := range dirs {
		if len(records[dir]) == 0 {
			continue
		}
		return slices.MaxFunc(records[dir], func(a, b *trustRecord) int {
			return cmp.Or(
				compareBool(a.level != "", b.level != ""),
				compareBool(!a.byAlias, !b.byAlias),
				cmp.Compare(a.at().Source.Rank, b.at().Source.Rank),
				compareBool(a.level == Untrusted, b.level == Untrusted),
			)
		})
	}
	return nil
}

// level is like first, but passes over records that give no level.
func (records trustRecords) level(dirs ...string) TrustLevel {
	for _, dir := range dirs {
		if record := records.first(dir); record != nil && record.level != "" {
			return record.level
		}
	}
	return ""
}

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
