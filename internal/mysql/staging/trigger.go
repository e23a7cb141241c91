package staging

import (
	"context"
	"fmt"

	"onesource/internal/errs"
	"onesource/internal/mysql"
)

// classifyTriggerError returns a RowError if a trigger's SIGNAL chose the error number of a failed write, and
// otherwise writeErr. The protocol does not say where an error arose, so it searches the triggers' source.
func (t *Table) classifyTriggerError(ctx context.Context, writeErr error) error {
	number := mysql.GetErrorNumber(writeErr)
	if number == 0 || errs.Is[*errs.RowError](writeErr) {
		return writeErr
	}
	pattern := fmt.Sprintf("[^0-9]%d[^0-9]|[^0-9]%[1]d$", number)
	query := templates.Render("find_staging_signal", struct{}{})
	// If this query fails, the write is retried, and so is the query.
	found, _ := t.db.Session().QueryString(ctx, query, t.table.Schema, t.table.Name, t.table.Schema, pattern)
	if found == "" {
		return writeErr
	}
	return mysql.NewRowError(writeErr)
}
