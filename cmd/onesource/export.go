package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"onesource/internal/display"
	"onesource/internal/errs"
)

// exportFlags are the flags of a command that prints a list.
type exportFlags struct {
	asCSV    bool
	xlsxPath string
}

func (f *exportFlags) addTo(command *cobra.Command) {
	command.Flags().BoolVar(&f.asCSV, "csv", false, "write the full list as CSV, for a spreadsheet")
	command.Flags().StringVar(&f.xlsxPath, "xlsx", "", "write the full list to this `file.xlsx`, with text cells")
}

func (f *exportFlags) isSet() bool { return f.asCSV || f.xlsxPath != "" }

// rowWriter appends one row to an exported list.
type rowWriter func(cells ...string) error

// checkOutputPath refuses the value of flag, unless it is empty or can name a file.
func checkOutputPath(flag, path string) error {
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return errs.MarkRefused(fmt.Errorf("%s: %w; create the directory first", flag, err))
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return errs.MarkRefused(fmt.Errorf("%s: %s is a directory; name a file", flag, path))
	}
	if strings.HasPrefix(path, "-") {
		return errs.MarkRefused(fmt.Errorf("%s takes a file name, but is followed by %s", flag, path))
	}
	return nil
}

// exportList calls list with a writer for the formats that flags select, which may be none. With --csv, standard output
// has nothing else. A workbook is saved only if list succeeds, so an incomplete one replaces no file.
func (a *app) exportList(flags exportFlags, header []string, list func(rowWriter) error) error {
	if flags.asCSV && a.out.isJSON {
		return errs.MarkRefused(errors.New("choose one of --csv and --json"))
	}
	if err := checkOutputPath("--xlsx", flags.xlsxPath); err != nil {
		return err
	}
	if flags.xlsxPath == "" {
		return a.exportCSV(flags, header, list)
	}
	workbook, err := display.NewXLSXWriter(header...)
	if err != nil {
		return err
	}
	defer workbook.Close()
	var rowCount int64
	err = a.exportCSV(flags, header, func(writeCSV rowWriter) error {
		return list(func(cells ...string) error {
			rowCount++
			return errors.Join(writeCSV(cells...), workbook.WriteRow(cells...))
		})
	})
	if err != nil {
		return err
	}
	if err := display.WriteReportFile(flags.xlsxPath, workbook.Save); err != nil {
		return fmt.Errorf("--xlsx: %w", err)
	}
	a.out.printLine("Wrote %s rows to %s.", humanize.Comma(rowCount), flags.xlsxPath)
	return nil
}

func (a *app) exportCSV(flags exportFlags, header []string, list func(rowWriter) error) error {
	if !flags.asCSV {
		return list(func(...string) error { return nil })
	}
	writer, err := display.NewCSVWriter(a.out.textWriter(), header...)
	if err != nil {
		return err
	}
	a.out.isCSV = true
	return errors.Join(list(writer.WriteRow), writer.Flush())
}

// formatValueCells writes NULL as an empty cell. The third cell says which of the two values are NULL.
func formatValueCells(oldValue, newValue *string) (oldCell, newCell, nullsCell string) {
	var nullNames []string
	formatValue := func(name string, value *string) string {
		if value == nil {
			nullNames = append(nullNames, name)
			return ""
		}
		return *value
	}
	oldCell = formatValue("old", oldValue)
	newCell = formatValue("new", newValue)
	return oldCell, newCell, strings.Join(nullNames, " ")
}

func formatOptional(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}

func formatCount(count int64) string { return strconv.FormatInt(count, 10) }
