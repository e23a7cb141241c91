package mysqltable

import (
	"slices"
	"strconv"

	"onesource/internal/config"
	"onesource/internal/mysql"
	"onesource/internal/pipe"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
)

// A mirror's columns have this prefix, so that none makes a name in the job file's SQL ambiguous.
const (
	keyColumn        = "onesource_key"
	changeTimeColumn = "onesource_change_time"
)

// Mirror is a table in the state database that holds the columns of a master that a rule needs, as the master's text.
// It repeats each value that is matched on in the type of the other side, so that both sides' indexes serve the join.
type Mirror struct {
	id      string
	backend *Backend
	master  rule.MasterQuery
	match   []typedColumn
	// links holds, for each nested master, the columns on which it is matched.
	links [][]typedColumn
}

// typedColumn repeats a value of the master in another type. It is NULL if that type has no equal value.
type typedColumn struct {
	column schema.Column
	// valueIndex locates the value in a row of the master's query.
	valueIndex  int
	convert     convertFunc
	ignoresCase bool
}

func (c typedColumn) convertValue(row schema.Row) []byte {
	if row[c.valueIndex] == nil {
		return nil
	}
	value, _ := c.convert(row[c.valueIndex]) // a value that does not convert matches nothing
	return value
}

func newMirror(backend *Backend, master rule.MasterTable, where string) *Mirror {
	query := source.Query{Table: master.Table, Columns: slices.Clone(master.Table.Key), Where: where}
	return &Mirror{backend: backend, master: rule.MasterQuery{DB: master.DB, Query: query}}
}

// addValue returns the index of masterColumn in a row of the master's query, and adds it if there is none.
func (m *Mirror) addValue(masterColumn schema.Column) int {
	query := &m.master.Query
	index := schema.FindColumnIndexes([]schema.Column{masterColumn}, query.Columns)[0]
	if index >= 0 {
		return index
	}
	query.Columns = append(query.Columns, masterColumn)
	return len(query.Columns) - 1
}

func formatValueColumn(valueIndex int) string { return "onesource_c" + strconv.Itoa(valueIndex+1) }

// newTypedColumn stores masterColumn in the type of side, under name.
func (m *Mirror) newTypedColumn(name string, side matchSide, masterColumn schema.Column) typedColumn {
	column := side.column
	column.SQL = name
	return typedColumn{
		column:      column,
		valueIndex:  m.addValue(masterColumn),
		convert:     side.newConverter(masterColumn),
		ignoresCase: side.ignoresCase,
	}
}

// addMatch adds the master's side of one pair.
func (m *Mirror) addMatch(side matchSide, masterColumn schema.Column) {
	name := "onesource_match" + strconv.Itoa(len(m.match)+1)
	typed := m.newTypedColumn(name, side, masterColumn)
	if m.hasIntegerKey() && typed.valueIndex == 0 && side.column.IsInteger() {
		typed.column.SQL = keyColumn
	}
	m.match = append(m.match, typed)
}

// hasIntegerKey reports whether keyColumn is a bigint. Otherwise it holds the key's text.
func (m *Mirror) hasIntegerKey() bool {
	key := m.GetMasterTable().Key
	return len(key) == 1 && key[0].IsInteger()
}

// isMatchUnique reports whether at most one row can match. Two text keys may be equal in the other side's collation.
func (m *Mirror) isMatchUnique() bool {
	for i, key := range m.GetMasterTable().Key {
		isMatched := slices.ContainsFunc(m.match, func(c typedColumn) bool { return c.valueIndex == i })
		if !isMatched || (!key.IsInteger() && key.BaseType != "uuid") {
			return false
		}
	}
	return true
}

// assignID hashes all that the table's definition and content depend on. It is stored, so its input must not change.
func (m *Mirror) assignID(db, table string) {
	query := m.master.Query
	parts := []string{db, table, query.Where, mysql.JoinColumns(query.Columns), m.describeKeyColumn().DeclaredType}
	parts = append(parts, mysql.JoinColumns(query.Table.Key))
	for _, typed := range slices.Concat(m.match, slices.Concat(m.links...)) {
		column := typed.column
		parts = append(parts, column.SQL, column.DeclaredType, column.Collation)
		parts = append(parts, strconv.Itoa(typed.valueIndex), strconv.FormatBool(typed.ignoresCase))
	}
	m.id = "m" + config.HashStrings(parts...)
}

// GetID is equal for equal definitions.
func (m *Mirror) GetID() string { return m.id }

// GetMasterTable returns the table that is mirrored.
func (m *Mirror) GetMasterTable() *schema.Table { return m.master.Query.Table }

// NewPipe returns the target that keeps the mirror equal to its master.
func (m *Mirror) NewPipe() *pipe.Pipe {
	columns := m.master.Query.Columns
	return &pipe.Pipe{
		Source:     m.master.NewReader(),
		Sink:       m,
		Columns:    schema.ListColumnNames(columns),
		KeyIndexes: schema.FindColumnIndexes(m.GetMasterTable().Key, columns),
		Backend:    m.backend.State,
	}
}

func (m *Mirror) qualifyTable() string { return m.backend.State.QualifyName(m.id) }
