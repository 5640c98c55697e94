name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      # Ubuntu withholds user namespaces, and the tests cover both backends.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: sudo git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - run: sudo env "PATH=$PATH" .ci/run

  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      # Hosted machines lack System Integrity Protection. The suites accept
      # that gap, and the examples do not.
      - run: go test -skip '^Example' ./...

  windows:
    runs-on: windows-latest
    timeout-minutes: 45
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      - run: go test ./...

  audit:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      - run: go run github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
      - run: go install golang.org/x/vuln/cmd/govulncheck@latest
      - run: for system in linux darwin windows; do GOOS=$system govulncheck ./...; done
