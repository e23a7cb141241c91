package pgtable

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"onesource/internal/config"
	"onesource/internal/postgres"
	"onesource/internal/schema"
	"onesource/internal/xslices"
)

// mirrorDefinition is all that a mirror's ID depends on. It has no type of a master's column, so a widened column
// keeps its mirror.
type mirrorDefinition struct {
	// db and table are spelled as in the job file.
	db, table string
	// where and expressions are SQL of the master's database.
	where       string
	expressions []string
	// matchIndexes and retypedIndexes are positions in expressions.
	matchIndexes   []int
	retypedIndexes []int
	retypedTypes   []string
	// linkColumns and keyColumns hold names of the mirror's columns.
	linkColumns [][]string
	keyColumns  []string
}

// hash is stored in table names and in the state. Its input must never change, or an upgrade orphans every mirror.
func (d mirrorDefinition) hash() string {
	parts := []string{
		d.db,
		d.table,
		d.where,
		strings.Join(d.expressions, ", "),
		fmt.Sprint(d.matchIndexes, d.retypedIndexes),
		strings.Join(d.retypedTypes, ", "),
	}
	for _, link := range d.linkColumns {
		parts = append(parts, strings.Join(link, ", "))
	}
	parts = append(parts, strings.Join(d.keyColumns, ", "))
	return config.HashStrings(parts...)
}

// assignID gives equal definitions the same ID, so their tables share a mirror.
func (m *Mirror) assignID(db, table string) {
	definition := mirrorDefinition{
		db:             db,
		table:          table,
		where:          m.query.Where,
		expressions:    listSQL(m.query.Columns),
		matchIndexes:   m.matchIndexes,
		retypedIndexes: m.retypedIndexes,
		retypedTypes:   m.parentTypes,
		keyColumns:     listSQL(m.key),
	}
	for _, link := range m.links {
		definition.linkColumns = append(definition.linkColumns, listSQL(listColumns(link)))
	}
	m.ID = "m" + definition.hash()

	storedTypes := xslices.Map(m.columns[len(m.query.Columns):], formatColumnType)
	if !slices.Equal(storedTypes, m.parentTypes) {
		definition.retypedTypes = storedTypes
		m.storedTypesHash = definition.hash()
	}
}

func listSQL(columns []schema.Column) []string {
	return xslices.Map(columns, func(column schema.Column) string { return column.SQL })
}

// HashDefinition returns a hash of all that the expected rows depend on, besides data. A new hash causes a full resync.
// It has no text of a template, so reformatting one or renaming an alias changes nothing.
func (r *Rule) HashDefinition() string {
	parts := []string{r.Table.SQL, postgres.JoinColumns("", r.Table.Columns), r.where}
	for _, master := range r.Masters {
		parts = append(parts, master.hashDefinition())
	}
	for _, constraint := range r.constraints {
		parts = append(parts, constraint.Name, constraint.Expression, constraint.ReferencedTable)
		for _, column := range constraint.Columns {
			parts = append(parts, column.Own, column.Referenced)
		}
	}
	return config.HashStrings(parts...)
}

func (m *Master) hashDefinition() string {
	parentOrdinal := 0
	if m.parent != nil {
		parentOrdinal = m.parent.ordinal
	}
	// The mirror's ID covers the master's table, where, key and expressions, and its side of the match.
	parts := []string{
		m.Mirror.ID,
		m.Mirror.Master.Table.String(),
		postgres.JoinList(m.Mirror.columns, formatColumnType),
		strconv.FormatBool(m.Mirror.isMatchUnique()),
		strconv.Itoa(parentOrdinal),
	}
	for _, parent := range m.parentColumns {
		// The type's own name is left out: renaming a matched enum changes no row.
		parts = append(parts, parent.column.SQL, parent.column.BuiltInType, strconv.FormatBool(parent.ignoresCase))
	}
	for _, assignment := range m.assignments {
		column := assignment.column
		parts = append(parts,
			column.SQL,
			column.DeclaredType,
			column.BaseType,
			strconv.Itoa(column.Length),
			assignment.value.SQL,
			strconv.FormatBool(assignment.assignsNull),
			strconv.FormatBool(assignment.assignsNull && column.NotNull),
		)
	}
	return config.HashStrings(parts...)
}
