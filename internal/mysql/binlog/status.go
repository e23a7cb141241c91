package binlog

import (
	"context"
	"slices"
	"strings"

	"onesource/internal/errs"
	"onesource/internal/mysql"
)

// serverVariables holds global variables by name. One that the server lacks reads as "".
type serverVariables map[string]string

func readVariables(ctx context.Context, db *mysql.DB) (serverVariables, error) {
	rows, err := db.Session().QueryStrings(ctx, showVariablesSQL)
	if err != nil {
		return nil, err
	}
	variables := serverVariables{}
	for _, row := range rows {
		variables[row[0]] = row[1]
	}
	return variables, nil
}

// binlogStatus is the result of SHOW BINARY LOG STATUS.
type binlogStatus struct {
	// end has only a file and an offset.
	end position
	// doDB and ignoreDB are the comma-separated values of binlog_do_db and binlog_ignore_db.
	doDB     string
	ignoreDB string
	// executedGTIDs is empty on MariaDB.
	executedGTIDs string
}

// excludesSchema reports whether the server's filters keep a database's changes out of the binlog.
func (s binlogStatus) excludesSchema(name string) bool {
	if slices.Contains(strings.Split(s.ignoreDB, ","), name) {
		return true
	}
	return s.doDB != "" && !slices.Contains(strings.Split(s.doDB, ","), name)
}

func newDisabledBinlogProblem(dbName string) error {
	const hint = "Start the server with --log-bin and a --server-id. On RDS, enable automated backups; " +
		"on Aurora, set binlog_format in the cluster's parameter group."
	return errs.NewProblem(dbName, hint, "the binlog is disabled: log_bin must be ON")
}

// readStatus returns a Problem if the binlog is disabled.
func readStatus(ctx context.Context, db *mysql.DB) (binlogStatus, error) {
	rows, err := db.Session().QueryStrings(ctx, "SHOW MASTER STATUS")
	if mysql.GetErrorNumber(err) == mysql.SyntaxErrorNumber {
		rows, err = db.Session().QueryStrings(ctx, "SHOW BINARY LOG STATUS")
	}
	if err != nil {
		return binlogStatus{}, err
	}
	if len(rows) == 0 {
		return binlogStatus{}, newDisabledBinlogProblem(db.Name)
	}
	row := rows[0]
	status := binlogStatus{end: parsePosition(row[0], row[1]), doDB: row[2], ignoreDB: row[3]}
	if len(row) > 4 {
		status.executedGTIDs = strings.ReplaceAll(row[4], "\n", "")
	}
	return status, nil
}
