package mysql

import (
	"context"
	"strings"

	"onesource/internal/source"
	"onesource/internal/xslices"
)

var _ source.LockInspector = (*DB)(nil)

var describeLockWaitsSQL = templates.Render("describe_lock_waits", struct{}{})

// DescribeBlockers describes the sessions of this user that wait for a metadata, table or global lock.
func (db *DB) DescribeBlockers(ctx context.Context) (string, error) {
	rows, err := db.Session().QueryStrings(ctx, describeLockWaitsSQL)
	if err != nil || len(rows) == 0 {
		return "", err
	}
	waits := xslices.Map(rows, func(row []string) string { return row[0] })
	return "another session (see SHOW PROCESSLIST); onesource's " + strings.Join(waits, "; "), nil
}
