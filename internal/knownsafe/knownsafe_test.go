package knownsafe

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cordon/cordon/internal/shell"
)

func checkScript(shellName, script string) error {
	return Check(shell.Analyze([]string{shellName, "-c", script}), func(program string) bool { return !strings.Contains(program, "/") })
}

func TestSafe(t *testing.T) {
	for _, script := range []string{
		`for f in *.go; do echo "== $f"; head -n 3 "$f"; done`, `cd "$(git rev-parse --show-toplevel)" && ls`, `echo "${HOME:-none}" $PATH`,
		`if [ -f "$f" ]; then cat "$f"; else exit 1; fi`, `[[ -d a && $x == b* ]]`, `diff <(sort a) <(sort b)`, `LC_ALL=C sort a`, `set -euo pipefail; ls ~/a`,
		`timeout 5 nice grep a b`, `git ls-files | xargs wc -l`, `find . -name '*.go' -exec grep -l a {} +`, `rg --glob=*.go a src/*`, `env | sort`,
		`awk -F: '$3 > 9 || NR < 2 { print $1 }' a`, `sed -n '/a/,+2{s/[[:space:]]*$//;p}' a`, `sed -e 1d -e '$!N' a`, `printf '%-9s %d\n' 1 2`,
		`git -C a log --format=%h -- src/*.go`, `git diff --text --output-indicator-new=x`, `git branch --contains HEAD`, `git config user.name`, `git reflog -n 5`,
		`git remote get-url origin`, `git stash show -p`, `git --version`, `xxd -ps a`, `date -d yesterday +%F`, `wc -l <<< "$a"`, `ls # it's fine`,
	} {
		assert.NoError(t, checkScript("bash", script), script)
	}
}

func TestUnsafe(t *testing.T) {
	for _, script := range []string{
		// A file may be named like an option.
		`sort *`, `rg a *.go`, `find *`, `git log *`, `uniq a*`, `sort -k $k a`, `sort "$a"`, `tree $a`, `sed -n "$a" b`, `uniq {a,b}`, `[ $a ]`, `[ "$a" "$b" ]`,
		// Variables that steer a shell or a tool.
		`for PATH in .; do ls; done`, `path=. ; ls`, `IFS=x; ls`, `LC_ALL=zh_CN.GBK; ls`, `GIT_PAGER=x git log`, `echo ${PATH:=.}`, `ls {PATH}>/dev/null`, `env -i ls`,
		// Text that gets evaluated.
		`echo $((a))`, `echo ${a[b]}`, `echo ${a:b}`, `echo ${!a}`, `echo ${a@P}`, `echo "${a:-'$(b)'}"`, `[[ -v a ]]`, `a[b]=1`, `printf %n a`, `printf %d a`, `printf "$a"`, `echo @($(a))`,
		`cat < "$a"`, `cat < /dev/t{c..c}p/a/1`, `ls >&$a`, `ls 10>/dev/null`, `ls &`, "ls\r", `set -a`, `set -o posix`, `read PATH`, `bash -ic ls`, `bash -c "$a"`, `ksh -c ls`,
		// Each tool's own grammar.
		`xxd -ps a b`, `tree -Lo 2 a`, `tree -R`, `uniq a -c`, `sort -T a b`, `file -C`, `file -z a`, `diff -l a b`, `hostname -f`, `base64 -o a`, `fd -X rm`,
		`sed 'w a' -e p`, `sed 's/[/]/w a/'`, `sed -n '/a/{w b' -e '}'`, `sed '1e a'`, `sed 's/a/b/ w c'`, `sed -s -n W\ a`, `sed --expression=w\ a`,
		`awk -f a`, `awk '{ printf "a" > "b" }'`, `awk '{ "a" | getline }'`, `awk '@load "a"'`, `awk 1 /inet/tcp/0/a/1`,
		`find . -fls a`, `find . -exec cat "$a" -delete -exec cat {} \;`, `find . -exec sh -c 'cat {}' \;`, `find . -exec sort {} \; -delete`, `find . -execdir cat {} \;`,
		`xargs -I cat cat`, `xargs --process-slot-var=PATH ls`, `xargs sort`, `xargs env`, `xargs timeout 1`, `timeout $a ls`, `xargs find`,
		`git log --outp=a`, `git log --help`, `git log --show-signature`, `git log --format=%G?`, `git cat-file --filters a`, `git branch -v a`, `git branch --contains a b`,
		`git tag -v a`, `git tag -n 5`, `git config a.b --get`, `git config edit`, `git config set a.b c`, `git reflog delete a`, `git --exec-path=. status`, `git remote -v update`,
	} {
		assert.Error(t, checkScript("bash", script), script)
	}
}

func TestDialects(t *testing.T) {
	for _, script := range []string{`ls &>/dev/null touch a`, `uniq {-c,-c} a`, `echo $'\'; touch a; #'`} {
		assert.NoError(t, checkScript("bash", script), script)
		assert.Error(t, checkScript("sh", script), script)
	}
	for _, script := range []string{`ls *(e:'touch a':)`, `ls a(+b)`, `echo ${(e)a}`, `echo $~a`, `echo "$a[b]"`, `cat =(a)`, `< a`, `printf '\x25d' a`} {
		assert.Error(t, checkScript("zsh", script), script)
	}
}
