//go:build linux && (amd64 || arm64) && toolchains

package sandbox_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// These tests need pip, uv, Maven, Gradle 6.2 or later, pnpm, Yarn, Bun and Zig, and so have a build tag.

func TestWorkWithPythonInstallers(t *testing.T) {
	useDefaultCaches(t)
	for tool, script := range map[string]string{
		"pip": `pip install -q --target lib dep-1.0-py3-none-any.whl; mkdir -p "$(pip cache dir)"/new`,
		"uv":  `uv pip install -q --offline --target lib dep-1.0-py3-none-any.whl; mkdir -p "$(uv cache dir)"/new`,
	} {
		t.Run(tool, func(t *testing.T) {
			needTool(t, tool)
			each(t, backends(), func(t *testing.T, w *world) {
				w.write("../home/.cache/"+tool+"/", "../wheel/dep.py=N = 42", "../wheel/dep-1.0.dist-info/RECORD=",
					"../wheel/dep-1.0.dist-info/METADATA=Metadata-Version: 2.1\nName: dep\nVersion: 1.0\n",
					"../wheel/dep-1.0.dist-info/WHEEL=Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
				w.mustRun(shell("cd ../wheel && python3 -m zipfile -c ../ws/dep-1.0-py3-none-any.whl *"))
				before := w.snapshot("../home/.cache/" + tool)
				require.Equal(t, "42\n", w.sh(script+`; cd lib; python3 -c 'import dep; print(dep.N)'`))
				require.Equal(t, before, w.snapshot("../home/.cache/"+tool))
			})
		})
	}
}

func publishJar(w *world) {
	w.write("../registry/org/dep/1/dep-1.jar=42", "../registry/org/dep/1/dep-1.pom=<project><modelVersion>4.0.0</modelVersion>"+
		"<groupId>org</groupId><artifactId>dep</artifactId><version>1</version></project>",
		"../registry/org/parent/1/parent-1.pom=<project><modelVersion>4.0.0</modelVersion><groupId>org</groupId><artifactId>parent</artifactId>"+
			"<version>1</version><packaging>pom</packaging><properties><n>42</n></properties></project>")
}

func TestWorkWithTheHostsMavenRepository(t *testing.T) {
	needTool(t, "mvn")
	const mvn = `MAVEN_OPTS="$MAVEN_OPTS -Duser.home=$HOME" mvn -B validate` // Java takes no notice of HOME
	checkHostDownloads(t, "../home/.m2", mvn+` -o > log || cat log >&2; sed -n 's/.*Building \(.*\) 1$/\1/p' log`, func(w *world, registry string) {
		publishJar(w)
		w.write("pom.xml=<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId><name>${n}</name>" +
			"<parent><groupId>org</groupId><artifactId>parent</artifactId><version>1</version></parent>" +
			"<repositories><repository><id>central</id><url>" + registry + "</url></repository></repositories></project>")
		w.mustRun(shell(mvn))
	})
}

func TestWorkWithTheHostsGradleCache(t *testing.T) {
	needTool(t, "gradle")
	const gradle = `GRADLE_USER_HOME=${GRADLE_USER_HOME:-$HOME/.gradle} gradle -q --no-daemon show`
	checkHostDownloads(t, "../home/.gradle", gradle+" --offline", func(w *world, registry string) {
		publishJar(w)
		w.write("settings.gradle=", "build.gradle=repositories { maven { url = '"+registry+"'; allowInsecureProtocol = true } }\n"+
			"configurations { lib }\ndependencies { lib 'org:dep:1' }\ntasks.register('show') { println configurations.lib.singleFile.text }\n")
		w.mustRun(shell(gradle))
	})
}

func TestWorkWithTheHostsNodePackages(t *testing.T) {
	for tool, install := range map[string]string{
		"pnpm": "pnpm install --offline",
		"bun":  "bun install",
		"yarn": "yarn install", // 2 or later
	} {
		t.Run(tool, func(t *testing.T) {
			needTool(t, tool)
			script := install + ` > log 2>&1 || cat log >&2; [ -z "$(find . -name .pnpm-store)" ]; node -p 'require("dep")'`
			checkHostDownloads(t, "../home/"+map[string]string{"pnpm": ".local", "bun": ".bun", "yarn": ".yarn"}[tool], script, func(w *world, registry string) {
				w.write(`package.json={"name": "app", "version": "1.0.0"}`, ".npmrc=update-notifier=false\nignore-workspace-root-check=true\nregistry="+registry+"\n", "pnpm-workspace.yaml=packages: []\nupdateNotifier: false\n",
					".yarnrc.yml=enableTelemetry: false\nnodeLinker: node-modules\nunsafeHttpWhitelist: [127.0.0.1]\n", "yarn.lock=",
					`../registry/package/package.json={"name": "dep", "version": "1.0.0"}`, "../registry/package/index.js=module.exports = '42'")
				w.mustRun(shell("tar -C ../registry -czf ../registry/dep.tgz package && " + tool + " add dep@" + registry + "/dep.tgz && rm -r node_modules"))
			})
		})
	}
}

func TestWorkWithZig(t *testing.T) {
	needTool(t, "zig")
	useDefaultCaches(t)
	each(t, backends(), func(t *testing.T, w *world) {
		w.write("../home/.cache/zig/", "app.zig=pub fn main() u8 { return 42; }")
		before := w.snapshot("../home/.cache/zig")
		require.Equal(t, "42\n", w.sh("zig build-exe app.zig; ./app || echo $?"))
		require.Equal(t, before, w.snapshot("../home/.cache/zig"))
	})
}
