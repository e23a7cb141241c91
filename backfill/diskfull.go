package backfill

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"onesource/internal/errs"
	"onesource/internal/plan"
)

// makeDiskFullPermanent prevents retries, each of which would take the space that the application needs.
func makeDiskFullPermanent(err error) error {
	if !errs.IsDiskFull(err) {
		return err
	}
	return &errs.Problem{Message: err.Error(), Hint: "Add disk space, and run onesource backfill again.", Err: err}
}

// dropPartialShadowTable frees disk space by DROP TABLE, which unlike TRUNCATE needs no new file.
// The next backfill creates the table again. It always returns an error that reports diskFullErr.
func dropPartialShadowTable(ctx context.Context, scope *plan.Scope, t *plan.Target, diskFullErr error) error {
	if err := scope.NewShadowTable(t.Pipeline.State).Drop(ctx); err != nil {
		dropErr := fmt.Errorf("the disk is full, and %s could not be dropped; drop it manually: %w", t.Name, err)
		return errors.Join(diskFullErr, dropErr)
	}
	const hint = "Add disk space for the size that onesource check reports, or use cutover: in_place. " +
		"Then run onesource backfill."
	const format = "the disk filled up, so the partial shadow table %s was dropped to free space: %s"
	return errs.NewProblem(scope.Name, hint, format, t.Name, formatWithoutHint(diskFullErr))
}

// formatWithoutHint returns the first line of the message of err.
func formatWithoutHint(err error) string {
	message, _, _ := strings.Cut(err.Error(), "\n")
	return message
}
