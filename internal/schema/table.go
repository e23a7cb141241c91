package schema

import (
	"errors"
	"fmt"
	"strings"

	"onesource/internal/config"
	"onesource/internal/errs"
)

// Table describes a table that has a unique key.
type Table struct {
	// DB is the database's name in the job file.
	DB     string
	Schema string
	Name   string
	// SQL is the quoted, qualified name.
	SQL string
	// ID is the table's OID, or zero if the engine has none.
	ID      uint32
	Columns []Column
	Key     []Column
	// IsKeyConfigured marks a Key that the job file gives, and no constraint enforces.
	IsKeyConfigured bool
	// UpdatedAt is the column that the job file gives as updated_at, or nil.
	UpdatedAt *Column
	IsView    bool
	// TypeSchemas holds the quoted schemas of the column types and their operators, other than pg_catalog.
	// PostgreSQL finds a type's own operators only if their schema is in the search_path.
	TypeSchemas []string
	// SearchPath is the role's search_path followed by TypeSchemas. It is empty if the role's own has them all.
	SearchPath string
}

func (t *Table) String() string { return t.DB + "." + t.Name }

// FindColumn finds a column by its name in the job file, quoted or not. An exact match takes precedence over a
// case-insensitive one. The error is a Problem, which wraps a config.NotFoundError if nothing matches.
func (t *Table) FindColumn(name string) (Column, error) {
	column, err := t.lookupColumn(name)
	if notFound, isNotFound := errors.AsType[*config.NotFoundError](err); isNotFound {
		notFound.Suggestion = config.SuggestName(name, ListColumnNames(t.Columns))
	}
	if err != nil {
		return column, t.newColumnProblem(err, jobFileHint)
	}
	return column, nil
}

// FindOwnedColumn is FindColumn for the left side of a set. Its error suggests no other column, because a user who
// accepted a wrong suggestion would overwrite that column's values.
func (t *Table) FindOwnedColumn(name string) (Column, error) {
	column, err := t.lookupColumn(name)
	switch {
	case errs.Is[*config.NotFoundError](err):
		return column, t.newColumnProblem(err, "Correct the job file, or add the column to the table.")
	case err != nil:
		return column, t.newColumnProblem(err, jobFileHint)
	}
	return column, nil
}

// lookupColumn suggests no similar name. It allocates only for the columns that match, as a table can have thousands.
func (t *Table) lookupColumn(name string) (Column, error) {
	var candidates []Column
	for i := range t.Columns {
		if strings.EqualFold(t.Columns[i].Name, name) || strings.EqualFold(t.Columns[i].SQL, name) {
			candidates = append(candidates, t.Columns[i])
		}
	}
	listAliases := func(column Column) []string { return []string{column.Name, column.SQL} }
	return config.FindByName("column", name, candidates, listAliases)
}

func (t *Table) newColumnProblem(err error, hint string) *errs.Problem {
	return &errs.Problem{DB: t.DB, Message: fmt.Sprintf("table %s: %v", t.Name, err), Hint: hint, Err: err}
}
