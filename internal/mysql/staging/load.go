package staging

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	mysqldriver "github.com/go-sql-driver/mysql"

	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
)

const (
	// writeTimeout keeps a stalled staging server from holding the source's query open.
	writeTimeout = time.Minute
	// loadDataThreshold is the number of rows above which LOAD DATA is used.
	loadDataThreshold = 100
	// A REPLACE statement ends with the row that reaches either limit.
	maxStatementValues = 30_000
	maxStatementBytes  = 1 << 20
)

// localInfileDisabledErrors are the error numbers of servers that have local_infile = OFF.
var localInfileDisabledErrors = []uint16{1148, 3948, 4166}

// LoadRows is ReplaceRows without deletes.
func (t *Table) LoadRows(ctx context.Context, rows []schema.Row) error {
	return t.ReplaceRows(ctx, rows, nil, target.Batch{})
}

// ReplaceRows deletes and stores rows in one transaction. It checks the epoch while it holds their locks, so a fenced
// leader either fails, or commits before its successor can write those rows.
func (t *Table) ReplaceRows(ctx context.Context, rows []schema.Row, deletedKeys []schema.Key, _ target.Batch) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	err := t.db.RunInTransaction(ctx, func(tx mysql.Session) error {
		for keys := range slices.Chunk(deletedKeys, mysql.MaxStatementKeys) {
			if err := tx.Exec(ctx, t.buildDeleteStatement(keys)); err != nil {
				return err
			}
		}
		if err := t.storeRows(ctx, tx, rows); err != nil {
			return err
		}
		return t.fencer.RunFenced(ctx, state.Asynchronous, func(state.Querier) error { return nil })
	})
	return t.classifyTriggerError(ctx, err)
}

func (t *Table) buildDeleteStatement(keys []schema.Key) string {
	fields := deleteFields{Table: t.table.SQL, Condition: mysql.BuildInCondition(t.table.Key, keys)}
	return templates.Render("delete_staging_rows", fields)
}

// storeRows prefers LOAD DATA for many rows, and switches to REPLACE permanently if the server does not support it.
func (t *Table) storeRows(ctx context.Context, tx mysql.Session, rows []schema.Row) error {
	if len(rows) <= loadDataThreshold || t.isLoadDataDisabled.Load() {
		return t.storeByReplace(ctx, tx, rows)
	}
	version, err := tx.QueryString(ctx, "SELECT version()")
	if err != nil {
		return err
	}
	if hasSafeLoadData(version) {
		err := t.storeByLoadData(ctx, tx, rows)
		if !slices.Contains(localInfileDisabledErrors, mysql.GetErrorNumber(err)) {
			return err
		}
	}
	t.isLoadDataDisabled.Store(true)
	return t.storeByReplace(ctx, tx, rows)
}

func (t *Table) storeByReplace(ctx context.Context, tx state.Querier, rows []schema.Row) error {
	for len(rows) > 0 {
		rowCount := countStatementRows(rows)
		// If a name holds a question mark, the driver cannot interpolate the values, and prepares the statement.
		if err := tx.Exec(ctx, t.buildReplaceStatement(rowCount), t.buildArguments(rows[:rowCount])...); err != nil {
			return err
		}
		rows = rows[rowCount:]
	}
	return nil
}

// countStatementRows returns how many leading rows go in one REPLACE statement, which is at least one.
func countStatementRows(rows []schema.Row) int {
	valueCount := 0
	byteCount := 0
	for i, row := range rows {
		valueCount += len(row)
		byteCount += row.Size()
		if valueCount >= maxStatementValues || byteCount >= maxStatementBytes {
			return i + 1
		}
	}
	return len(rows)
}

func (t *Table) buildReplaceStatement(rowCount int) string {
	tuple := "(?" + strings.Repeat(", ?", len(t.mappings)-1) + ")"
	return templates.Render("replace_staging_rows", replaceFields{
		Table:             t.table.SQL,
		Columns:           mysql.JoinColumns(t.table.Columns),
		PlaceholderTuples: tuple + strings.Repeat(", "+tuple, rowCount-1),
	})
}

func (t *Table) buildArguments(rows []schema.Row) []any {
	args := make([]any, 0, len(rows)*len(t.mappings))
	for _, row := range rows {
		for i, value := range row {
			switch {
			case value == nil:
				args = append(args, nil)
			case t.mappings[i].isBinary():
				args = append(args, decodeBytea(value))
			default:
				args = append(args, string(value))
			}
		}
	}
	return args
}

// hasSafeLoadData is false for TiDB before 8.5, given the result of version(). There LOAD DATA commits the open
// transaction (before 7.6), and with REPLACE it can fail or corrupt a non-clustered primary key.
func hasSafeLoadData(version string) bool {
	_, release, isTiDB := strings.Cut(strings.ToLower(version), "tidb")
	if !isTiDB {
		return true
	}
	var major, minor int
	if _, err := fmt.Sscanf(release, "-v%d.%d", &major, &minor); err != nil {
		return false
	}
	return major > 8 || (major == 8 && minor >= 5)
}

// storeByLoadData sends a file that is complete in memory, so it cannot be truncated. It fails on any warning, as
// LOAD DATA LOCAL adjusts invalid values even in strict mode.
func (t *Table) storeByLoadData(ctx context.Context, tx mysql.Session, rows []schema.Row) error {
	var file []byte
	for _, row := range rows {
		file = row.AppendCopyLine(file)
	}
	readerName := rand.Text()
	mysqldriver.RegisterReaderHandler(readerName, func() io.Reader { return bytes.NewReader(file) })
	defer mysqldriver.DeregisterReaderHandler(readerName)
	if err := tx.Exec(ctx, t.buildLoadStatement(readerName)); err != nil {
		return err
	}
	warnings, err := tx.QueryStrings(ctx, "SHOW WARNINGS")
	if len(warnings) > 0 {
		// The columns are Level, Code and Message. A warning has no SQLSTATE.
		return &errs.RowError{Reason: fmt.Sprintf("%s (warning %s)", warnings[0][2], warnings[0][1])}
	}
	return err
}

func (t *Table) buildLoadStatement(readerName string) string {
	fields := loadFields{ReaderName: readerName, Table: t.table.SQL}
	for i, mapping := range t.mappings {
		if !mapping.isBinary() {
			fields.Fields = append(fields.Fields, mapping.column.SQL)
			continue
		}
		variable := fmt.Sprintf("@hex%d", i)
		fields.Fields = append(fields.Fields, variable)
		fields.BinaryColumns = append(fields.BinaryColumns, binaryColumn{Name: mapping.column.SQL, Variable: variable})
	}
	return templates.Render("load_staging_rows", fields)
}

// ReadRows visits rows in the text that ConvertRow gives. It reads every row if keys is nil.
func (t *Table) ReadRows(ctx context.Context, keys []schema.Key, visit func(schema.Row) error) error {
	columns := slices.Clone(t.table.Columns)
	for i, mapping := range t.mappings {
		if !mapping.isBinary() {
			// A column without a declared type is read as the server prints it, not in its canonical text.
			columns[i].DeclaredType = ""
		}
	}
	return t.db.ReadRows(ctx, source.Query{Table: t.table, Columns: columns}, source.Filter{Values: keys}, visit)
}
