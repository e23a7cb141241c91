package config

import "slices"

// Polling holds the keys of a master or a document node that apply only in a database with poll.
type Polling struct {
	// Columns that identify a row of a view, or of a table with no declared key. Needs poll.
	Key []string `yaml:"key" json:"key,omitempty"`
	// A column that each write raises. Polls between full comparisons read only newer rows. Needs poll.
	UpdatedAt string `yaml:"updated_at" json:"updated_at,omitempty"`
}

// IsZero reports whether neither key is set.
func (p Polling) IsZero() bool { return len(p.Key) == 0 && p.UpdatedAt == "" }

func (p Polling) equals(other Polling) bool {
	return slices.Equal(p.Key, other.Key) && p.UpdatedAt == other.UpdatedAt
}

// SourceTable is a table that a pipeline reads.
type SourceTable struct {
	TableRef
	Polling
}

// ListMasterTables returns the table of each master, in pre-order.
func (t *Table) ListMasterTables() []SourceTable {
	var tables []SourceTable
	WalkMasters(t.Masters, func(master *Master) {
		tables = append(tables, SourceTable{TableRef{DB: master.DB, Table: master.Table}, master.Polling})
	})
	return tables
}

// ListNodeTables returns the table of each node, in pre-order.
func (d *Document) ListNodeTables() []SourceTable {
	var tables []SourceTable
	d.Walk(func(node *Node) {
		tables = append(tables, SourceTable{TableRef{DB: node.DB, Table: node.Table}, node.Polling})
	})
	return tables
}

// FindSourceTable returns ref with the Polling that one of a pipeline's tables gives it.
func FindSourceTable(tables []SourceTable, ref TableRef) SourceTable {
	for _, table := range tables {
		if table.TableRef == ref && !table.IsZero() {
			return table
		}
	}
	return SourceTable{TableRef: ref}
}
