package mysql

import (
	"context"
	"database/sql"
	"slices"
	"strings"
	"time"

	"onesource/internal/errs"
)

// MeasureOwnLag returns how far this replica is behind its slowest source. A channel that is stopped has no lag, as
// waiting would not help it. It returns a Problem if the server is no replica, or the account may not ask.
func (db *DB) MeasureOwnLag(ctx context.Context) (time.Duration, error) {
	flavor, err := db.DetectFlavor(ctx)
	if err != nil {
		return 0, err
	}
	statement, privilege := "SHOW REPLICA STATUS", "REPLICATION CLIENT"
	if flavor == FlavorMariaDB {
		statement, privilege = "SHOW ALL SLAVES STATUS", "SLAVE MONITOR"
	}
	var lags []time.Duration
	err = db.Session().queryRows(ctx, statement, nil, func(rows *sql.Rows) error {
		lag, err := scanLag(rows)
		lags = append(lags, lag)
		return err
	})
	switch {
	case IsAccessDenied(err):
		grant := Grant{Privileges: privilege, Object: "*.*", Purpose: "read its lag"}
		return 0, db.Session().NewGrantProblem(ctx, grant)
	case err != nil:
		return 0, err
	case len(lags) == 0:
		return 0, errs.NewProblem(db.Name, "Correct its URL, or remove it from replicas.", "the server is no replica")
	}
	return slices.Max(lags), nil
}

// scanLag finds the column by name, as its position differs between versions.
func scanLag(rows *sql.Rows) (time.Duration, error) {
	names, err := rows.Columns()
	if err != nil {
		return 0, err
	}
	var seconds sql.NullInt64
	destinations := make([]any, len(names))
	for i, name := range names {
		destinations[i] = new(sql.RawBytes)
		if strings.HasPrefix(name, "Seconds_Behind_") {
			destinations[i] = &seconds
		}
	}
	err = rows.Scan(destinations...)
	return time.Duration(seconds.Int64) * time.Second, err
}
