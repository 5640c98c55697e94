package caches

import (
	"os"
	"slices"
	"strings"
)

// Variable is a default for a command's environment.
type Variable struct {
	Name, Value string
	Host        string // the host's own value; any other was chosen for the command, and stays
	Extends     bool   // Value repeats Host, so it is only for a command that was given that
}

// Apply sets the variables in env, a list of NAME=value.
func Apply(env []string, variables []Variable) []string {
	for _, v := range variables {
		if i := index(env, v.Name); i < 0 && !v.Extends || i >= 0 && env[i][len(v.Name)+1:] == v.Host {
			env = Set(env, v.Name+"="+v.Value)
		}
	}
	return env
}

// Get returns the value of a variable in env, or "".
func Get(env []string, name string) string {
	if i := index(env, name); i >= 0 {
		return env[i][len(name)+1:]
	}
	return ""
}

// Set puts one NAME=value in env, in place of any other value.
func Set(env []string, entry string) []string {
	name, _, _ := strings.Cut(entry, "=")
	if i := index(env, name); i >= 0 {
		env[i] = entry
		return env
	}
	return append(env, entry)
}

func index(env []string, name string) int {
	return slices.IndexFunc(env, func(entry string) bool {
		return len(entry) > len(name) && entry[len(name)] == '=' && strings.HasPrefix(entry, name)
	})
}

func variable(name, value string) Variable {
	return Variable{Name: name, Value: value, Host: os.Getenv(name)}
}

// extend adds to the host's value of a variable, which may hold a password. For
// a command that was not given that value, it adds to fallback.
func extend(name, fallback string, add func(string) string) []Variable {
	variables := []Variable{{Name: name, Value: add(fallback)}}
	if value := os.Getenv(name); value != "" {
		variables = slices.Insert(variables, 0, Variable{Name: name, Value: add(value), Host: value, Extends: true})
	}
	return variables
}
