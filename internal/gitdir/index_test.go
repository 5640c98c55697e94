package gitdir

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var submodules = []string{"a/lib", "a/lib2", "b/" + strings.Repeat("deep/", 60) + "lib", "c", "z/not UTF-8 \xff"}

// repository runs git in a new repository, which holds the object id.
func repository(t testing.TB, hash string) (dir, id string, git func(input string, args ...string) string) {
	if _, err := exec.LookPath("git"); err != nil && (os.Getenv("CI") != "true" || runtime.GOOS != "linux") || runtime.GOOS == "windows" {
		t.Skip("git is not installed, or would refuse these names")
	}
	root := t.TempDir()
	git = func(input string, args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Stdin, cmd.Env = root, strings.NewReader(input), []string{"GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, string(out))
		return strings.TrimSpace(string(out))
	}
	git("", "init", "--object-format="+hash)
	return filepath.Join(root, ".git"), git("", "hash-object", "-w", "--stdin"), git
}

// indexByGit returns a git directory whose index git itself wrote.
func indexByGit(t testing.TB, hash string, options ...string) string {
	dir, id, git := repository(t, hash)
	var entries strings.Builder
	for _, path := range submodules {
		fmt.Fprintf(&entries, "160000 %s\t%s\x00", id, path)
	}
	for _, size := range []int{1, 2, 3, 4, 5, 6, 7, 8, 200, 4093, 40000} {
		fmt.Fprintf(&entries, "100644 %s\ta/%s\x00", id, strings.Repeat("f", size))
	}
	git(entries.String(), "update-index", "-z", "--index-info")
	git("", append([]string{"update-index"}, options...)...)
	return dir
}

func TestGitlinksInEachKindOfIndex(t *testing.T) {
	for _, hash := range []string{"sha1", "sha256"} {
		for _, options := range []string{"--index-version 2", "--skip-worktree a/f a/lib", "--index-version 4", "--split-index"} {
			got := Gitlinks(indexByGit(t, hash, strings.Fields(options)...))
			slices.Sort(got)
			require.Equal(t, submodules, slices.Compact(got), "%s %s", hash, options)
		}
	}
}

func TestGitlinksFollowChangesToASplitIndex(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, hash := range []string{"sha1", "sha256"} {
		for _, version := range []string{"2", "4"} {
			dir, id, git := repository(t, hash)
			git("", "config", "splitIndex.maxPercentChange", "100")
			git("", "config", "index.threads", version) // which adds an offset table
			stage := func(from, count int, modes ...string) {
				var entries strings.Builder
				for i := range count {
					fmt.Fprintf(&entries, "%s %s\tf%04d\n", modes[random.IntN(len(modes))], id, from+i)
				}
				git(entries.String(), "update-index", "--index-info")
			}
			const file, gitlink, removed = "100644", "160000", "0"
			stage(0, 1000, file, file, gitlink)
			git("", "update-index", "--split-index", "--index-version", version)
			for _, modes := range [][]string{{gitlink}, {file}, {removed}, {file, gitlink, removed}, {file, gitlink, removed}} {
				stage(random.IntN(1000), 200, modes...)
				var want []string
				for line := range strings.SplitSeq(git("", "ls-files", "--stage"), "\n") {
					if _, path, _ := strings.Cut(line, "\t"); strings.HasPrefix(line, gitlink) {
						want = append(want, path)
					}
				}
				require.Equal(t, want, slices.Sorted(slices.Values(Gitlinks(dir))), "%s, version %s", hash, version)
			}
		}
	}
}

func FuzzGitlinks(f *testing.F) {
	for _, option := range []string{"--index-version=2", "--index-version=4", "--split-index"} {
		index, err := os.ReadFile(filepath.Join(indexByGit(f, "sha1", option), "index"))
		require.NoError(f, err)
		f.Add(index)
		f.Add(index[:100])
		f.Add([]byte(strings.ReplaceAll(string(index), "a/lib", "../up")))
	}
	f.Fuzz(func(t *testing.T, index []byte) {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "index"), index, 0o600))
		for _, path := range Gitlinks(dir) {
			require.True(t, filepath.IsLocal(path), path)
		}
	})
}
