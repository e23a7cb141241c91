package state

// TableIdentity describes the live table as its history last saw it.
// OIDs and column numbers distinguish a renamed or retyped column from a new one.
type TableIdentity struct {
	TableID uint32 `json:"table_id"`
	// HistoryID is the history table's OID. A restore changes it along with TableID; replacing the table does not.
	HistoryID uint32 `json:"history_id"`
	// HistoryName is the name that the table's history records carry.
	HistoryName string           `json:"history_name"`
	Columns     []ColumnIdentity `json:"columns"`
	// Key names the columns that the records' keys are made of.
	Key []string `json:"key"`
}

// ColumnIdentity is one column of a TableIdentity.
type ColumnIdentity struct {
	Name     string `json:"name"`
	Number   int    `json:"number"`
	TypeID   uint32 `json:"type_id"`
	Modifier int    `json:"modifier"`
	// Base is the built-in type that parses the column's text. It is empty for a user-defined type.
	Base   string      `json:"base,omitempty"`
	Labels []EnumLabel `json:"labels,omitempty"`
}

// EnumLabel is a value of an enum that a column's type is or contains.
type EnumLabel struct {
	ID   uint32 `json:"id"`
	Text string `json:"text"`
}
