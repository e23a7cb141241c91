package pgswap

import (
	"strings"

	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/postgres/pgtable"
	"onesource/internal/state"
)

// syncObjects holds the qualified names of a sync trigger's objects in the state schema.
type syncObjects struct {
	Function string
	// ExpectedView selects the rows that the shadow table must hold.
	ExpectedView string
	// StatusTable holds the marker of the attempt that installed the trigger, and the trigger's errors.
	StatusTable string
	// KeyAliasTable is written only in a rollback. See pgtable.BuildHistoryKey.
	KeyAliasTable string
}

// getPipelineID strips the suffix that the old table's target has, so that a cutover and a rollback share names.
func getPipelineID(targetID string) string {
	pipelineID, _, _ := strings.Cut(targetID, "_")
	return pipelineID
}

func newSyncObjects(backend *pgstate.Backend, targetID string) syncObjects {
	id := getPipelineID(targetID)
	return syncObjects{
		Function:      backend.QualifyName("sync_" + id),
		ExpectedView:  backend.QualifyName("expected_" + id),
		StatusTable:   backend.QualifyName("sync_status_" + id),
		KeyAliasTable: backend.QualifyName("key_aliases_" + id),
	}
}

// newLegacySyncObjects returns the names of the releases with state format 1, which a killed cutover can have left.
func newLegacySyncObjects(backend *pgstate.Backend, targetID string) syncObjects {
	id := getPipelineID(targetID)
	return syncObjects{
		Function:      backend.QualifyName("bridge_" + id),
		ExpectedView:  backend.QualifyName("goal_" + id),
		StatusTable:   backend.QualifyName("notes_" + id),
		KeyAliasTable: backend.QualifyName("aliases_" + id),
	}
}

func (o syncObjects) renderNoOpFunction(backend *pgstate.Backend) string {
	return backend.DB.BuildCreateFunction(o.Function+"()", "RETURNS trigger", "BEGIN RETURN NULL; END")
}

func (o syncObjects) renderDisable(backend *pgstate.Backend) []string {
	return []string{templates.Render("sync_insert_error", o), o.renderNoOpFunction(backend)}
}

func (o syncObjects) renderDropView() string { return templates.Render("sync_drop_view", o) }

func (o syncObjects) renderDrop() string { return templates.Render("sync_drop", o) }

// syncTrigger copies each write to the shadow table, inside the application's own transaction.
type syncTrigger struct {
	// backend has the search_path that the table's expressions need.
	backend *pgstate.Backend
	pair    Pair
	objects syncObjects
}

func newSyncTrigger(pair Pair) syncTrigger {
	backend := pair.ShadowTarget.Backend
	return syncTrigger{backend: backend, pair: pair, objects: newSyncObjects(backend, pair.TargetID)}
}

type createObjectsFields struct {
	syncObjects
	KeyAliasIndex string
	ExpectedQuery string
	ResetGrants   func(relation string) string
}

// renderObjects returns the idempotent DDL for all that the trigger uses. The function does nothing yet.
func (t syncTrigger) renderObjects() []string {
	expectedRows := t.pair.ShadowTarget.ExpectedRows
	if t.pair.Reversal != nil {
		reversal := *t.pair.Reversal
		reversal.KeyAliases = t.objects.KeyAliasTable
		expectedRows = reversal.BuildRollbackRows(t.pair.LiveTable())
	}
	return []string{
		renderGuardFunction(t.backend),
		t.objects.renderNoOpFunction(t.backend),
		templates.Render("sync_create_objects", createObjectsFields{
			syncObjects:   t.objects,
			KeyAliasIndex: strings.TrimPrefix(t.objects.KeyAliasTable, state.Schema+".") + "_key",
			ExpectedQuery: expectedRows.BuildQuery(),
			ResetGrants:   t.backend.BuildResetGrants,
		}),
	}
}

type syncFunctionFields struct {
	syncObjects
	Marker        string
	WriterSetting string
	IsRollback    bool
	LiveTable     string
	ShadowTable   string
	RejectsTable  string
	TargetID      string
	InsertPrefix  string

	OldKeyText    string
	NewKeyText    string
	NewKeyBytes   string
	OldHistoryKey string

	ShadowHasOldKey string
	ShadowHasNewKey string
	SourceHasOldKey string
	SourceHasNewKey string
}

// renderFunction returns the DDL for the working function, which accepts only snapshots that see marker.
func (t syncTrigger) renderFunction(marker string) string {
	key := t.pair.LiveTable().Key
	oldKeyText := postgres.BuildKeyText("OLD.", key)
	newKeyText := postgres.BuildKeyText("NEW.", key)
	body := templates.RenderFragment("sync_function", syncFunctionFields{
		syncObjects:     t.objects,
		Marker:          postgres.QuoteLiteral(marker),
		WriterSetting:   pgtable.WriterSetting,
		IsRollback:      t.pair.Reversal != nil,
		LiveTable:       t.pair.LiveTable().SQL,
		ShadowTable:     t.pair.ShadowTarget.QuoteName(),
		RejectsTable:    t.backend.QualifyName(state.RejectsTable),
		TargetID:        postgres.QuoteLiteral(t.pair.TargetID),
		InsertPrefix:    t.pair.ShadowTarget.BuildInsertPrefix(),
		OldKeyText:      oldKeyText,
		NewKeyText:      newKeyText,
		NewKeyBytes:     postgres.BuildKeyBytes(newKeyText),
		OldHistoryKey:   pgtable.BuildHistoryKey(t.objects.KeyAliasTable, oldKeyText),
		ShadowHasOldKey: postgres.BuildEquality("shadow.", key, "OLD.", key),
		ShadowHasNewKey: postgres.BuildEquality("shadow.", key, "NEW.", key),
		SourceHasOldKey: postgres.BuildEquality("source.", key, "OLD.", key),
		SourceHasNewKey: postgres.BuildEquality("source.", key, "NEW.", key),
	})
	attributes := "RETURNS trigger SECURITY DEFINER SET lock_timeout = '50ms'" + postgres.BuildValueFormatClauses()
	return t.backend.DB.BuildCreateFunction(t.objects.Function+"()", attributes, body)
}

// renderSetup returns the statements that precede the pause in the transaction that attaches the trigger.
func (t syncTrigger) renderSetup(marker string) string {
	return t.renderFunction(marker) + ";\n" + renderMaintenanceLock(t.pair.LiveTable().SQL)
}

func (t syncTrigger) renderMarkerInsert(marker string) string {
	return templates.Render("sync_insert_marker", struct{ StatusTable, Marker string }{
		StatusTable: t.objects.StatusTable,
		Marker:      postgres.QuoteLiteral(marker),
	})
}

type attachFields struct {
	Trigger      string
	Function     string
	LiveTable    string
	LiveTableOID uint32
}

// renderAttach includes the COMMIT, so that the lock is released without another round trip.
func (t syncTrigger) renderAttach() string {
	return renderDoBlock("sync_attach", attachFields{
		Trigger:      "onesource_" + t.backend.Prefix + "_sync",
		Function:     t.objects.Function,
		LiveTable:    t.pair.LiveTable().SQL,
		LiveTableOID: t.pair.LiveTable().ID,
	}) + ";\nCOMMIT"
}
