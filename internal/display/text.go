// Package display formats output for terminals and files: tables, colors, progress, CSV, workbooks and HTML reports.
package display

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"
)

const maxValueWidth = 200

// EscapeLine escapes control characters, so that a row's text cannot inject terminal escape sequences.
func EscapeLine(text string) string {
	if !strings.ContainsFunc(text, unicode.IsControl) {
		return text
	}
	quoted := strconv.QuoteToGraphic(text)
	return quoted[1 : len(quoted)-1]
}

// EscapeLines is EscapeLine, but keeps line feeds.
func EscapeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = EscapeLine(lines[i])
	}
	return strings.Join(lines, "\n")
}

// FormatValue returns NULL for nil, and otherwise the value quoted, escaped and truncated to maxValueWidth.
func FormatValue(value *string) string {
	if value == nil {
		return "NULL"
	}
	return `"` + runewidth.Truncate(EscapeLine(*value), maxValueWidth, "...") + `"`
}
