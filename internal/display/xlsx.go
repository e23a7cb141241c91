package display

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"onesource/internal/xslices"
)

// XLSXWriter writes a workbook in which every cell is text, so that none is a formula and long numbers keep their
// digits. Rows go to temporary files, so its memory does not grow with their number.
type XLSXWriter struct {
	workbook *excelize.File
	header   []string
	styleID  int

	sheet      *excelize.StreamWriter
	sheetCount int
	// rowCount counts the rows of the current sheet.
	rowCount int
}

// NewXLSXWriter returns a workbook that has header on each of its sheets. The caller must call Close.
func NewXLSXWriter(header ...string) (*XLSXWriter, error) {
	const textFormat = 49
	w := &XLSXWriter{workbook: excelize.NewFile(), header: header}
	var err error
	w.styleID, err = w.workbook.NewStyle(&excelize.Style{NumFmt: textFormat})
	if err != nil {
		return nil, err
	}
	return w, w.addSheet()
}

func (w *XLSXWriter) addSheet() error {
	const columnWidth = 24
	w.sheetCount++
	name := "Sheet" + strconv.Itoa(w.sheetCount)
	_, err := w.workbook.NewSheet(name)
	if err != nil {
		return err
	}
	w.sheet, err = w.workbook.NewStreamWriter(name)
	if err != nil {
		return err
	}
	frozenHeader := &excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}
	err = errors.Join(w.sheet.SetColWidth(1, len(w.header), columnWidth), w.sheet.SetPanes(frozenHeader))
	if err != nil {
		return err
	}
	w.rowCount = 0
	return w.WriteRow(w.header...)
}

// WriteRow appends a row. It starts another sheet when one is full.
func (w *XLSXWriter) WriteRow(cells ...string) error {
	if w.rowCount == excelize.TotalRows {
		if err := w.sheet.Flush(); err != nil {
			return err
		}
		if err := w.addSheet(); err != nil {
			return err
		}
	}
	w.rowCount++
	values := xslices.Map(cells, func(text string) any {
		return excelize.Cell{StyleID: w.styleID, Value: fitCell(text)}
	})
	return w.sheet.SetRow("A"+strconv.Itoa(w.rowCount), values)
}

// fitCell marks a text that it has to cut, as a cell holds 32,767 UTF-16 code units.
func fitCell(text string) string {
	const keptUnitCount = excelize.TotalCellChars - 100
	if len(text) <= excelize.TotalCellChars {
		return text
	}
	units := utf16.Encode([]rune(text))
	if len(units) <= excelize.TotalCellChars {
		return text
	}
	return fmt.Sprintf("%s... (cut from %d bytes)", string(utf16.Decode(units[:keptUnitCount])), len(text))
}

// Save writes the workbook. No row may follow.
func (w *XLSXWriter) Save(writer io.Writer) error {
	if err := w.sheet.Flush(); err != nil {
		return err
	}
	// The library would otherwise build the whole archive in memory.
	w.workbook.SetZipWriter(func(io.Writer) excelize.ZipWriter { return zip.NewWriter(writer) })
	return w.workbook.Write(io.Discard)
}

// Close deletes the temporary files.
func (w *XLSXWriter) Close() error { return w.workbook.Close() }
