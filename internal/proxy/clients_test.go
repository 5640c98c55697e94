package proxy

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func needProgram(t testing.TB, name string) string {
	path, err := exec.LookPath(name)
	if err != nil && (os.Getenv("CI") != "true" || runtime.GOOS != "linux") {
		t.Skipf("%s is not installed", name)
	}
	require.NoError(t, err)
	return path
}

// site is a server at example.com, the name in httptest's certificate, on ports 80 and 443, and a
// home directory from which real programs reach it with nothing but the proxy's variables.
type site struct {
	*world
	t             *testing.T
	program, home string
}

func newSite(t *testing.T, program string, handler http.HandlerFunc) *site {
	t.Parallel()
	s := &site{t: t, program: needProgram(t, program), home: t.TempDir()}
	s.world = newWorld(t, Config{Allow: []string{"example.com", "127.0.0.1"}})
	s.web(t, 80, handler)
	secure := httptest.NewTLSServer(handler)
	t.Cleanup(secure.Close)
	s.route(443, secure.Listener.Addr().String())
	s.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	return s
}

func (s *site) write(name, text string) {
	require.NoError(s.t, os.WriteFile(filepath.Join(s.home, name), []byte(text), 0o600))
}

// run runs the program. Words of the form NAME=value before its arguments are variables.
func (s *site) run(words ...string) (string, error) {
	first := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") })
	cmd := exec.CommandContext(s.t.Context(), s.program, words[first:]...)
	cmd.Dir = s.home
	cmd.Env = slices.Concat(s.Variables(s.addr, "job 1"), []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.home, "USERPROFILE=" + s.home}, words[:first])
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (s *site) succeeds(words ...string) string {
	out, err := s.run(words...)
	require.NoError(s.t, err, out)
	return out
}

// isRefused runs a command that asks for other.test.
func (s *site) isRefused(words ...string) string {
	before := len(seen(s.world, &s.refusals))
	out, err := s.run(words...)
	require.Error(s.t, err, out)
	refusals := seen(s.world, &s.refusals)
	require.Greater(s.t, len(refusals), before, out)
	assert.Equal(s.t, "job 1 other.test", refusals[before].Client+" "+refusals[before].Host)
	return out
}

func TestCurl(t *testing.T) {
	s := newSite(t, "curl", hello)
	assert.Equal(t, "hello", s.succeeds("-sS", "http://example.com"))
	assert.Equal(t, "hello", s.succeeds("-sS", "--cacert", "ca.pem", "https://example.com"))
	assert.Equal(t, "hello", s.succeeds("http_proxy=", "-sS", "http://example.com"), "SOCKS5, by ALL_PROXY")
	assert.Contains(t, s.isRefused("-sS", "--fail-with-body", "http://other.test"), "other.test:80: network.domains")
	assert.Contains(t, s.isRefused("-v", "https://other.test"), "other.test:443: network.domains")
	assert.Contains(t, s.isRefused("http_proxy=", "-sS", "http://other.test"), "SOCKS5")

	own := httptest.NewServer(http.HandlerFunc(hello))
	defer own.Close()
	before := len(seen(s.world, &s.dials))
	assert.Equal(t, "hello", s.succeeds("-sS4", strings.Replace(own.URL, "127.0.0.1", "localhost", 1)))
	assert.Len(t, seen(s.world, &s.dials), before, "the sandbox's own server is reached directly")
	_, _ = s.run("-sS", own.URL)
	assert.Len(t, seen(s.world, &s.dials), before+1, "a listed address is reached through the proxy")
}

func TestGitClone(t *testing.T) {
	root := t.TempDir()
	backend := &cgi.Handler{Path: needProgram(t, "git"), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}}
	s := newSite(t, "git", backend.ServeHTTP)
	repo := filepath.Join(root, "repo")
	s.succeeds("init", repo)
	s.succeeds("-C", repo, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", "first")
	for _, scheme := range []string{"http", "https"} {
		s.succeeds("GIT_SSL_CAINFO=ca.pem", "clone", scheme+"://example.com/repo", scheme)
		assert.Equal(t, "first\n", s.succeeds("-C", scheme, "log", "--format=%s"))
		s.isRefused("clone", scheme+"://other.test/repo")
	}
}

func TestGoModDownload(t *testing.T) {
	s := newSite(t, "go", func(w http.ResponseWriter, r *http.Request) {
		switch filepath.Ext(r.URL.Path) {
		case ".info":
			fmt.Fprint(w, `{"Version":"v1.0.0"}`)
		case ".mod":
			fmt.Fprint(w, "module example.com/m\n")
		case ".zip":
			archive := zip.NewWriter(w)
			defer archive.Close()
			file, _ := archive.Create("example.com/m@v1.0.0/m.go")
			fmt.Fprint(file, "package m\n")
		}
	})
	download := func(from string) []string {
		return []string{"GOPROXY=" + from, "GOSUMDB=off", "GOTOOLCHAIN=local", "GOFLAGS=-modcacherw", "SSL_CERT_FILE=ca.pem", "mod", "download", "example.com/m@v1.0.0"}
	}
	s.succeeds("telemetry", "off") // or a child of the go command writes to the home as it is removed
	assert.Contains(t, s.isRefused(download("https://other.test")...), "other.test:443: network.domains")
	from := "https://example.com"
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		from = "http://example.com" // SSL_CERT_FILE has no effect there
	}
	s.succeeds(download(from)...)
	assert.FileExists(t, filepath.Join(s.home, "go/pkg/mod/example.com/m@v1.0.0/m.go"))
}

func TestNpmInstall(t *testing.T) {
	const manifest = `{"name":"p","version":"1.0.0","dist":{"tarball":"https://example.com/p.tgz"}}`
	s := newSite(t, "npm", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/p.tgz" {
			fmt.Fprintf(w, `{"name":"p","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":%s}}`, manifest)
			return
		}
		compressed := gzip.NewWriter(w)
		defer compressed.Close()
		archive := tar.NewWriter(compressed)
		defer archive.Close()
		_ = archive.WriteHeader(&tar.Header{Name: "package/package.json", Mode: 0o644, Size: int64(len(manifest))})
		fmt.Fprint(archive, manifest)
	})
	s.write("package.json", "{}")
	s.write(".npmrc", "audit=false\nupdate-notifier=false\nfetch-retries=0\ncafile=ca.pem\nhttps-proxy=http://"+tcpServer(t, echo)+"\n")
	s.isRefused("install", "p", "--registry=https://other.test")
	s.succeeds("install", "p", "--registry=https://example.com")
	assert.FileExists(t, filepath.Join(s.home, "node_modules/p/package.json"))
}
