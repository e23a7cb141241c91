package display

import (
	"regexp"
	"strings"
)

var shellSafePattern = regexp.MustCompile(`^[\pL\pN_.-]+$`)

// QuoteShellWord quotes word for a POSIX shell, if necessary.
func QuoteShellWord(word string) string {
	if shellSafePattern.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
