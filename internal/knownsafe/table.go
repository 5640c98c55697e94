package knownsafe

import (
	"strings"

	"github.com/cordon/cordon/internal/shell"
)

// checkFor is the table of known programs. An entry must hold for the GNU, BSD
// and BusyBox programs of that name, and for the builtins of bash, dash and zsh.
func checkFor(program string) check {
	switch program {
	case ":", "true", "false", "echo", "cd", "pwd", "type", "which", "whoami", "id", "groups", "uname", "arch", "nproc",
		"uptime", "tty", "locale", "printenv", "sleep", "seq", "expr", "basename", "dirname", "realpath", "readlink",
		"ls", "stat", "du", "cat", "tac", "rev", "head", "tail", "nl", "wc", "cut", "paste", "join", "comm", "tr",
		"column", "fold", "fmt", "expand", "unexpand", "numfmt", "od", "hexdump", "cmp", "jq", "grep", "egrep", "fgrep",
		"cksum", "sum", "md5sum", "sha1sum", "sha224sum", "sha256sum", "sha384sum", "sha512sum", "b2sum", "shasum":
		return anything
	case "df":
		return except("", "sync")
	case "diff":
		return except("l", "paginate") // runs pr
	case "tree":
		return except("oR", "output") // -R leaves a page in each directory
	case "strings":
		return only("afn:t:e:0123456789", "all bytes= radix= encoding= print-file-name")
	case "base64", "base32":
		return with("dDw:", "decode wrap= ignore-garbage", operands(1))
	case "uniq":
		return with("cdDiuzf:s:w:", "count repeated all-repeated ignore-case unique zero-terminated group skip-fields= skip-chars= check-chars=", operands(1))
	case "sort":
		return only("bcCdfghiMmnRrsuVzk:t:S:", `ignore-leading-blanks check dictionary-order ignore-case general-numeric-sort
			human-numeric-sort ignore-nonprinting month-sort merge numeric-sort random-sort reverse stable unique version-sort
			zero-terminated key= field-separator= buffer-size= sort= parallel=`)
	case "shuf":
		return only("erzi:n:", "echo repeat zero-terminated input-range= head-count=")
	case "file":
		return only("bhikLNrs0F:", "brief mime mime-type mime-encoding dereference no-dereference keep-going extension no-pad")
	case "hostname":
		return with("s", "short", operands(0)) // the longer forms ask DNS
	case "date":
		return with("uRI::d:r:", "utc universal rfc-email iso-8601 rfc-3339= date= reference=", func(p shell.Parsed) bool {
			return every(p.Operands, func(w shell.Word) bool { return !w.Varies && strings.HasPrefix(w.Text, "+") })
		})
	case "ps":
		return only("AaefFHlwxo:p:u:U:C:", "sort= pid= ppid= no-headers forest")
	case "rg":
		return only("0.abcFHhIiLlNnoPpqSsUuVvwxA:B:C:d:E:e:f:g:j:M:m:r:T:t:", ripgrepOptions)
	case "fd", "fdfind":
		return only("01aFgHIiLpsuc:d:E:e:j:o:S:t:", `hidden no-ignore no-ignore-vcs unrestricted case-sensitive ignore-case glob regex
			fixed-strings absolute-path follow full-path print0 prune strip-cwd-prefix max-depth= min-depth= exact-depth=
			exclude= type= extension= size= changed-within= changed-before= color= max-results=`)
	case "env":
		return with("0", "null", operands(0))
	case "command":
		return func(args []shell.Word) bool { return len(args) > 0 && args[0].Is("-v", "-V") }
	case "set":
		return with("euo:", "", func(p shell.Parsed) bool {
			return len(p.Operands) == 0 && every(p.Values("-o"), func(w shell.Word) bool { return w.Is("pipefail", "errexit", "nounset") })
		})
	case "exit":
		return func(args []shell.Word) bool { return every(args, number) } // zsh evaluates anything else
	case "test":
		return test
	case "[":
		return func(args []shell.Word) bool {
			return len(args) > 0 && args[len(args)-1].Is("]") && test(args[:len(args)-1])
		}
	case "printf":
		return printf
	case "xxd":
		return xxd
	case "sed":
		return with("nErsuze:", "quiet silent regexp-extended separate unbuffered null-data posix expression=", sed)
	case "awk", "gawk", "mawk":
		return awk
	case "find":
		return find
	case "git":
		return git
	}
	return nil
}

// Left out: --pre, --hostname-bin and --search-zip, which start programs.
const ripgrepOptions = `after-context= before-context= context= color= colors= context-separator= encoding= engine= file=
	glob= iglob= ignore-file= max-columns= max-count= max-depth= max-filesize= path-separator= regexp= replace= sort= sortr=
	threads= type= type-add= type-not= field-match-separator= binary byte-offset case-sensitive column count count-matches crlf
	files files-with-matches files-without-match fixed-strings follow glob-case-insensitive heading help hidden ignore-case
	include-zero invert-match json line-buffered line-number line-regexp max-columns-preview multiline multiline-dotall
	no-column no-config no-filename no-heading no-hidden no-ignore no-ignore-dot no-ignore-global no-ignore-parent
	no-ignore-vcs no-line-number no-messages no-require-git null null-data one-file-system only-matching passthru pcre2
	pretty quiet smart-case stats text trim type-list unrestricted version vimgrep with-filename word-regexp`
