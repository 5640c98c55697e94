//go:build linux && (amd64 || arm64)

package sandbox_test

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func (w *world) sh(script string) string {
	w.Helper()
	o := w.run(w.place(shell("set -e; " + script)))
	require.Zero(w, o.ExitCode, o.errs)
	return o.out
}

func TestWorkInAShell(t *testing.T) {
	each(t, kernels(), func(t *testing.T, w *world) {
		for script, want := range map[string]string{
			`echo a > /dev/stdout; echo b > /dev/stderr; echo c > /dev/null; head -c 2 /dev/zero | wc -c`: "a\n2\n",
			`echo a | cat /dev/stdin; read pid rest < /proc/self/stat; [ $pid = $$ ]`:                     "a\n",
			`f=$(mktemp -p /dev/shm); echo a > $f; mv $f $f.2; cat $f.2; rm $f.2`:                         "a\n",
			`mkfifo fifo; (sleep 0.02; echo a > fifo) & cat fifo; echo b > fifo & sleep 0.02; cat fifo`:   "a\nb\n",
			`umask 027; : > m; mkdir d/; chmod g+s d; stat -c %a m d; mkdir -p "$PWD/d/./e/../f"; ls d`:   "640\n2750\ne\nf\n",
			`cp /bin/echo mine; ./mine a; touch -h -d @5 mine; stat -c %Y mine`:                           "a\n5\n",
			`sleep 9 & kill $!; wait $! || echo $?; nice -n 1 true`:                                       "143\n",
			`ln -s loop loop; cat loop 2>&1 | grep -c 'levels'; cat absent 2>&1 | grep -c 'No such'`:      "1\n1\n",
			`cat ../home/.netrc .codex/x 2>&1 | grep -c 'No such'; rm -f .agents ../outside/absent`:       "2\n",
		} {
			require.Equal(t, want, w.sh(script), script)
		}
		require.Equal(t, "one\n", w.do("pair", "link-unnamed named", "xattr named"))
		w.do("dig")
		w.sh("rm -r ddd*")
	})
}

// One command waits to open a FIFO. Others go on, and a signal still reaches it.
func TestWorkBesideABlockedOpen(t *testing.T) {
	each(t, kernels(), func(t *testing.T, w *world) {
		w.sh("mkfifo in out")
		blocked := w.wrapped(shell(`trap ': > trapped; exit' USR1; cat in & : > ready; true > out`))
		require.NoError(t, blocked.Start())
		w.await("ready")
		require.Equal(t, "free\n", w.sh("sleep 0.05; mkdir dir; echo free"))
		require.NoError(t, blocked.Process.Signal(unix.SIGUSR1))
		_ = blocked.Wait()
		require.FileExists(t, w.path("trapped"))
	})
}

func TestWorkWithOwnServers(t *testing.T) {
	for _, c := range [][2]string{{"tcp", "127.0.0.1:0"}, {"tcp", ":0"}, {"unix", "app.sock"}, {"unix", "@"}, {"unix", ""}} {
		t.Run(c[0]+" "+c[1], func(t *testing.T) {
			each(t, kernels(), func(t *testing.T, w *world) {
				address := c[1]
				if address == "@" || address == "" {
					address += w.path("../tmp/s")
				}
				w.do("detach serve " + c[0] + " " + address + " address,sleep")
				w.await("address")
				require.Equal(t, "hello\n", w.do("fetch-published "+c[0]+" address"))
			})
		})
	}
}

func TestWorkStoppingAnEarlierCommandsJob(t *testing.T) {
	each(t, kernels(), func(t *testing.T, w *world) {
		w.sh(self + " -act 'lock job' sleep >/dev/null 2>&1 & echo $! > pid")
		w.await("job")
		require.True(t, w.locked("job"))
		w.sh("kill $(cat pid)")
		w.eventually("the job ends", func() bool { return !w.locked("job") })
	})
}

// findRust is a line of shell that lets rustup work in a world's empty home.
func findRust() string {
	home, _ := os.UserHomeDir()
	return "export RUSTUP_HOME='" + cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup")) + "'; "
}

func TestWorkWithToolchains(t *testing.T) {
	const answerInC = "app.c=#include <stdio.h>\nint main(void) { puts(\"42\"); }\n"
	for _, c := range []struct {
		tool, script string
		files        []string
	}{
		{"git", `git status --porcelain; git init -q new; cd new; git -c user.name=n -c user.email=e commit -qm 42 --allow-empty; git log --format=%s`,
			[]string{".git/HEAD=ref: refs/heads/main\n", ".git/config=", ".git/objects/", ".git/refs/"}},
		{"gcc", `gcc -o app app.c; ./app`, []string{answerInC}},
		{"ccache", `XDG_RUNTIME_DIR=$HOME ccache gcc -c app.c; gcc -o app app.o; ./app`, []string{"../home/ccache-tmp/", answerInC}},
		{"java", `java Main.java`, []string{`Main.java=class Main { public static void main(String[] a) throws Exception {
			java.net.NetworkInterface.getNetworkInterfaces(); new java.net.DatagramSocket(0); // as Gradle does
			var s = new java.net.ServerSocket(0); new java.net.Socket("localhost", s.getLocalPort()); System.out.println(42); } }`}},
		{"cargo", `cargo run --offline --quiet`, []string{"src/main.rs=fn main() { println!(\"42\"); }", "Cargo.toml=[package]\nname = 'app'\nversion = '0.1.0'\n[workspace]\n"}},
		{"npm", `npm pack --silent ./dep; npm install --offline --silent ./dep-1.0.0.tgz; npm test --silent`, []string{
			`package.json={"scripts": {"test": "node test.js"}}`, `dep/package.json={"name": "dep", "version": "1.0.0"}`, "dep/index.js=module.exports = '42'",
			`test.js=console.log(require("child_process").execSync("cat", {input: require("dep")}) + "")`}},
		{"python3", `python3 main.py`, []string{`main.py=import asyncio, multiprocessing as m, os, pty
if __name__ == "__main__":
    asyncio.run(asyncio.to_thread(len, ""))
    assert pty.spawn(["sh", "-c", "tty > /dev/tty"]) == 0
    print(sum(m.get_context("forkserver").Pool(2).map(abs, [-40, -2])))
`}},
	} {
		t.Run(c.tool, func(t *testing.T) {
			needTool(t, c.tool)
			each(t, backends(), func(t *testing.T, w *world) {
				w.write(c.files...)
				require.True(t, strings.HasSuffix(w.sh(findRust()+c.script), "42\n"))
			})
		})
	}
}

func TestWorkWithOnlyWhatIsListed(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		w.write("../outside/other=" + secret)
		w.mode, w.config = "", "default_permissions = 'p'\n[permissions.p.filesystem]\n':minimal' = 'read'\n':workspace_roots' = 'write'\n'"+w.path("../outside/file")+"' = 'read'\n"
		require.Equal(t, "original\n", w.sh("cat ../outside/file > copy; cat copy; ! cat ../outside/other; ! ls ../outside | grep other; : > $TMPDIR/x"))
	})
}
