package pgtable

import (
	"cmp"
	"context"
	"crypto/rand"
	"regexp"
	"strings"

	"onesource/internal/config"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/schema"
)

// A mirror copy is a table that keeps a mirror's rows as they were at one time. A cutover reads it in place of a
// mirror that other pipelines need to go on changing.
const mirrorCopyPrefix = "copy_"

var mirrorCopyIDPattern = regexp.MustCompile("^" + mirrorCopyPrefix + "[0-9a-f]{10}$")

// NewMirrorCopyID returns a random ID. Like a mirror's ID, it is a table name without the job's prefix.
func NewMirrorCopyID() string { return mirrorCopyPrefix + config.HashStrings(rand.Text()) }

// IsMirrorCopyID reports whether id has the form that NewMirrorCopyID returns.
func IsMirrorCopyID(id string) bool { return mirrorCopyIDPattern.MatchString(id) }

// ListMirrorCopies returns the IDs of the job's mirror copies.
func ListMirrorCopies(ctx context.Context, backend *pgstate.Backend) ([]string, error) {
	tables, err := backend.ListTables(ctx)
	var ids []string
	for _, table := range tables {
		id, hasPrefix := strings.CutPrefix(table, backend.Prefix+"_")
		if hasPrefix && IsMirrorCopyID(id) {
			ids = append(ids, id)
		}
	}
	return ids, err
}

type mirrorCopyFields struct {
	Mirror string
	Copy   string
	Key    []schema.Column
}

// RenderCopy returns the statements that create the copy copyID, with the mirror's indexes, in one transaction.
func (m *Mirror) RenderCopy(copyID string) []string {
	copied := *m
	copied.ID = copyID
	table := copied.qualifyTable()
	statements := []string{
		templates.Render("mirror_copy", mirrorCopyFields{Mirror: m.qualifyTable(), Copy: table, Key: m.key}),
		m.backend.BuildResetGrants(table),
	}
	return append(statements, copied.buildIndexesAndAnalyze(table)...)
}

// MirrorTables maps the ID of a mirror to the ID of the table that is read for it: a copy, or the mirror itself.
type MirrorTables map[string]string

// resolveName returns name unless it is the ID of a copied mirror.
func (t MirrorTables) resolveName(name string) string { return cmp.Or(t[name], name) }

// UseMirrorTables makes every statement of the rule that is rendered from now on read tables.
func (r *Rule) UseMirrorTables(tables MirrorTables) { r.mirrorTables.Store(&tables) }

// IgnoreMasterChanges makes ExpandKeys emit no key from now on. The caller must have scheduled a full resync.
func (r *Rule) IgnoreMasterChanges() { r.ignoresMasterChanges.Store(true) }

// qualifyName is the rule's QualifyFunc.
func (r *Rule) qualifyName(name string) string {
	if tables := r.mirrorTables.Load(); tables != nil {
		name = tables.resolveName(name)
	}
	return r.backend.QualifyName(name)
}
