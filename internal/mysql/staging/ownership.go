package staging

import (
	"context"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/mysql"
)

// Owner identifies the pipeline that writes a staging table. The table's comment stores it, so that onesource never
// drops or writes another table. No field may need escaping in a string literal.
type Owner struct {
	Job      string
	Instance string
	Pipeline string
}

// formatReleasedComment returns the table's comment after a teardown. Existing tables have this exact text.
func (o Owner) formatReleasedComment() string {
	return "Staging copy by onesource " + o.Job + " " + o.Pipeline
}

// formatOwnedComment returns the table's comment while the job exists.
func (o Owner) formatOwnedComment() string {
	return o.formatReleasedComment() + " " + o.Instance
}

// ownership is what a table's comment says about it.
type ownership int

const (
	tableMissing ownership = iota
	tableOwned
	// tableReleased is left by a teardown of a job with the same name, and may be replaced.
	tableReleased
	tableForeign
)

func (o Owner) classifyComment(comment string) ownership {
	switch comment {
	case o.formatOwnedComment():
		return tableOwned
	case o.formatReleasedComment():
		return tableReleased
	default:
		return tableForeign
	}
}

// readOwnership returns tableForeign together with a Problem.
func (t *Table) readOwnership(ctx context.Context) (ownership, error) {
	const query = "SELECT table_comment FROM information_schema.tables WHERE table_schema = ? AND table_name = ?"
	rows, err := t.db.Session().QueryStrings(ctx, query, t.table.Schema, t.table.Name)
	if err != nil || len(rows) == 0 {
		return tableMissing, err
	}
	comment := rows[0][0]
	status := t.owner.classifyComment(comment)
	if status == tableForeign {
		return status, errs.NewProblem(t.db.Name, "Drop or rename it, or choose another staging table.",
			"table %s exists already, and its comment %q does not name this job as its owner", t.table.Name, comment)
	}
	return status, nil
}

// ReleaseTable keeps the table and its rows, and lets a later job of the same name replace it. It does nothing unless
// owner owns the table.
func ReleaseTable(ctx context.Context, db *mysql.DB, spec *config.Staging, owner Owner) error {
	t := newNamedTable(db, spec, owner)
	status, err := t.readOwnership(ctx)
	if errs.Is[*errs.Problem](err) {
		return nil
	}
	if status != tableOwned {
		return err
	}
	return db.Session().Exec(ctx, t.buildReleaseStatement())
}

func (t *Table) buildReleaseStatement() string {
	fields := tableFields{Table: t.table.SQL, Comment: t.owner.formatReleasedComment()}
	return templates.Render("release_staging_table", fields)
}
