package pgtable

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"onesource/internal/pipe"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// Mirror is a table in the business database that holds the columns of a master that a rule needs.
// It stores values as the master has them; the expected-row query converts them to their columns' types.
type Mirror struct {
	ID      string
	Master  rule.MasterTable
	backend *pgstate.Backend
	// query reads the master.
	query source.Query
	// columns are c1, c2 and so on: one for each column of query, then the retyped ones.
	// A retyped column repeats a match value in the type and collation of the parent's column.
	columns []schema.Column
	key     []schema.Column
	match   []matchColumn
	// links holds, for each nested master, the columns on which it is matched.
	links [][]matchColumn
	// matchIndexes gives the position of each match value in a row of query, and retypedIndexes of each retyped one.
	matchIndexes   []int
	retypedIndexes []int
	// matchColumnIndexes gives the position of each of match in columns.
	matchColumnIndexes []int
	// parentTypes holds the parent's type for each retyped column.
	parentTypes []string
	// storedTypesHash identifies the definition by the types that are stored. It is empty if those are parentTypes.
	storedTypesHash string
	// isMatchAmbiguous is set if the match ignores case, and the master's own column does not.
	isMatchAmbiguous bool
}

func newMirror(backend *pgstate.Backend, master rule.MasterTable, where string) *Mirror {
	mirror := &Mirror{Master: master, backend: backend, query: source.Query{Table: master.Table, Where: where}}
	mirror.key = xslices.Map(master.Table.Key, mirror.addColumn)
	return mirror
}

// addColumn returns the mirror's column for masterColumn, and adds it if there is none.
func (m *Mirror) addColumn(masterColumn schema.Column) schema.Column {
	index := schema.FindColumnIndexes([]schema.Column{masterColumn}, m.query.Columns)[0]
	if index >= 0 {
		return m.columns[index]
	}
	column := schema.Column{Name: masterColumn.Name, SQL: m.formatNextColumn(), BaseType: masterColumn.BaseType}
	switch {
	case masterColumn.IsCustomType,
		masterColumn.BaseType == "character varying",
		m.Master.IsForeignEngine && !masterColumn.IsInteger():
		column.BaseType = "text"
	}
	m.query.Columns = append(m.query.Columns, masterColumn)
	m.columns = append(m.columns, column)
	return column
}

func (m *Mirror) formatNextColumn() string { return "c" + strconv.Itoa(len(m.columns)+1) }

// addLink adds the columns on which a nested master is matched.
func (m *Mirror) addLink(masterSides []matchColumn) {
	link := xslices.Map(masterSides, func(side matchColumn) matchColumn {
		column := m.addColumn(side.column)
		return matchColumn{column: column, ignoresCase: rule.IsCaseInsensitive(side.column), text: side.text}
	})
	m.links = append(m.links, link)
}

// setMatch adds the master's side of the match. No column can be added after it, as the retyped columns come last.
func (m *Mirror) setMatch(masterColumns []schema.Column, parentColumns []matchColumn) {
	for _, masterColumn := range masterColumns {
		m.addColumn(masterColumn)
	}
	m.matchIndexes = schema.FindColumnIndexes(masterColumns, m.query.Columns)
	for i, index := range m.matchIndexes {
		parent := parentColumns[i]
		column := m.columns[index]
		if !canCompareDirectly(column, parent.column) {
			column = m.addRetypedColumn(index, parent.column)
		}
		if parent.ignoresCase && !rule.IsCaseInsensitive(m.query.Columns[index]) {
			m.isMatchAmbiguous = true
		}
		m.match = append(m.match, matchColumn{column: column, ignoresCase: parent.ignoresCase})
	}
	m.matchColumnIndexes = schema.FindColumnIndexes(listColumns(m.match), m.columns)
}

// canCompareDirectly reports whether an index on either column serves a comparison with the other.
func canCompareDirectly(mirrorColumn, parent schema.Column) bool {
	if parent.Collation != "" {
		return false
	}
	areBothText := mirrorColumn.BaseType == "text" && parent.IsText() && parent.BaseType != "bpchar"
	areBothIntegers := mirrorColumn.IsInteger() && parent.IsInteger()
	return mirrorColumn.BaseType == parent.BaseType || areBothText || areBothIntegers
}

// addRetypedColumn repeats the column at index in the type and collation of parent.
// It never uses an enum or a domain, which would keep the application from dropping that type.
func (m *Mirror) addRetypedColumn(index int, parent schema.Column) schema.Column {
	column := schema.Column{SQL: m.formatNextColumn(), BaseType: parent.BaseType, Collation: parent.Collation}
	if parent.IsInteger() {
		column.BaseType = "bigint"
	}
	m.parentTypes = append(m.parentTypes, formatColumnType(column))
	column.BaseType = cmp.Or(parent.BuiltInType, column.BaseType)
	m.columns = append(m.columns, column)
	m.retypedIndexes = append(m.retypedIndexes, index)
	return column
}

func formatColumnType(column schema.Column) string {
	if column.Collation != "" {
		return column.BaseType + " COLLATE " + column.Collation
	}
	return column.BaseType
}

// reuseExistingID takes the ID of a mirror that differs only in the name of a matched enum or domain, unless one with
// its own ID exists. Renaming or replacing that type then needs no backfill.
func (m *Mirror) reuseExistingID(ctx context.Context) error {
	if m.storedTypesHash == "" {
		return nil
	}
	query := renderQuery("mirror_find")
	id, err := postgres.QueryValue(ctx, m.backend, query, state.Schema, m.backend.Prefix+"_", m.ID, m.storedTypesHash)
	if id != "" {
		m.ID = id
	}
	return err
}

// isMatchUnique reports whether at most one row of the mirror can match a row of the parent.
func (m *Mirror) isMatchUnique() bool {
	coversKey := !slices.Contains(schema.FindColumnIndexes(m.key, listColumns(m.match)), -1)
	return coversKey && !m.isMatchAmbiguous
}

func (m *Mirror) qualifyTable() string { return m.backend.QualifyName(m.ID) }

// GetID returns ID.
func (m *Mirror) GetID() string { return m.ID }

// GetMasterTable returns the table that is mirrored.
func (m *Mirror) GetMasterTable() *schema.Table { return m.Master.Table }

func (m *Mirror) getMasterQuery() rule.MasterQuery {
	return rule.MasterQuery{DB: m.Master.DB, Query: m.query}
}

// NewPipe returns the target that keeps the mirror equal to its master.
func (m *Mirror) NewPipe() *pipe.Pipe {
	return &pipe.Pipe{
		Source:     m.getMasterQuery().NewReader(),
		Sink:       m,
		Columns:    schema.ListColumnNames(m.query.Columns),
		KeyIndexes: schema.FindColumnIndexes(m.key, m.columns),
		Backend:    m.backend,
	}
}
