package display_test

import (
	"bytes"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"onesource/internal/display"
)

// writeColumn returns the saved workbook of one column with cells.
func writeColumn(t *testing.T, cells ...string) *excelize.File {
	t.Helper()
	writer, err := display.NewXLSXWriter("value")
	require.NoError(t, err)
	for _, cell := range cells {
		require.NoError(t, writer.WriteRow(cell))
	}
	var output bytes.Buffer
	require.NoError(t, writer.Save(&output))
	require.NoError(t, writer.Close())
	workbook, err := excelize.OpenReader(&output)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, workbook.Close()) })
	return workbook
}

func TestXLSXWriter_WritesEveryCellAsText(t *testing.T) {
	cells := []string{"=1+1", "@SUM(A1)", "-5", "110101199003077758", "007", "1E5", " a\nb ", "<订单>&", "_x0041_"}
	workbook := writeColumn(t, cells...)
	for i, expected := range append([]string{"value"}, cells...) {
		name := "A" + strconv.Itoa(i+1)
		actual, err := workbook.GetCellValue("Sheet1", name)
		require.NoError(t, err)
		assert.Equal(t, expected, actual)
		cellType, err := workbook.GetCellType("Sheet1", name)
		require.NoError(t, err)
		assert.Equal(t, excelize.CellTypeInlineString, cellType, expected)
		formula, err := workbook.GetCellFormula("Sheet1", name)
		require.NoError(t, err)
		assert.Empty(t, formula, expected)
	}
}

func TestXLSXWriter_MarksTruncatedCell(t *testing.T) {
	longest := strings.Repeat("订", 32_767)
	rows, err := writeColumn(t, longest, strings.Repeat("x", 32_768)).GetRows("Sheet1")
	require.NoError(t, err)
	require.Len(t, rows, 3)
	assert.Equal(t, longest, rows[1][0])
	assert.Equal(t, "... (cut from 32768 bytes)", strings.TrimLeft(rows[2][0], "x"))
}
