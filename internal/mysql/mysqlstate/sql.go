package mysqlstate

import (
	"embed"
	"strconv"

	"onesource/internal/sqltemplate"
	"onesource/internal/state"
)

//go:embed sql/*.sql
var sqlFiles embed.FS

var templates = sqltemplate.MustParse(sqlFiles, nil)

type ddlFields struct {
	Schema       string
	Table        string
	TableOptions string
}

// renderDDL renders a statement on the state database or the job's epoch table.
func (b *Backend) renderDDL(name string) string {
	fields := ddlFields{Schema: state.Schema, Table: b.QualifyName(epochTable), TableOptions: tableOptions}
	return templates.Render(name, fields)
}

type leaseFields struct {
	Table        string
	TableOptions string
	// Now and Expiry are expressions in Unix microseconds.
	Now    string
	Expiry string
}

// renderLeaseSQL renders a statement on the job's lease table.
func (b *Backend) renderLeaseSQL(name string) string {
	return templates.Render(name, leaseFields{
		Table:        b.QualifyName(leaseTable),
		TableOptions: tableOptions,
		Now:          clockSQL,
		Expiry:       clockSQL + " + " + strconv.FormatInt(state.FrozenTimeout.Microseconds(), 10),
	})
}
