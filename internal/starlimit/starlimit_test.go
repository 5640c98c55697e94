package starlimit

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
	"pgregory.net/rapid"

	"github.com/cordon/cordon/internal/property"
)

func options() *syntax.FileOptions {
	return &syntax.FileOptions{TopLevelControl: true, GlobalReassign: true, Recursion: true, While: true}
}

func TestSmallFilesCannotTakeMuchMemory(t *testing.T) {
	const (
		text  = "s = 'x' * 100000\n"
		tree  = "t = (1,)\nfor _ in range(99): t = (t, t)\n"
		times = "\nfor _ in range(99): "
		keep  = " for _ in range(999999)]"
	)
	var names string
	for i := range 5000 {
		names += fmt.Sprint("v", i, ",")
	}
	for _, source := range []string{
		`"x" * 1000000000`, `1000000000 * b"x"`, `[0] * 1000000000`, `(0,) * (1 << 99)`, `s = "x"; s *= 1000000000`,
		`s = "x"` + times + `s += s`, `s = "x"` + times + `s = s + s`, `l = [0]` + times + `l += l`, `l = [0]` + times + `l.extend(l)`,
		`s = "x"` + times + `s = "%s%s" % (s, s)`, text + `f = "%(a)s" * 99999; f %= {"a": s}`, `d = {0: "x"}` + times + `d[0] += d[0]`,
		`n = 3` + times + `n *= n`, `s = "\\"` + times + `s = repr(s)`, `int("9" * 9000000)`,
		text + `s.join([""] * 99999)`, text + `s.replace("x", s)`, text + `s.replace("", s)`, text + `("{0}" * 99999).format(s)`,
		text + `("{a}" * 99999).format(a = s)`, text + `"%(a)s" * 99999 % {"a": s}`, text + `getattr(s, "replace")("x", s)`,
		text + `sorted([[""] * 99999], key = s.join)`, text + `[s.upper()` + keep, text + `[s[::-1]` + keep, text + `[list(s.elems())` + keep,
		`("," * 9000000).split(",")`, `list(range(1 << 30))`, `zip(range(1 << 30), range(1 << 30))`, `(lambda *a: a)(*range(1 << 30))`,
		"l = []\nl += range(1 << 30)", "l = [0] * 99999\n[l[:]" + keep, "d = {i: i for i in range(9999)}\n[d | d" + keep,
		"d = {i: i for i in range(9999)}\n[d.items()" + keep, "[[" + strings.Repeat("{},", 999) + "]" + keep, `[dir("")` + keep,
		"f = lambda **k: k\n[[" + strings.Repeat("f(),", 99) + "]" + keep, "n = 0x" + strings.Repeat("f", 9999) + "\n[-n" + keep,
		tree + "str(t)", tree + "fail(t)", tree + "{}[t]", tree + "{t: 0}", tree + "t in {}", tree + "t == t", tree + "'%s' % t[0]",
		"def f(" + names + "): return " + strings.Repeat("lambda: ", 400) + "[" + names + "]",
		"def f():\n  f()\n  return [" + strings.Repeat("0,", 99999) + "]\nf()",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := new(Budget).Exec(options(), "a", source)
		runtime.ReadMemStats(&after)
		assert.ErrorContains(t, err, "more than 64 MiB", "%.99s", source)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(3*MaxMemory), "%.99s", source)
	}
}

func TestDepthAndTime(t *testing.T) {
	for source, want := range map[string]string{
		"[0 for a in []" + strings.Repeat(" if a", 9999) + "]": "statement nests more than",
		"def f(): f()\nf()":                                                  "calls nest more than",
		"l = []\nl.append(l)\nstr(l)":                                        "holds itself",
		"l = []\nfor _ in range(9999): l = [l]\nstr(l)":                      "value nests more than",
		"1" + strings.Repeat("+1", 99999):                                    "statement nests more than",
		"f" + strings.Repeat("()", 99999):                                    "statement nests more than",
		strings.Repeat(`(")",`, 99999):                                       "nesting",
		strings.Repeat("-", 99999) + "1":                                     "nesting",
		"for a in range(1 << 30):\n  if a or a or a: pass":                   "more than 64 MiB",
		"l = [0] * 99999\nfor _ in range(9999): l.pop(0)":                    "more than 64 MiB",
		"('é' * 99999).strip('è' * 99999 + 'é')":                             "more than 64 MiB",
		"while True: pass":                                                   "more than 64 MiB",
		"a = 0\nfor _ in range(1 << 30):\n" + strings.Repeat("  a\n", 99999): "more than 64 MiB",
	} {
		assert.ErrorContains(t, new(Budget).Exec(options(), "a", source), want, "%.99s", source)
	}
}

func TestOrdinaryLoopsFit(t *testing.T) {
	require.NoError(t, new(Budget).Exec(options(), "a", `
names, by_letter = [], {}
for i in range(10000):
    names += ["tool%d" % i]
    if len(names) > 0 and i not in by_letter:
        by_letter.setdefault(i % 26, []).append(names[i].upper())
" ".join(sorted(names)).split(" ")
`))
}

// outcomes runs a file with the limits and without, and returns what it passed to out, or its error.
func outcomes(source string) (limited, plain string) {
	var text string
	out := starlark.NewBuiltin("out", func(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
		text += args.String()
		return starlark.None, nil
	})
	err := new(Budget).Exec(options(), "a", source, out)
	limited, text = fmt.Sprint(text, err != nil), ""
	_, err = starlark.ExecFileOptions(options(), new(starlark.Thread), "a", source, starlark.StringDict{"out": out})
	return limited, fmt.Sprint(text, err != nil)
}

func TestMeaningIsKept(t *testing.T) {
	values := rapid.SampledFrom([]string{"0", "3", "-2", "1.5", "None", `"a"`, `"%s"`, `b"a"`, "[3]", `["a", 0]`, "(3,)", `{"a": 1}`, "{3: 0}", "range(4)"})
	operators := strings.Fields("+ - * / // % & | ^ << >>")
	property.Check(t, func(t *rapid.T) {
		for range 20 {
			x, y := values.Draw(t, "x"), values.Draw(t, "y")
			op := rapid.SampledFrom(operators).Draw(t, "op")
			test := rapid.SampledFrom([]string{"in", "not in", "==", "<", "and", "or"}).Draw(t, "test")
			for _, source := range []string{
				fmt.Sprintf("out(%s %s %s)", x, op, y),
				fmt.Sprintf("out(%s %s %s)", x, test, y),
				fmt.Sprintf("alias = %s\nl = [alias]\nl[out() or 0] %s= %s\nout(alias, l)", x, op, y),
				fmt.Sprintf("def f(a, b = %s, *c, **d): return a, b, c, d\nout({k: (lambda v = k: f(v, e = -1))() for k in %s if k}, %[2]s[::-1].index(3))", x, y),
			} {
				limited, plain := outcomes(source)
				require.Equal(t, plain, limited, source)
			}
		}
	})
}
