package pgtable

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"onesource/internal/config"
	"onesource/internal/postgres"
)

// historyFormat is the version of the history table, which outlives the state and so has its own.
type historyFormat int

const (
	historyMissing historyFormat = 0
	historyFormat1 historyFormat = 1
)

type historyCreateFields struct {
	historyFields
	ResetGrants string
}

// Create creates the job's history table in the current format. It is idempotent.
func (h History) Create(ctx context.Context) error {
	fields := historyCreateFields{
		historyFields: h.buildFields(),
		ResetGrants:   h.Backend.BuildResetGrants(h.qualifyTable()),
	}
	if err := h.Backend.ExecDDL(ctx, renderDoBlock("history_create", fields)); err != nil {
		return err
	}
	return h.Upgrade(ctx)
}

// Upgrade adds the columns of format 2 to a history table that lacks them. It rewrites no record.
func (h History) Upgrade(ctx context.Context) error {
	format, err := h.readFormat(ctx)
	if err != nil || format != historyFormat1 {
		return err
	}
	return h.Backend.ExecDDL(ctx, templates.Render("history_upgrade", h.buildFields()))
}

func (h History) readFormat(ctx context.Context) (historyFormat, error) {
	text, err := postgres.QueryValue(ctx, h.Backend, renderQuery("history_format"), h.qualifyTable())
	if err != nil {
		return historyMissing, err
	}
	format, err := strconv.Atoi(text)
	return historyFormat(format), err
}

// HasTable reports whether the job has a history table.
func (h History) HasTable(ctx context.Context) (bool, error) {
	format, err := h.readFormat(ctx)
	return format != historyMissing, err
}

type historyDropFields struct {
	historyFields
	View        string
	OnlyIfEmpty bool
}

// DropAll drops the history table of the whole job. With onlyIfEmpty, it keeps one that has records.
func (h History) DropAll(ctx context.Context, onlyIfEmpty bool) error {
	exists, err := h.HasTable(ctx)
	if err != nil || !exists {
		return err
	}
	fields := historyDropFields{historyFields: h.buildFields(), View: h.qualifyOwnersView(), OnlyIfEmpty: onlyIfEmpty}
	return h.Backend.ExecDDL(ctx, renderDoBlock("history_drop", fields))
}

func (h History) qualifyOwnersView() string { return h.Backend.QualifyName("own_history") }

type ownersViewFields struct {
	historyFields
	View   string
	Owners []tableOwner
}

type tableOwner struct {
	TableName string
	RoleID    uint32
}

// CreateOwnersView creates a view that shows each role the records of its own tables, and returns the view's name.
// The map owners gives the OID of the owning role for each table name in the history.
func (h History) CreateOwnersView(ctx context.Context, owners map[string]uint32) (string, error) {
	view := h.qualifyOwnersView()
	fields := ownersViewFields{historyFields: h.buildFields(), View: view}
	for _, name := range slices.Sorted(maps.Keys(owners)) {
		fields.Owners = append(fields.Owners, tableOwner{TableName: name, RoleID: owners[name]})
	}
	definition := templates.Render("history_owners_view", fields)
	// Replacing the view waits for its readers, and every new graph calls this.
	comment := "onesource's view of the history, definition " + config.HashStrings(definition)
	const query = "SELECT obj_description(to_regclass($1), 'pg_class')"
	storedComment, err := postgres.QueryValue(ctx, h.Backend, query, view)
	if err != nil || storedComment == comment {
		return view, err
	}
	saveComment := "COMMENT ON VIEW " + view + " IS " + postgres.QuoteLiteral(comment)
	return view, h.Backend.ExecDDL(ctx, definition, h.Backend.BuildResetGrants(view), saveComment)
}
