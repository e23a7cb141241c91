package display

import (
	_ "embed"
	"errors"
	"html/template"
	"io"
	"os"

	"github.com/dustin/go-humanize"
)

//go:embed report.html
var sharedTemplates string

// RenderReport writes a self-contained HTML page, which has no script and no external resource.
// Its template may use those of report.html, and the function count.
func RenderReport[Data any](writer io.Writer, text string, funcs template.FuncMap, data Data) error {
	page := template.New("report").Funcs(template.FuncMap{"count": humanize.Comma}).Funcs(funcs)
	for _, part := range []string{sharedTemplates, text} {
		if _, err := page.Parse(part); err != nil {
			return err
		}
	}
	return page.Execute(writer, data)
}

// WriteReportFile creates or replaces the file at path. Only its owner may read a new one, as it holds business values.
func WriteReportFile(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
