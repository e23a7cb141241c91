package display

import (
	"os"

	"golang.org/x/term"
)

// Color is an ANSI SGR parameter.
type Color string

// The supported colors.
const (
	NoColor Color = ""
	Bold    Color = "1"
	Red     Color = "31"
	Green   Color = "32"
	Yellow  Color = "33"
)

// Apply colors text if standard output is a terminal and NO_COLOR is not set.
func (c Color) Apply(text string) string {
	if c == NoColor || os.Getenv("NO_COLOR") != "" || !IsTerminal(os.Stdout) {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// IsTerminal reports whether file is a terminal that interprets escape sequences.
func IsTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
