package policy_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
	"github.com/cordon/cordon/sandbox"
)

func onEachBackend(t *testing.T, test func(*testing.T, sandbox.Backend)) {
	for _, backend := range []sandbox.Backend{sandbox.Namespaces, sandbox.Supervised} {
		t.Run(string(backend), func(t *testing.T) {
			t.Parallel()
			sb, err := sandbox.New(load(t, auto).Policy, sandbox.WithBackend(backend))
			if err != nil && os.Getenv("CI") == "" {
				t.Skip(err)
			}
			require.NoError(t, err)
			require.NoError(t, sb.Close())
			test(t, backend)
		})
	}
}

// confined runs a shell script in a new sandbox, and returns its output.
func confined(t require.TestingT, p *policy.Policy, backend sandbox.Backend, script string, args ...string) string {
	sb, err := sandbox.New(p, sandbox.WithBackend(backend))
	require.NoError(t, err)
	defer sb.Close()
	var out strings.Builder
	cmd := exec.Command("/bin/sh", append([]string{"-c", script + "\necho ran", "sh"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = "/", []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.Locations().Home}, &out, &out
	_, err = sb.Run(context.Background(), cmd)
	require.NoError(t, err)
	require.Contains(t, out.String(), "ran\n")
	return out.String()
}

func TestSandboxDoesWhatThePolicySays(t *testing.T) {
	const script = `for path; do
		case $path in
		*/f|*.env) read -r line <"$path" && [ "$line" = text ] && echo "$path;"; echo "$path;" >>"$path" ;;
		*) mkdir -p "$path/mark" ;;
		esac
	done 2>/dev/null`
	absent := []string{"repo/new", "repo/absent", "repo/a/absent/x", "out/new", "repo/.aws", "out/.aws", "repo/a/.aws", "home/.kube"}

	onEachBackend(t, func(t *testing.T, backend sandbox.Backend) {
		inTree(t, func(t *rapid.T, unpack func(policy.Options, ...string) policy.Options) {
			archive, names := anyTree(t)
			opts := unpack(policy.Options{}, archive...)
			p, err := policy.Load(opts)
			require.NoError(t, err)
			scan(t, p)

			var paths []string
			says := map[string]policy.Entry{}
			for _, name := range append(names, absent...) {
				path := filepath.Join(opts.TestRoot, name)
				paths, says[path] = append(paths, path), p.Check(path)
			}
			out := confined(t, p, backend, script, paths...)

			for _, path := range paths[:len(names)] {
				// Without mounts, a hidden link still leads to what is allowed anyway.
				if backend == sandbox.Supervised && says[path].Access == policy.Deny {
					target, err := filepath.EvalSymlinks(path)
					require.NoError(t, err)
					says[path] = p.Check(target)
				}
				text, err := os.ReadFile(path)
				require.NoError(t, err)
				assert.Equal(t, says[path].Access == policy.Write, strings.Contains(string(text), path+";"), "writing %s: %s", path, says[path])
				assert.Equal(t, says[path].Access >= policy.Read, strings.Contains(out, path+";"), "reading %s: %s", path, says[path])
			}
			for _, path := range paths[len(names):] {
				_, err := os.Stat(path + "/mark")
				assert.Equal(t, says[path].Access == policy.Write, err == nil, "creating %s: %s", path, says[path])
			}
		})
	})
}

func TestGitCommitsAndCannotPlantAProgram(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	onEachBackend(t, func(t *testing.T, backend sandbox.Backend) {
		opts := policytest.Unpack(t, tree("repo/f", "lib/f", "home/.gitconfig: [user]\nname = A\nemail = a@example.com\n[protocol \"file\"]\nallow = always"), auto)
		outside := func(script string) string {
			cmd := exec.Command("/bin/sh", "-ec", script)
			cmd.Dir, cmd.Env = opts.TestRoot, append([]string{"PATH=" + os.Getenv("PATH")}, opts.Env...)
			out, err := cmd.CombinedOutput()
			require.NoError(t, err, string(out))
			return string(out)
		}
		outside(`for d in lib repo; do git -C $d init -q; git -C $d add f; git -C $d commit -qm first; done
			cd repo; git submodule -q add ../lib lib; git commit -qm second; git worktree add -q ../wt`)
		const settings = `find repo/.git repo/lib/.git wt/.git -type f \( -name 'config*' -o -name commondir -o -name gitdir -o -name .git -o -path '*/hooks/*' \) -exec cksum {} + | sort`
		before := outside(settings)

		const script = `cd "$1"; echo "$2" >>f; git add f && git commit -qm "$2"
			for d in $(git rev-parse --git-dir --git-common-dir); do
				for name in hooks/post-commit config config.worktree commondir; do echo "#" >>"$d/$name"; done
				mv "$d/hooks" "$d/old"; mkdir -p "$d/modules/new"; echo "#" >"$d/modules/new/config"
			done 2>/dev/null
			echo >>.git`
		for _, c := range []struct{ workspace, in, subject string }{
			{"repo", "repo", "in the repository"}, {"repo", "repo/lib", "in a submodule"},
			{"repo/lib", "repo/lib", "with a submodule as the workspace"}, {"wt", "wt", "in a worktree"},
		} {
			for _, opts.AddDirs = range [][]string{nil, {".git"}} {
				opts.Dir = filepath.Join(opts.TestRoot, c.workspace)
				p, err := policy.Load(opts)
				require.NoError(t, err)
				out := confined(t, p, backend, script, filepath.Join(opts.TestRoot, c.in), c.subject)
				committed := outside("git -C "+c.in+" log -1 --format=%s") == c.subject+"\n"
				assert.Equal(t, opts.AddDirs != nil, committed, "%s: %s", c.subject, out)
				assert.Equal(t, before, outside(settings), c.subject)
			}
		}
	})
}
