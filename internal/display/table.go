package display

import (
	"fmt"
	"io"
	"strings"

	"github.com/mattn/go-runewidth"

	"onesource/internal/xslices"
)

const columnGap = 2

// Table aligns columns by display width, in which an East Asian wide character counts twice.
type Table struct {
	// rows starts with the header.
	rows []tableRow
}

type tableRow struct {
	color Color
	cells []string
}

// NewTable returns a table with a header and no rows.
func NewTable(header ...string) *Table {
	return &Table{rows: []tableRow{{color: Bold, cells: header}}}
}

// AddRow appends a row of escaped cells. It may have fewer cells than the header.
func (t *Table) AddRow(color Color, cells ...string) {
	t.rows = append(t.rows, tableRow{color: color, cells: xslices.Map(cells, EscapeLine)})
}

// Print writes the table, or nothing if it has only a header.
func (t *Table) Print(writer io.Writer) {
	if len(t.rows) == 1 {
		return
	}
	widths := make([]int, len(t.rows[0].cells))
	for _, row := range t.rows {
		for i, cell := range row.cells {
			widths[i] = max(widths[i], runewidth.StringWidth(cell))
		}
	}
	for _, row := range t.rows {
		var line strings.Builder
		for i, cell := range row.cells {
			line.WriteString(runewidth.FillRight(cell, widths[i]+columnGap))
		}
		fmt.Fprintln(writer, row.color.Apply(strings.TrimRight(line.String(), " ")))
	}
}
