// Package mysqltable applies a pipeline's rule inside a MySQL, MariaDB or TiDB business database, in place.
//
// A Mirror keeps a local copy of each master. One query, sql/select_rows.sql, joins the table to its mirrors and
// returns the rows whose text differs from the rule's. These servers have no cast that fails for one row only, and
// coerce instead. So this package converts each value to its column's type, and reads every write back before it
// commits.
package mysqltable

import (
	"context"
	"embed"
	"iter"
	"strconv"
	"strings"

	"onesource/internal/mysql"
	"onesource/internal/mysql/mysqlstate"
	"onesource/internal/source"
	"onesource/internal/sqltemplate"
	"onesource/internal/state"
	"onesource/internal/target"
)

//go:embed sql/*.sql
var sqlFiles embed.FS

var templates = sqltemplate.MustParse(sqlFiles, nil)

// Backend is one job's view of a business database.
type Backend struct {
	DB    *mysql.DB
	State *mysqlstate.Backend
	// Reader reads DB. If that is polled, the next poll confirms each read.
	Reader source.Reader
	// Limits bounds the scans that no caller gives limits for.
	Limits target.Limits
	// ReadBinlogOffset is nil if the database is polled.
	ReadBinlogOffset func(context.Context) (uint64, error)
}

const tableOptions = "ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"

// maxStatementBytes is the size at which a statement gets no further rows.
const maxStatementBytes = 1 << 20

// execValues runs prefix with a list of rows, in as many statements as maxStatementBytes requires.
func execValues(ctx context.Context, tx state.Querier, prefix string, rows []string) error {
	for page := range splitBySize(rows, len(rows), func(row string) int { return len(row) }) {
		if err := tx.Exec(ctx, prefix+" VALUES "+strings.Join(page, ",\n")); err != nil {
			return err
		}
	}
	return nil
}

// splitBySize yields consecutive parts of at most maxCount elements. A part ends once it has maxStatementBytes.
func splitBySize[T any](elements []T, maxCount int, measure func(T) int) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		start, byteCount := 0, 0
		for i, element := range elements {
			byteCount += measure(element)
			if i < len(elements)-1 && i-start+1 < maxCount && byteCount < maxStatementBytes {
				continue
			}
			if !yield(elements[start : i+1]) {
				return
			}
			start, byteCount = i+1, 0
		}
	}
}

func formatTuple(values ...string) string { return "(" + strings.Join(values, ", ") + ")" }

func formatInteger(number int64) string { return strconv.FormatInt(number, 10) }

// parseInteger decodes an integer that the server printed. NULL is zero.
func parseInteger(value []byte) int64 {
	number, _ := strconv.ParseInt(string(value), 10, 64)
	return number
}

// isTrue decodes the result of a condition. NULL is false.
func isTrue(value []byte) bool { return string(value) == "1" }
