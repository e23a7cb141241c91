package backfill

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"onesource/internal/errs"
	"onesource/internal/plan"
)

// AcceptedEdits says which edits of live tables a backfill may apply.
type AcceptedEdits struct {
	// AcceptChanges allows every edit, also one that changes values in a live table.
	AcceptChanges bool
	// HarmlessEdits holds the Edit.Hash of each edit that Prepare found to change no live value.
	HarmlessEdits []string
}

// reviewEdits returns the edits of scope, with their live changes counted. It returns a Problem for each that needs
// AcceptChanges and lacks it. It changes nothing.
func (a AcceptedEdits) reviewEdits(ctx context.Context, scope *plan.Scope) ([]plan.Edit, error) {
	edits, err := scope.ListEdits(ctx)
	if err != nil {
		return nil, err
	}
	scope.LogAbsent(edits)
	if err := scope.CheckAbsentConflicts(ctx, edits); err != nil {
		return edits, err
	}
	err = scope.CountLiveChanges(ctx, edits)
	if !a.AcceptChanges {
		return edits, errors.Join(err, refuseLiveChanges(edits))
	}
	// The counts are then only for the output.
	if err != nil && !errs.Is[*errs.AuthError](err) && ctx.Err() == nil {
		slog.Warn("could not count the changes of an accepted edit", "db", scope.Name, "error", err)
		return edits, nil
	}
	return edits, err
}

func refuseLiveChanges(edits []plan.Edit) error {
	const hint = "Review them with onesource preview. To apply the edit, run the command again with --accept-changes."
	var problems []error
	for _, edit := range edits {
		if edit.LiveChanges == nil || edit.LiveChanges.RowCount == 0 {
			continue
		}
		var counts []string
		for _, count := range edit.LiveChanges.Columns {
			counts = append(counts, fmt.Sprintf("%s in %s", humanize.Comma(count.Values), count.Column))
		}
		problems = append(problems, errs.NewProblem("", hint,
			"the edit of %s would change values in %s rows of the live table: %s",
			edit.Table, humanize.Comma(edit.LiveChanges.RowCount), strings.Join(counts, ", ")))
	}
	return errors.Join(problems...)
}

// checkReviewed refuses an edit of a live table that Prepare has not seen. The leader calls it before it applies the
// job file, as another command may have cut the table over, or applied another definition, since Prepare.
func (a AcceptedEdits) checkReviewed(ctx context.Context, scope *plan.Scope) error {
	if a.AcceptChanges {
		return nil
	}
	edits, err := scope.ListEdits(ctx)
	if err != nil {
		return err
	}
	for _, edit := range edits {
		if edit.IsLive() && !slices.Contains(a.HarmlessEdits, edit.Hash()) {
			const format = "another command changed pipeline %s after the job file's edit of it was checked"
			return errs.NewProblem(scope.Name, "Run the command again.", format, edit.Table)
		}
	}
	return nil
}
