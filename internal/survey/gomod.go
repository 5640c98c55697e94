package survey

func goModule(f *folder) bool {
	if !f.has("go.mod") {
		return false
	}
	f.command("Build", "go build ./...")
	f.command("Test", "go test ./...")
	f.command("Lint", "go vet ./...")
	if f.has(".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json") {
		f.command("Lint", "golangci-lint run")
	}
	f.always("Format Go code with `gofmt`.")
	if f.has("go.sum") {
		f.neverEdit("go.sum")
	}
	return true
}
