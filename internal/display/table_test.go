package display_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/display"
)

func TestTable_AlignsByDisplayWidth(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	table := display.NewTable("NAME", "N")
	table.AddRow(display.Red, "订单表", "1")
	table.AddRow(display.NoColor, "a\x1b", "2")
	table.AddRow(display.NoColor, "short")
	var output strings.Builder
	table.Print(&output)
	assert.Equal(t, "NAME    N\n订单表  1\na\\x1b   2\nshort\n", output.String())
}

func TestTable_PrintsNothingWithoutRows(t *testing.T) {
	var output strings.Builder
	display.NewTable("NAME").Print(&output)
	assert.Empty(t, output.String())
}
