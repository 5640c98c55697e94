//go:build seccompgen && linux

// Gen compiles the rules with libseccomp and writes them as Go source.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"go/format"
	"io"
	"log"
	"os"
	"slices"

	seccomp "github.com/seccomp/libseccomp-golang"

	"github.com/cordon/cordon/internal/sysfilter"
)

func main() {
	for name, arch := range map[string]seccomp.ScmpArch{"amd64": seccomp.ArchAMD64, "arm64": seccomp.ArchARM64} {
		if err := generate("programs_linux_"+name+".go", arch); err != nil {
			log.Fatal(err)
		}
	}
}

func generate(file string, arch seccomp.ScmpArch) error {
	var out bytes.Buffer
	out.WriteString("// Code generated from gen/rules.go by go generate. DO NOT EDIT.\n\npackage sysfilter\n\nvar programs = [...]string{\n")
	all := rules()
	for part := sysfilter.Base; all[part] != nil; part <<= 1 {
		code, err := compile(arch, all[part])
		if err != nil {
			return fmt.Errorf("%v for %v: %w", part, arch, err)
		}
		fmt.Fprintf(&out, "// %v\n", part)
		for line := range slices.Chunk(code, 32) {
			out.WriteString(`"`)
			for _, b := range line {
				fmt.Fprintf(&out, `\x%02x`, b)
			}
			out.WriteString("\" +\n")
		}
		out.WriteString("\"\",\n")
	}
	out.WriteString("}\n")
	source, err := format.Source(out.Bytes())
	if err != nil {
		return err
	}
	return os.WriteFile(file, source, 0o644)
}

func compile(arch seccomp.ScmpArch, rules []rule) ([]byte, error) {
	filter, err := seccomp.NewFilter(seccomp.ActAllow)
	if err != nil {
		return nil, err
	}
	defer filter.Release()
	// 32-bit calls have other numbers, so no rule would match them.
	err = errors.Join(filter.RemoveArch(seccomp.ArchNative), filter.AddArch(arch), filter.SetBadArchAction(seccomp.ActKillProcess))
	if err != nil {
		return nil, err
	}
	for _, r := range rules {
		for _, name := range r.calls {
			call, err := seccomp.GetSyscallFromName(name)
			if err == nil {
				err = filter.AddRuleConditional(call, r.action, r.when)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	r, w, err := os.Pipe() // a program is smaller than a pipe's buffer
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if err := errors.Join(filter.ExportBPF(w), w.Close()); err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}
