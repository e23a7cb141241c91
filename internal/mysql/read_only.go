package mysql

import (
	"context"

	"onesource/internal/errs"
)

// CheckNotReadOnly returns a Problem if the server is set to be read-only. That is a warning if the account can write
// nevertheless, and has already created the table epochTable there.
func (db *DB) CheckNotReadOnly(ctx context.Context, epochTable string) error {
	variable, err := db.Session().QueryString(ctx, templates.Render("find_read_only_variable", struct{}{}))
	if err != nil || variable == "" {
		return err
	}
	problem := errs.NewProblem(db.Name, "Point the URL at the primary.",
		"the server is read-only (%s is ON), so it cannot store the job's state", variable)
	if db.Session().Exec(ctx, "DELETE FROM "+epochTable+" WHERE false") == nil {
		problem.Message = "the server is read-only (" + variable +
			" is ON), and the job's state is written past that setting"
		return problem.AsWarning()
	}
	return problem
}
