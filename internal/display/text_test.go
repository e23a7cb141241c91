package display_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/display"
)

func TestEscapeLine_EscapesControlCharacters(t *testing.T) {
	for input, expected := range map[string]string{
		`客户 "a" \n`:     `客户 "a" \n`,
		"\x1b[2J":       `\x1b[2J`,
		"客户\r\n":        `客户\r\n`,
		"C1\u009b code": `C1\u009b code`,
	} {
		assert.Equal(t, expected, display.EscapeLine(input))
	}
}

func TestEscapeLines_KeepsLineFeeds(t *testing.T) {
	assert.Equal(t, "a\\r\nb\\a", display.EscapeLines("a\r\nb\a"))
}

func TestFormatValue_DistinguishesNullAndTruncates(t *testing.T) {
	assert.Equal(t, `NULL`, display.FormatValue(nil))
	assert.Equal(t, `"NULL"`, display.FormatValue(new("NULL")))
	assert.Equal(t, `""`, display.FormatValue(new("")))
	assert.Equal(t, `"`+strings.Repeat("x", 197)+`..."`, display.FormatValue(new(strings.Repeat("x", 201))))
}
