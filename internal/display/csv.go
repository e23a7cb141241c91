package display

import (
	"encoding/csv"
	"io"
	"strings"
	"unicode"

	"onesource/internal/xslices"
)

const byteOrderMark = "\ufeff"

// CSVWriter writes CSV that a spreadsheet opens as UTF-8, and that is safe from formula injection.
type CSVWriter struct {
	writer *csv.Writer
}

// NewCSVWriter writes the byte order mark and the header.
func NewCSVWriter(writer io.Writer, header ...string) (*CSVWriter, error) {
	if _, err := io.WriteString(writer, byteOrderMark); err != nil {
		return nil, err
	}
	csvWriter := &CSVWriter{writer: csv.NewWriter(writer)}
	return csvWriter, csvWriter.WriteRow(header...)
}

// WriteRow buffers one record. A cell that could start a formula is prefixed with an apostrophe.
func (w *CSVWriter) WriteRow(cells ...string) error {
	return w.writer.Write(xslices.Map(cells, escapeFormula))
}

// Flush writes the buffered records, and returns the first write error.
func (w *CSVWriter) Flush() error {
	w.writer.Flush()
	return w.writer.Error()
}

func escapeFormula(cell string) string {
	trimmed := strings.TrimLeftFunc(cell, unicode.IsSpace)
	if strings.IndexAny(cell, "\t\r\n") == 0 || strings.IndexAny(trimmed, "=+-@＝＋－＠") == 0 {
		return "'" + cell
	}
	return cell
}
