package survey

import (
	"strings"
)

func makefile(f *folder) {
	names := f.present("GNUmakefile", "makefile", "Makefile") // in make's own order
	if len(names) == 0 {
		return
	}
	f.parse(names[0], func(text string) error {
		for _, target := range makeTargets(text) {
			f.command(purposeOf(target), "make "+target)
		}
		return nil
	})
}

// makeTargets returns the customary targets that have a rule.
func makeTargets(text string) (targets []string) {
	defining := false
	for line := range strings.Lines(strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(text)) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		switch {
		case len(words) == 0 || line[0] == '\t':
		case words[0] == "define" || words[0] == "endef":
			defining = words[0] == "define"
		case !defining:
			rule, _, _ := strings.Cut(line, ";")
			names, _, isRule := strings.Cut(rule, ":")
			if !isRule || strings.Contains(rule, "=") {
				continue
			}
			for name := range strings.FieldsSeq(names) {
				if purposeOf(name) != "" {
					targets = appendNew(targets, name)
				}
			}
		}
	}
	return targets
}
