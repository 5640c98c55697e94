package instructions_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing/fstest"

	"github.com/cordon/cordon/instructions"
	"github.com/cordon/cordon/policy"
)

// exampleProject loads the policy of a scratch directory, repo, beside a home directory.
func exampleProject(files map[string]string, overrides ...string) (p *policy.Policy, remove func()) {
	root, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	tree := fstest.MapFS{"repo/.git/HEAD": {}}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(root, tree); err != nil {
		panic(err)
	}
	p, err = policy.Load(policy.Options{
		Dir: filepath.Join(root, "repo"), Env: []string{"HOME=" + filepath.Join(root, "home")}, SystemDir: root, Overrides: overrides,
	})
	if err != nil {
		panic(err)
	}
	return p, func() { os.RemoveAll(root) }
}

func ExampleLoad() {
	p, remove := exampleProject(map[string]string{"home/.codex/AGENTS.md": "Be brief.\n", "repo/AGENTS.md": "Run make test.\n"})
	defer remove()

	chain, err := instructions.Load(p)
	if err != nil {
		panic(err)
	}
	for _, source := range chain.Sources {
		if source.Lost() {
			log.Print(source)
		}
	}
	fmt.Println(chain.Text)
	// Output:
	// Be brief.
	//
	// Run make test.
}

func ExampleChain_Extend() {
	p, remove := exampleProject(map[string]string{"repo/AGENTS.md": "Run make test.\n", "repo/db/AGENTS.md": "Never edit a migration.\n"})
	defer remove()
	chain, err := instructions.Load(p)
	if err != nil {
		panic(err)
	}

	added, err := chain.Extend("db/migrations/0042.sql")
	if err != nil {
		panic(err)
	}
	fmt.Println(added.Text)
	// Output: Never edit a migration.
}

func ExampleLoadMemory() {
	p, remove := exampleProject(map[string]string{"home/.codex/memories/memory_summary.md": "Prefers table tests.\n"}, "features.memories=true")
	defer remove()
	incognito := false

	memory, err := instructions.LoadMemory(p, instructions.MemoryOptions{Off: incognito})
	if err != nil {
		panic(err)
	}
	fmt.Println(memory.Text)
	// Output: Prefers table tests.
}

func ExampleNewDraft() {
	p, remove := exampleProject(map[string]string{
		"repo/package.json": `{"scripts": {"test": "vitest"}}`, "repo/pnpm-lock.yaml": "", "repo/src/index.ts": "",
	})
	defer remove()

	draft, err := instructions.NewDraft(p)
	if err != nil {
		panic(err)
	}
	fmt.Print(draft.Text)
	// Output:
	// # Instructions for agents
	//
	// ## Build and test
	//
	// - Install: `pnpm install`
	// - Test: `pnpm run test`
	//
	// ## Layout
	//
	// - `src/`: source code
	//
	// ## Always
	//
	// - Run the tests before finishing a change.
	// - Use pnpm for JavaScript packages.
	//
	// ## Never
	//
	// - Do not edit `pnpm-lock.yaml` by hand.
}

func ExampleInit() {
	p, remove := exampleProject(map[string]string{"repo/go.mod": "module example.com/m\n"})
	defer remove()

	draft, err := instructions.Init(p)
	if err != nil {
		panic(err)
	}
	fmt.Println("wrote", filepath.Base(draft.Path))
	// Output: wrote AGENTS.md
}
