package display_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/display"
)

func TestCSVWriter_EscapesFormulas(t *testing.T) {
	for cell, expected := range map[string]string{
		"plain":              "plain",
		"a=b":                "a=b",
		"a,b":                `"a,b"`,
		"110101199003077758": "110101199003077758",
		"+1":                 "'+1",
		"@SUM(A1)":           "'@SUM(A1)",
		"=1+1":               "'=1+1",
		"  -5":               "'  -5",
		"＠name":              "'＠name",
		"\tx":                "'\tx",
	} {
		var output strings.Builder
		writer, err := display.NewCSVWriter(&output, "value")
		require.NoError(t, err)
		require.NoError(t, writer.WriteRow(cell))
		require.NoError(t, writer.Flush())
		assert.Equal(t, "\ufeffvalue\n"+expected+"\n", output.String())
	}
}
