//go:build !darwin && !windows

package realpath

func normalize(path string) string { return path }

func spell(path string) string { return path }
