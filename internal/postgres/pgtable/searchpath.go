package pgtable

import (
	"context"
	"slices"
	"strings"

	"onesource/internal/config"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/schema"
)

// WithTableSearchPath returns a backend under which the constraints, domains, operators and triggers of table resolve
// their names as they do for the application. So does the SQL of spec, which may be nil.
func WithTableSearchPath(
	ctx context.Context, backend *pgstate.Backend, table *schema.Table, spec *config.Table,
) (*pgstate.Backend, error) {
	sessionPath, err := postgres.QueryValue(ctx, backend, renderQuery("search_path_effective"))
	if err != nil {
		return nil, err
	}
	applicationPath, err := readApplicationPath(ctx, backend, table)
	if err != nil {
		return nil, err
	}
	query := "SELECT id FROM (" + renderQuery("table_functions") + ") called WHERE NOT is_trigger"
	functions, err := postgres.QueryCatalog[struct{ ID string }](ctx, backend, query, postgres.FormatOID(table.ID))
	if err != nil {
		return nil, err
	}
	// The job's own functions search only pg_catalog, unless the backend has a search path.
	runsUserCode := len(functions) > 0 || len(table.TypeSchemas) > 0 || hasOwnSQL(table, spec)
	if applicationPath == sessionPath && !runsUserCode {
		return backend, nil
	}
	return backend.WithSearchPath(applicationPath), nil
}

// hasOwnSQL reports whether spec has a where or a match that is an expression over table.
func hasOwnSQL(table *schema.Table, spec *config.Table) bool {
	isExpression := func(pair config.Pair) bool {
		_, err := table.FindColumn(pair.Key)
		return err != nil
	}
	hasExpression := func(master config.Master) bool { return slices.ContainsFunc(master.Match, isExpression) }
	return spec != nil && (spec.Where != "" || slices.ContainsFunc(spec.Masters, hasExpression))
}

func readApplicationPath(ctx context.Context, backend *pgstate.Backend, table *schema.Table) (string, error) {
	setPath := postgres.Statement{
		SQL:  renderQuery("search_path_set_application"),
		Args: postgres.Args{postgres.FormatOID(table.ID), strings.Join(table.TypeSchemas, ", ")},
	}
	var path string
	err := backend.WithConn(ctx, func(conn postgres.Conn) error {
		rows, err := conn.ExecBatch(ctx, setPath, postgres.Statement{SQL: renderQuery("search_path_effective")})
		if err != nil {
			return err
		}
		path = string(rows[0][0])
		return nil
	})
	return path, err
}

// CheckSearchPath reports names in the table's functions that exist only in schemas outside the search_path.
func (r *Rule) CheckSearchPath(ctx context.Context) error {
	path, err := postgres.QueryValue(ctx, r.backend, "SELECT current_schemas(false)")
	if err != nil {
		return err
	}
	query := renderQuery("search_path_check")
	return r.backend.DB.QueryProblems(ctx, query, postgres.FormatOID(r.Table.ID), path, r.Table.Name)
}
