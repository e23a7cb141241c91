package postgres

import (
	"context"
	jsonv1 "encoding/json"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strconv"

	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/xslices"
)

// Executor is a Conn, or a pool that acquires one for each call.
type Executor interface {
	WithConn(ctx context.Context, use func(Conn) error) error
	QueryRows(ctx context.Context, sql string, args Args, visit func(schema.Row) error) error
}

// QueryValue returns the first column of a query's last row, or "" for NULL and for an empty result.
func QueryValue(ctx context.Context, executor Executor, sql string, args ...string) (string, error) {
	var value string
	err := executor.QueryRows(ctx, sql, args, func(row schema.Row) error {
		value = string(row[0])
		return nil
	})
	return value, err
}

// QueryUint is QueryValue for a non-negative integer. It fails for NULL and for an empty result.
func QueryUint(ctx context.Context, executor Executor, sql string, args ...string) (uint64, error) {
	value, err := QueryValue(ctx, executor, sql, args...)
	if err != nil {
		return 0, err
	}
	return strconv.ParseUint(value, 10, 64)
}

// QueryStrings returns the first column of each row, with "" for NULL.
func QueryStrings(ctx context.Context, executor Executor, sql string, args ...string) ([]string, error) {
	var values []string
	err := executor.QueryRows(ctx, sql, args, func(row schema.Row) error {
		values = append(values, string(row[0]))
		return nil
	})
	return values, err
}

// QueryKeys returns each row of a query as a key.
func QueryKeys(ctx context.Context, executor Executor, sql string, args Args) ([]schema.Key, error) {
	var keys []schema.Key
	err := executor.QueryRows(ctx, sql, args, func(row schema.Row) error {
		keys = append(keys, schema.EncodeKey(row))
		return nil
	})
	return keys, err
}

const (
	// Catalogs are cached and rarely analyzed. At the default random_page_cost, a plan scans pg_type for each column.
	catalogSettingsSQL = `SELECT pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true),
	                             pg_catalog.set_config('plan_cache_mode', 'force_generic_plan', true),
	                             pg_catalog.set_config('random_page_cost', '0', true),
	                             pg_catalog.set_config('enable_mergejoin', 'off', true)`
	// unpreparedExecutionLimit is how often a connection runs a catalog query before it prepares it.
	// Such a query takes longer to plan than to execute, and a job repeats it for each table.
	unpreparedExecutionLimit = 1
)

// QueryCatalog decodes a query's rows into structs, as JSON. A column matches the field with its name, ignoring case
// and underscores. The search_path is pg_catalog alone, so the server qualifies every name that it prints.
func QueryCatalog[Row any](ctx context.Context, executor Executor, sql string, args ...string) ([]Row, error) {
	db, isPool := executor.(*DB)
	if !isPool {
		return queryCatalogOnce[Row](ctx, executor, sql, args)
	}
	var rows []Row
	err := db.retryRecoveryConflicts(ctx, func() (hasEffect bool, err error) {
		rows, err = queryCatalogOnce[Row](ctx, db, sql, args)
		return false, err
	})
	return rows, err
}

func queryCatalogOnce[Row any](ctx context.Context, executor Executor, sql string, args Args) ([]Row, error) {
	var rows []Row
	err := executor.WithConn(ctx, func(conn Conn) error {
		conn.session.catalogQueryCounts[sql]++
		query := Statement{
			SQL:          "SELECT coalesce(json_agg(q), '[]') FROM (" + sql + "\n) q",
			Args:         args,
			KeepPrepared: conn.session.catalogQueryCounts[sql] > unpreparedExecutionLimit,
		}
		result, err := conn.ExecBatch(ctx, Statement{SQL: catalogSettingsSQL}, query)
		if err != nil {
			return err
		}
		return decodeCatalogRows(result[0][0], &rows)
	})
	return rows, err
}

func decodeCatalogRows[Row any](encoded []byte, rows *[]Row) error {
	err := json.Unmarshal(encoded, rows, jsonv1.DefaultOptionsV1(), jsonv1.MatchCaseSensitiveDelimiter(false))
	if err != nil {
		return fmt.Errorf("decoding catalog rows: %w", err)
	}
	return nil
}

// QueryStatements returns the column named sql of a catalog query.
func QueryStatements(ctx context.Context, executor Executor, query string, args ...string) ([]string, error) {
	type statementRow struct{ SQL string }
	rows, err := QueryCatalog[statementRow](ctx, executor, query, args...)
	return xslices.Map(rows, func(row statementRow) string { return row.SQL }), err
}

// problemRow is a row of a check's query.
type problemRow struct {
	Message   string
	Hint      string
	SQL       string
	IsWarning bool
}

// QueryProblems runs a catalog query with the columns message, hint and optionally sql and is_warning.
// It returns one errs.Problem for each row, joined, or nil if there is no row.
func (db *DB) QueryProblems(ctx context.Context, sql string, args ...string) error {
	rows, err := QueryCatalog[problemRow](ctx, db, sql, args...)
	if err != nil {
		return err
	}
	problems := xslices.Map(rows, func(row problemRow) error {
		return &errs.Problem{
			DB:        db.Name,
			Message:   row.Message,
			Hint:      row.Hint,
			SQL:       row.SQL,
			IsWarning: row.IsWarning,
		}
	})
	return errors.Join(problems...)
}
