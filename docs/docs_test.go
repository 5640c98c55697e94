// Package docs_test holds the manual to the code.
package docs_test

import (
	"go/build"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	fenced      = regexp.MustCompile("(?ms)^```(\\w*)[^\n]*\n(.*?)^```$")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`(?m)\]\(([^)\s]+)|^\[[^\]]+\]: (\S+)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestCodeIsCompiledAndLinksResolve(t *testing.T) {
	examples := compiledExamples(t)
	top, _ := filepath.Glob("../*.md")
	manual, _ := filepath.Glob("*.md")
	require.NotEmpty(t, manual)

	for _, page := range append(top, manual...) {
		text := read(t, page)
		for _, block := range fenced.FindAllStringSubmatch(text, -1) {
			if block[1] == "go" && !slices.ContainsFunc(examples, func(source string) bool { return strings.Contains(source, "\n"+block[2]) }) {
				t.Errorf("%s: no Example or example program has these lines:\n%s", page, block[2])
			}
		}
		for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(fenced.ReplaceAllString(text, ""), ""), -1) {
			checkLink(t, page, match[1]+match[2])
		}
	}
}

// read returns a file's lines without their indentation.
func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	var text strings.Builder
	for line := range strings.Lines(string(data)) {
		text.WriteString(strings.TrimSpace(line) + "\n")
	}
	return text.String()
}

// compiledExamples returns the Examples and the example programs that are built on Linux.
func compiledExamples(t *testing.T) (sources []string) {
	linux := build.Default
	linux.GOOS = "linux"
	require.NoError(t, fs.WalkDir(os.DirFS(".."), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (path != "." && entry.Name()[0] == '.' || entry.Name() == "testdata"):
			return fs.SkipDir
		case strings.HasSuffix(path, ".go") && (strings.HasPrefix(path, "examples/") || strings.HasPrefix(entry.Name(), "example")):
			path = filepath.Join("..", path)
			built, err := linux.MatchFile(filepath.Split(path))
			if built {
				sources = append(sources, "\n"+read(t, path))
			}
			return err
		}
		return nil
	}))
	return sources
}

func checkLink(t *testing.T, page, address string) {
	to, err := url.Parse(address)
	if !assert.NoError(t, err, page) || to.IsAbs() {
		return
	}
	target := page
	if to.Path != "" {
		target = filepath.Join(filepath.Dir(page), to.Path)
	}
	if _, err := os.Stat(target); !assert.NoError(t, err, page) || to.Fragment == "" || filepath.Ext(target) != ".md" {
		return
	}
	var anchors []string
	for _, match := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(read(t, target), ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	assert.Contains(t, anchors, to.Fragment, "%s links to %s", page, address)
}
