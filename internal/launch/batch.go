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

// batchLine makes a command line in which cmd.exe finds nothing to run or to
// expand. Quotes see to that, for all but the few characters that are refused.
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
	return strings.Join(words, " "), nil
}
