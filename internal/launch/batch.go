package launch

import (
	"fmt"
	"path"
	"strings"
)

// isBatchFile reports whether Windows would hand the program to cmd.exe, which
// reads a command line by rules of its own.
func isBatchFile(program string) bool {
	extension := path.Ext(strings.ToLower(strings.TrimRight(program, ". ")))
	return extension == ".bat" || extension == ".cmd"
}

// batchLine makes cmd.exe's command line, in which it finds nothing else to run
// or to expand. Quotes see to that, for all but the few characters that are
// refused. cmd.exe drops the first and the last quote, so those are a spare pair:
// left to CreateProcess, a program with a space in its path would turn the
// quoting of its arguments inside out.
func batchLine(program string, args []string) (string, error) {
	var words []string
	for _, word := range append([]string{program}, args...) {
		if i := strings.IndexAny(word, "\"%\r\n"); i >= 0 {
			return "", fmt.Errorf("a batch file cannot be given %q: cmd.exe would act on the %q", word, word[i])
		}
		if word == "" || strings.ContainsAny(word, " \t&|<>^()!,;=") {
			// The program that the batch file passes it on to would take \" for a quote.
			trailing := word[len(strings.TrimRight(word, `\`)):]
			word = `"` + word + trailing + `"`
		}
		words = append(words, word)
	}
	return `cmd.exe /d /v:off /s /c "` + strings.Join(words, " ") + `"`, nil
}
