package tomltree_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/internal/tomltree"
)

var documents = []string{
	"", "a = 1\nb.c = 'x'\n[d]\ne = [1, {f = 2.5}, [true]]\n[[g]]\nh = 0x1_f\n[[g]]\n[g.i]\nj = 1979-05-27T07:32:00Z",
	"[a.b]\n[a]\nc = 1", "a.b = 1\n[a.c]", "[a]\nb.c = 1\n[a.b.d]",
	"a = 1\na = 2", "[a]\n[a]", "a.b = 1\n[a]", "a = {}\n[a.b]", "a = {b = 1}\na.c = 1", "[a.b]\n[a]\nb.c = 1", "[a.b.c]\n[a]\nb.d = 1",
	"a = []\n[[a]]", "[[a]]\n[a]", "[a]\n[[a]]", "[[a.b]]\n[a]\nb.c = 1", "a = {b = 1, b = 2}", "a = 99999999999999999999", "a = 2026-13-01", "a = 01",
	"projects = {}", "projects = { q = { x = 1 } }", "projects = { p = {} }", "projects = {\n p.x = 1, # c\n}", "projects.p.x = 1\n[t]", "projects.q.x = 1",
	"[projects]\np.x = 1\n[t]", "[projects]\nq = 1", "[projects.p] # c", "[projects.p.sub]\nx = 1", "[projects.p]\r\nlevel = '''\nold''' # c\r\n", "# c",
}

// FuzzParse holds the tree to go-toml's own decoder, and edits to changing one value.
func FuzzParse(f *testing.F) {
	for _, text := range documents {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want := map[string]any{}
		wantErr := toml.Unmarshal([]byte(text), &want)
		tree, err := tomltree.Parse([]byte(text), nil)
		if err != nil && strings.Contains(err.Error(), "nested more than") || strings.HasPrefix(text, "\ufeff") {
			return
		}
		require.Equal(t, wantErr == nil, err == nil, "go-toml: %v; tomltree: %v", wantErr, err)
		if err != nil {
			return
		}
		require.Equal(t, fmt.Sprint(want), fmt.Sprint(tree.Plain()))

		key := []string{"projects", "p", "level"}
		edited, err := tomltree.SetString([]byte(text), key, "new")
		if old := tree.Get(key...); old.IsTable() || old.IsArray() || old != nil && err != nil {
			return
		}
		for i := 1; i < len(key); i++ {
			if n := tree.Get(key[:i]...); n != nil && !n.IsTable() {
				require.Error(t, err)
				return
			}
		}
		require.NoError(t, err)
		require.NoError(t, tree.Assign("projects.p.level=new"))
		got := map[string]any{}
		require.NoError(t, toml.Unmarshal(edited, &got))
		require.Equal(t, fmt.Sprint(tree.Plain()), fmt.Sprint(got))
	})
}

func TestSetStringKeepsTheRest(t *testing.T) {
	for before, after := range map[string]string{
		"":                           "[t.\"a\\\\b\"]\nk = \"v\"\n",
		"x = 1 # c\r\n[u]":           "x = 1 # c\r\n[u]\r\n\r\n[t.\"a\\\\b\"]\r\nk = \"v\"\r\n",
		"[t.'a\\b'] # c\nx = 1\n":    "[t.'a\\b'] # c\nk = \"v\"\nx = 1\n",
		"t = { 'a\\b' = { x = 1 } }": "t = { 'a\\b' = { k = \"v\", x = 1 } }",
	} {
		got, err := tomltree.SetString([]byte(before), []string{"t", `a\b`, "k"}, "v")
		require.NoError(t, err)
		assert.Equal(t, after, string(got))
	}
}

func TestMerge(t *testing.T) {
	parse := func(text, file string) *tomltree.Node {
		tree, err := tomltree.Parse([]byte(text), &tomltree.Source{File: file})
		require.NoError(t, err)
		return tree
	}
	under := parse("a = [1]\n[t]\nx = 1\ny = 2\n[u]\nz = 1", "under")
	merged := tomltree.Merge(under, parse("a = []\nu = {}\n\nt.y = 3", "over"))
	assert.Equal(t, "{a = [], t = {x = 1, y = 3}, u = {z = 1}}", merged.String())
	assert.Equal(t, "{a = [1], t = {x = 1, y = 2}, u = {z = 1}}", under.String())
	y := merged.Get("t", "y")
	assert.Equal(t, []any{"t.y", "over", 4, "under", int64(2)}, []any{y.Key(), y.Source.File, y.Line, y.Overrode.Source.File, y.Overrode.Value})
}

func TestAssign(t *testing.T) {
	for assignment, want := range map[string]string{
		"a . b  =  1":       `{a = {b = 1}}`,
		`a."b.c=d".e=x=y`:   `{a = {"b.c=d" = {e = "x=y"}}}`,
		`a./b/c='x`:         `{a = {"/b/c" = "x"}}`,
		`"C:\Users".a=true`: `{"C:\\Users" = {a = true}}`,
		`"C:\\Users"=[1]`:   `{"C:\\Users" = [1]}`,
		"a=1\nb=2":          `{a = "1\nb=2"}`,
		"a=":                `{a = ""}`,
		"a":                 "", "=1": "", "a..b=1": "", `"a=1`: "", `"a"b=1`: "",
	} {
		tree := tomltree.NewTable(nil)
		if err := tree.Assign(assignment); want == "" {
			assert.Error(t, err, assignment)
		} else {
			assert.NoError(t, err)
			assert.Equal(t, want, tree.String())
		}
	}
}

func TestSyntaxErrorHoldsNoValue(t *testing.T) {
	_, err := tomltree.Parse([]byte("a = 1\ntoken = \"hunter2\nb = 2"), nil)
	var syntax *tomltree.SyntaxError
	require.ErrorAs(t, err, &syntax)
	assert.Equal(t, []any{2, "token"}, []any{syntax.Line, syntax.Key})
	assert.NotContains(t, err.Error(), "hunter2")
}
