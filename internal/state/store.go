// Package state stores a job's pipelines, checkpoints, queues, rejected rows and reverse indexes in its business
// database, and elects the leader that may write them.
//
// Its SQL runs on both PostgreSQL and MySQL. In that SQL, @name stands for the job's state table called name.
package state

import (
	"context"
	"embed"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"onesource/internal/sqltemplate"
)

//go:embed sql
var sqlFiles embed.FS

var templates = sqltemplate.MustParse(sqlFiles, nil)

// pageSize is the maximum number of rows in one VALUES or IN list.
const pageSize = 500

// Store is one job's state in one database.
//
// A method that takes a tx runs in the caller's RunFenced transaction. Any other method that writes rows commits
// its own fenced transaction. Reads are not fenced, and do not see the caller's uncommitted writes.
type Store struct {
	Backend
	// DB is the job file's name for the database whose pipelines the state holds.
	DB     string
	Prefix string
	// AlternativeHint tells how to keep the state in another database. It may be empty.
	AlternativeHint string

	// isFormat1 is what the header last said. A concurrent read may set it again after hasMigrated.
	isFormat1   atomic.Bool
	hasMigrated atomic.Bool
	// leaseSession is nil unless this process is the leader.
	leaseSession atomic.Pointer[LockSession]
	// lastSequence numbers queue entries and watermarks. Only the leader creates any.
	lastSequence atomic.Int64
	// knownOffset is the last position of DB's own stream that this process has saved or read as the leader.
	knownOffset atomic.Uint64
	// reverseIndexMutex prevents additions to a bucket while a deletion rewrites it.
	reverseIndexMutex sync.RWMutex
	// mutexes holds a *semaphore.Weighted for each name that LockMutex has been called with.
	mutexes sync.Map
}

// ExecFenced runs one statement in a durable, fenced transaction.
func (s *Store) ExecFenced(ctx context.Context, sql string, args ...any) error {
	return s.RunFenced(ctx, Durable, func(tx Querier) error { return s.exec(ctx, tx, sql, args...) })
}

// CheckFence returns errs.ErrFenced unless this process is the leader. It precedes a change on another server.
func (s *Store) CheckFence(ctx context.Context) error {
	return s.RunFenced(ctx, Asynchronous, func(Querier) error { return nil })
}

func (s *Store) exec(ctx context.Context, querier Querier, sql string, args ...any) error {
	return querier.Exec(ctx, s.ExpandTableNames(sql), args...)
}

// queryRows runs a query on state of any format. Its sql must not give a state table an alias.
func (s *Store) queryRows(ctx context.Context, visit func(ScanFunc) error, sql string, args ...any) error {
	if s.NeedsMigration() {
		return s.queryFormat1(ctx, visit, sql, args...)
	}
	return s.Query(ctx, visit, s.ExpandTableNames(sql), args...)
}

// queryAll returns every row of a query, each converted by scanRow.
func (s *Store) queryAll[T any](
	ctx context.Context, scanRow func(ScanFunc, *T) error, sql string, args ...any,
) ([]T, error) {
	var rows []T
	addRow := func(row T) error {
		rows = append(rows, row)
		return nil
	}
	if err := s.visitAll(ctx, scanRow, addRow, sql, args...); err != nil {
		return nil, err
	}
	return rows, nil
}

// visitAll is queryAll in constant memory.
func (s *Store) visitAll[T any](
	ctx context.Context, scanRow func(ScanFunc, *T) error, visit func(T) error, sql string, args ...any,
) error {
	visitRow := func(scan ScanFunc) error {
		var row T
		if err := scanRow(scan, &row); err != nil {
			return err
		}
		return visit(row)
	}
	return s.queryRows(ctx, visitRow, sql, args...)
}

// scanValue is the scanRow of a query with one column.
func scanValue[T any](scan ScanFunc, value *T) error { return scan(value) }

// renderScript returns the statements of sql/NAME.sql, with their table names expanded.
func (s *Store) renderScript(name string) []string {
	script := templates.RenderFragment(name, struct{ Prefix string }{Prefix: s.Prefix})
	script = strings.TrimSuffix(s.ExpandTableNames(script), ";")
	return strings.Split(script, ";\n")
}

// formatList returns count copies of element, separated by commas.
func formatList(element string, count int) string {
	return element + strings.Repeat(", "+element, count-1)
}

// forEachValuesList calls run for each page of rows, with the placeholders of a VALUES list and their arguments.
func forEachValuesList[T any](rows []T, listValues func(T) []any, run func(list string, args []any) error) error {
	for page := range slices.Chunk(rows, pageSize) {
		var args []any
		for _, row := range page {
			args = append(args, listValues(row)...)
		}
		rowPlaceholders := "(" + formatList("?", len(args)/len(page)) + ")"
		if err := run(formatList(rowPlaceholders, len(page)), args); err != nil {
			return err
		}
	}
	return nil
}

// forEachInList calls run for each page of values, with the placeholders of an IN list.
// The arguments are firstArg followed by the page.
func forEachInList[First, T any](firstArg First, values []T, run func(list string, args []any) error) error {
	for page := range slices.Chunk(values, pageSize) {
		args := appendArgs([]any{firstArg}, page)
		if err := run("("+formatList("?", len(page))+")", args); err != nil {
			return err
		}
	}
	return nil
}

func appendArgs[T any](args []any, values []T) []any {
	for _, value := range values {
		args = append(args, value)
	}
	return args
}
