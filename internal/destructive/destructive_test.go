package destructive

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cordon/cordon/internal/shell"
)

func TestFind(t *testing.T) {
	find := func(script string) string { return Find(shell.Analyze([]string{"bash", "-c", script})) }
	for _, script := range []string{
		"rm -f a", "rm -rf a", "/bin/rm a -Rfv", "rm --for a", "sudo -u x rm -f a", "ls | xargs rm -f", "trap 'rm -f a' EXIT", `find . -exec rm -f {} +`,
		"git reset --hard", "git -C a reset --ha HEAD~1", "git checkout .", "git checkout /src/a", "git checkout ~/a", "git checkout -- a", "git checkout HEAD a", "git checkout -f main",
		"git switch --discard-changes a", "git restore a", "git restore -SW a", "git restore -sSide a", "git clean -fdx", "git clean -f -e -n", "git rm -f a",
		"git stash drop", "git stash clear", "git branch -D a", "git branch -df a", "git worktree remove --force a",
		"git push -f", "git push origin --force", "git push --force-with-lease=a", "git push origin +main", "git push origin :main", "git push --mirror",
	} {
		assert.NotEmpty(t, find(script), script)
	}
	for _, script := range []string{
		"rm a", "rm -r a", "rm -- -f", "echo rm -rf a", "git", "git reset HEAD~1", "git reset --soft a", "git checkout main", "git checkout -b fix main", "git checkout -bfix",
		"git switch -c a", "git switch -cfix", "git restore --staged a", "git clean -nd", "git rm -f --cached a", "git stash", "git branch -d a",
		"git push -u origin fix", "git push --follow-tags", "git push --dry-run", "git commit -m 'reset --hard'", "git worktree add -f a",
	} {
		assert.Empty(t, find(script), script)
	}
}
