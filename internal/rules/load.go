package rules

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/internal/textfile"
	"github.com/cordon/cordon/policy"
)

// maxFile is the most bytes in one rules file.
const maxFile = 1 << 20

// Load reads rules/*.rules beside each of the policy's layers, and the rules in its requirements.
func Load(p *policy.Policy) (*Set, error) {
	s := newSet()
	for _, layer := range p.Layers() {
		var err error
		if layer.Dir != "" {
			err = s.loadDir(layer.Kind, filepath.Join(layer.Dir, "rules"))
		}
		if err == nil && layer.Kind == policy.LayerRequirements {
			err = s.loadRequirements(layer)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Set) loadDir(layer policy.LayerKind, dir string) error {
	if info, err := os.Stat(dir); textfile.Absent(err) || err == nil && !info.IsDir() {
		return nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".rules" || entry.IsDir() {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		// A link may lead where commands can write, so it can only tighten.
		linked := entry.Type()&fs.ModeSymlink != 0
		text, err := textfile.Read(path, maxFile)
		if linked && textfile.Absent(err) {
			continue // such as an editor's lock
		}
		if err != nil {
			return err
		}
		if err := (&file{set: s, layer: layer, path: path, tightenOnly: linked}).run(text); err != nil {
			return err
		}
	}
	return nil
}

// required is a prefix rule as requirements.toml spells it.
type required struct {
	Pattern []struct {
		Token *string  `toml:"token"`
		AnyOf []string `toml:"any_of"`
	} `toml:"pattern"`
	Decision      string `toml:"decision"`
	Justification string `toml:"justification"`
}

func (s *Set) loadRequirements(layer policy.Layer) error {
	var table struct {
		PrefixRules []required `toml:"prefix_rules"`
	}
	origin := policy.Origin{Layer: layer.Kind, File: layer.File, Key: "rules"}
	found, err := layer.Decode("rules", &table)
	if err != nil {
		return err
	}
	if found && table.PrefixRules == nil {
		return fault(origin, errors.New("prefix_rules is missing"))
	}
	for i, r := range table.PrefixRules {
		rule, err := r.rule()
		if err != nil {
			return fault(origin, fmt.Errorf("prefix_rules, entry %d: %w", i+1, err))
		}
		rule.Origin = origin
		s.add(rule)
	}
	return nil
}

func (r required) rule() (*Rule, error) {
	decision, _ := parseDecision(r.Decision)
	if decision <= Allow {
		return nil, fmt.Errorf(`decision %q is not "prompt" or "forbidden"`, r.Decision)
	}
	rule := &Rule{Decision: decision, Justification: strings.TrimSpace(r.Justification)}
	for _, element := range r.Pattern {
		switch {
		case (element.Token == nil) == (len(element.AnyOf) == 0):
			return nil, errors.New("each element of pattern needs either token or any_of")
		case element.Token != nil:
			rule.Pattern = append(rule.Pattern, []string{*element.Token})
		default:
			rule.Pattern = append(rule.Pattern, element.AnyOf)
		}
	}
	if rule.Pattern == nil {
		return nil, errors.New("pattern is empty")
	}
	return rule, nil
}
