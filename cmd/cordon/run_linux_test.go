package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
	"github.com/cordon/cordon/sandbox"
)

func TestRunAndDoctor(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	cordon := filepath.Join(root, "cordon")
	built, err := exec.Command("go", "build", "-o", cordon, ".").CombinedOutput()
	require.NoError(t, err, string(built))
	for _, dir := range []string{"ws/.git", "ws/sub", "home"} {
		require.NoError(t, os.MkdirAll(filepath.Join(root, dir), 0o755))
	}
	// In a script, "run" confines a command to the workspace.
	bash := func(script string) string {
		cmd := exec.Command("bash", "-c", `run() { cordon run -s workspace-write -c sandbox_workspace_write.exclude_slash_tmp=true "$@"; }; `+script)
		cmd.Dir, cmd.Env = filepath.Join(root, "ws"), []string{"HOME=" + root + "/home", "PATH=" + root + ":/usr/bin:/bin"}
		out, _ := cmd.CombinedOutput()
		return strings.ReplaceAll(string(out), root, "")
	}
	for script, want := range map[string]string{
		`echo in | run -- sh -c 'cat; exit 7'; echo $?`:                                       "in\n7\n",
		`run echo -s --json`:                                                                  "-s --json\n",
		`ln -s /bin/echo sub/say; PATH=.:$PATH run -C sub say found; rm sub/say`:              "found\n",
		`run -C sub -- pwd`:                                                                   "/ws/sub\n",
		`{ run -- sh -c 'kill -USR1 $$'; } 2>/dev/null; echo $?`:                              "138\n",
		`run -- absent 2>&-; echo $?; run -- ./sub 2>/dev/null; echo $?`:                      "127\n126\n",
		`run --bad true 2>&-; echo $?; run -a bad true 2>&-; echo $?`:                         "125\n125\n",
		`run --backend bad true; echo $?`:                                                     "cordon: sandbox: Linux has no backend \"bad\"; leave the choice to New\n125\n",
		`run --accept-gap network,absent-names echo ran`:                                      "ran\n",
		`run --accept-gap absent echo ran 2>&1 | cut -d, -f1`:                                 "cordon: sandbox: there is no gap \"absent\"; choose from absent-names\n",
		`printf '#!/bin/sh\r\n' > ../crlf; chmod +x ../crlf; run ../crlf 2>&1 | grep -c CRLF`: "1\n",
		`run -- cat <(echo piped)`:                                                            "piped\n",
		`run -- cat /proc/self/fd/11 11< <(echo zsh)`:                                         "zsh\n",
		`run -- sh -c 'echo x >&5' 5> ../leak 2>/dev/null; cat ../leak`:                       "",
		`run -- sh -c 'echo x > /dev/stdout' > ../log; cat ../log`:                            "x\n",
		`run -- sh -c 'sleep 30 & echo left' | cat`:                                           "left\n",
		`run --log-denials -- ls`:                                                             "sub\n",
		`run --log-denials -- sh -c 'exec 2>&-; mkdir ../new'`:                                "cordon: denied: write \"/new\": to allow it, use --add-dir \"\"\n",
		`run -c cordon.limits.wall_time=50ms sleep 9 2>&1 | head -1`:                          "cordon: the command passed its wall-time limit\n",
		`(echo $BASHPID; exec cordon run --yolo -- sh -c 'echo $$') | uniq | wc -l`:           "1\n",
		`A_TOKEN=x cordon run --yolo -C sub -- printenv PWD A_TOKEN`:                          "/ws/sub\n",
		`for p in absent ./absent ./sub; do cordon run --yolo $p 2>&-; echo $?; done`:         "127\n127\n126\n",
		`cordon run --yolo -- cat <(echo piped)`:                                              "piped\n",
		`cordon run --yolo -- sh -c 'echo free > ../free'; cat ../free`:                       "free\n",
		`cordon doctor | grep -c '^ok'; cordon doctor --backend x; echo $?`:                   "9\nbackend   none\nerror     Linux has no backend \"x\"\nremedy    leave the choice to New\n1\n",
	} {
		assert.Equal(t, want, bash(script), script)
	}
	var d diagnosis
	require.NoError(t, json.Unmarshal([]byte(bash("cordon doctor --json --backend supervised")), &d))
	assert.EqualValues(t, "supervised", d.Backend)
	assert.NotEmpty(t, d.Missing)
}

func TestNothingStartsAfterASignal(t *testing.T) {
	f := policytest.Load(t, "", policy.Options{Mode: policy.ReadOnly})
	sb, err := sandbox.New(f.Policy)
	require.NoError(t, err)
	defer sb.Close()
	signals := make(chan os.Signal, 1)
	signals <- syscall.SIGINT
	// An attempt to start this program would be an error.
	res, err := runRelaying(t.Context(), sb, exec.Command(f.Path("absent")), signals)
	require.NoError(t, err)
	assert.Equal(t, syscall.SIGINT, res.Signal)
}
