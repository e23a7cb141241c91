package pgswap

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
)

// objectKind is the keyword that ALTER takes for an object.
type objectKind string

const (
	kindIndex            objectKind = "INDEX"
	kindMaterializedView objectKind = "MATERIALIZED VIEW"
	kindRoutine          objectKind = "ROUTINE"
)

// replacedObject is a row of sql/list_replaced_objects.sql.
type replacedObject struct {
	ID   uint32
	Kind objectKind
	// Schema and Name are quoted.
	Schema string
	Name   string
	// Arguments holds a routine's argument types, in parentheses.
	Arguments string
	// SuccessorName is the name that the successor has until the swap.
	SuccessorName string
	// Statements create the successor.
	Statements []string
	// Contents is set for a materialized view that is populated.
	Contents *viewContents
}

// viewContents says how to populate a materialized view.
type viewContents struct {
	Owner string
	// Version changes with each REFRESH.
	Version string
	// IsIndirect is set if the view also reads a live table through an object that moves only in the swap.
	IsIndirect             bool
	CanRefreshConcurrently bool
	// UnreadableTables holds the shadow tables of the live tables that Owner may read, if Owner may not read them too.
	UnreadableTables []string
}

// A temporary name is onesource_JOB_ROLE_DEPTH_OID. sql/list_leftovers.sql orders objects by its fourth part.
const (
	successorInfix = "_new_"
	retiredInfix   = "_old_"
)

// formatNamePrefix has a fixed length, so that no temporary name is truncated.
func formatNamePrefix(backend *pgstate.Backend, infix string) string {
	return "onesource_" + hashName(backend.Prefix) + infix
}

func hashName(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%x", sum[:5])
}

// getRetiredName returns the name that the original has while its successor has the original name.
func (o replacedObject) getRetiredName() string {
	return strings.Replace(o.SuccessorName, successorInfix, retiredInfix, 1)
}

func (o replacedObject) qualifyName(name string) string { return o.Schema + "." + name }

func (o replacedObject) String() string {
	return strings.ToLower(string(o.Kind)) + " " + o.qualifyName(o.Name) + o.Arguments
}

func (o replacedObject) renderRename(oldName, newName string) string {
	return fmt.Sprintf("ALTER %s %s%s RENAME TO %s", o.Kind, o.qualifyName(oldName), o.Arguments, newName)
}

func (o replacedObject) renderRetireOriginal() string {
	return o.renderRename(o.Name, o.getRetiredName())
}
func (o replacedObject) renderRestoreOriginal() string {
	return o.renderRename(o.getRetiredName(), o.Name)
}
func (o replacedObject) renderHideSuccessor() string { return o.renderRename(o.Name, o.SuccessorName) }
func (o replacedObject) renderPromoteSuccessor() string {
	return o.renderRename(o.SuccessorName, o.Name)
}

// refreshFields holds the fields of sql/view_refresh.sql.
type refreshFields struct {
	Settings     []postgres.Setting
	View         string
	IsConcurrent bool
}

// renderLoad populates the successor of a materialized view.
func (o replacedObject) renderLoad() string {
	refresh := refreshFields{Settings: postgres.ValueFormatSettings, View: o.qualifyName(o.SuccessorName)}
	return templates.Render("view_load", struct {
		Owner, Refresh   string
		UnreadableTables []string
	}{
		Owner:            o.Contents.Owner,
		Refresh:          templates.RenderFragment("view_refresh", refresh),
		UnreadableTables: o.Contents.UnreadableTables,
	})
}

// formatMarkerName names the empty view whose existence means that a materialized view needs a refresh.
// It is the same in each swap, so a rollback completes the refresh that its cutover could not.
func (o replacedObject) formatMarkerName(backend *pgstate.Backend) string {
	return backend.QualifyName("stale_" + hashName(o.qualifyName(o.Name)))
}

// renderMarkStale creates the marker if the successor's rows are older than the original's, or mix both tables.
func (o replacedObject) renderMarkStale(backend *pgstate.Backend) string {
	return renderDoBlock("view_mark_stale", struct{ IsIndirect, OID, Version, Marker string }{
		IsIndirect: strconv.FormatBool(o.Contents.IsIndirect),
		OID:        postgres.FormatOID(o.ID),
		Version:    o.Contents.Version,
		Marker:     o.formatMarkerName(backend),
	})
}

const refreshStaleTemplate = "view_refresh_stale"

// isRefreshStatement reports whether a post-swap statement comes from renderRefreshStale.
func isRefreshStatement(statement string) bool {
	return strings.Contains(statement, "/* onesource:"+refreshStaleTemplate+" */")
}

// renderRefreshStale refreshes the view if it has a marker, and drops the marker.
func (o replacedObject) renderRefreshStale(backend *pgstate.Backend) string {
	refresh := refreshFields{
		Settings:     postgres.ValueFormatSettings,
		View:         o.qualifyName(o.Name),
		IsConcurrent: o.Contents.CanRefreshConcurrently,
	}
	return renderDoBlock(refreshStaleTemplate, struct{ Marker, ViewLiteral, Refresh string }{
		Marker:      o.formatMarkerName(backend),
		ViewLiteral: postgres.QuoteLiteral(refresh.View),
		Refresh:     templates.RenderFragment("view_refresh", refresh),
	})
}
