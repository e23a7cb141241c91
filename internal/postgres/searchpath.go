package postgres

import (
	"context"
	"slices"
	"strings"

	"onesource/internal/schema"
	"onesource/internal/xslices"
)

var checkTypeSchemasSQL = renderFixed("check_type_schemas")

// extendSearchPath returns the role's search_path followed by those of quotedSchemas that it lacks.
// It returns "" if it lacks none.
func (db *DB) extendSearchPath(ctx context.Context, quotedSchemas []string) (string, error) {
	if len(quotedSchemas) == 0 {
		return "", nil
	}
	const query = "SELECT pg_catalog.unnest(pg_catalog.current_schemas(false))"
	defaultSchemas, err := QueryStrings(ctx, db.WithSearchPath(""), query)
	if err != nil {
		return "", err
	}
	path := xslices.Map(defaultSchemas, func(name string) string { return QuoteIdentifier(name) })
	for _, quotedSchema := range quotedSchemas {
		if !slices.Contains(path, quotedSchema) {
			path = append(path, quotedSchema)
		}
	}
	if len(path) == len(defaultSchemas) {
		return "", nil
	}
	return strings.Join(path, ", "), nil
}

// withTypeSchemas returns a view of db that finds the operators of table's column types. Without its schema in the
// search_path, a type such as citext is silently compared as text. A view with an explicit path keeps that path.
func (db *DB) withTypeSchemas(table *schema.Table) *DB {
	if db.searchPath != "" || table.SearchPath == "" {
		return db
	}
	return db.WithSearchPath(table.SearchPath)
}

// CheckTypeSchemas reports each of the tables' TypeSchemas on which the role lacks USAGE.
// The server ignores such a schema in a search_path.
func (db *DB) CheckTypeSchemas(ctx context.Context, tables []*schema.Table) error {
	if !slices.ContainsFunc(tables, hasUserDefinedType) {
		return nil
	}
	return db.QueryProblems(ctx, checkTypeSchemasSQL, FormatOIDArray(tables...))
}
