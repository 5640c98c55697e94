package survey

func cargoPackage(f *folder) bool {
	manifest := f.parseTOML("Cargo.toml")
	if manifest == nil {
		return false
	}
	scope := ""
	if manifest.Get("workspace") != nil {
		scope = " --workspace"
	}
	f.command("Build", "cargo build"+scope)
	f.command("Test", "cargo test"+scope)
	if f.has("clippy.toml", ".clippy.toml") {
		f.command("Lint", "cargo clippy"+scope)
	}
	f.always("Format Rust code with `cargo fmt`.")
	for _, lockfile := range f.nearest("Cargo.lock") {
		f.neverEdit(lockfile)
	}
	return true
}
