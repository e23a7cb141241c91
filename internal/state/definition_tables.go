package state

import "onesource/internal/config"

// FindSourceTable returns a master or a document's table, with the keys that the definition gives it for polling.
func (d Definition) FindSourceTable(db, name string) config.SourceTable {
	ref := config.TableRef{DB: db, Table: name}
	if d.Table != nil {
		return config.FindSourceTable(d.Table.ListMasterTables(), ref)
	}
	return config.FindSourceTable(d.Document.ListNodeTables(), ref)
}
