package binlog

import (
	"context"
	"errors"
	"slices"
	"strings"

	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/schema"
)

// Check returns every problem with the server's variables, the accounts' privileges and the tables. It changes nothing.
func (s *Source) Check(ctx context.Context, tables []*schema.Table) error {
	flavor, err := s.db.DetectFlavor(ctx)
	if err != nil {
		return err
	}
	if flavor == mysql.FlavorTiDB {
		return errs.NewProblem(s.db.Name, "Give the database poll, as in poll: 1m.", "TiDB has no binlog")
	}
	if err := s.db.CheckConnections(ctx, mysql.SourceConnections); err != nil {
		return err
	}
	variables, err := readVariables(ctx, s.db)
	if err != nil {
		return err
	}
	problems := []error{checkVariables(s.db.Name, variables)}
	status, err := readStatus(ctx, s.db)
	if mysql.IsAccessDenied(err) && variables["log_bin"] == "OFF" {
		problems = append(problems, newDisabledBinlogProblem(s.db.Name))
	}
	if mysql.IsAccessDenied(err) {
		grant := mysql.Grant{Privileges: "REPLICATION CLIENT", Object: "*.*", Purpose: "read the binlog position"}
		problems = append(problems, s.db.Session().NewGrantProblem(ctx, grant))
	} else {
		problems = append(problems, checkReplica(ctx, s.db, variables), err)
	}
	problems = append(problems, s.checkCommitsAreVisible(ctx, variables))
	for _, table := range tables {
		problems = append(problems, s.checkTable(ctx, table, status))
	}
	problems = append(problems, s.checkReplicationPrivilege(ctx))
	return suggestPoll(errors.Join(problems...))
}

// suggestPoll extends the hint of the last Problem in err that is no warning, as polling needs nothing of the binlog.
func suggestPoll(err error) error {
	for _, finding := range slices.Backward(errs.Flatten(errs.DropWarnings(err))) {
		if problem, ok := errors.AsType[*errs.Problem](finding); ok {
			problem.Hint += " Alternatively, give the database poll, as in poll: 1m, which needs only SELECT."
			break
		}
	}
	return err
}

func checkVariables(dbName string, variables serverVariables) error {
	problems := []error{checkBinlogEngine(dbName, variables)}
	format := variables["binlog_format"]
	if format != "ROW" && format != "" {
		const hint = "Set it, in the server's configuration too, and reconnect the application. " +
			mysql.ManagedServerHint
		problem := errs.NewProblem(dbName, hint, "binlog_format is %s, and must be ROW", format)
		problems = append(problems, problem.WithSQL("SET GLOBAL binlog_format = 'ROW';"))
	}
	if variables["read_only"] == "ON" && !variables.logsReplicatedChanges() {
		problems = append(problems, newUnloggedWriterProblem(dbName, "read-only"))
	}
	if variables["sync_binlog"] != "1" {
		problem := errs.NewProblem(dbName, "Set it, in the server's configuration too. "+mysql.ManagedServerHint,
			"sync_binlog is %s, so a crash can lose binlog events, and each restart of the server causes a full resync",
			variables["sync_binlog"])
		problems = append(problems, problem.WithSQL("SET GLOBAL sync_binlog = 1;").AsWarning())
	}
	return errors.Join(problems...)
}

// checkBinlogEngine rejects the binlog that MariaDB 12.3 can keep in InnoDB, whose events have no file offsets.
func checkBinlogEngine(dbName string, variables serverVariables) error {
	engine := variables["binlog_storage_engine"]
	if engine == "" {
		return nil
	}
	const hint = "Restart the server without --binlog-storage-engine, or read a replica that has none."
	return errs.NewProblem(dbName, hint,
		"binlog_storage_engine is %s, and onesource reads only a file-based binlog", engine)
}

// checkTable returns a table's first problem. The status is zero if it could not be read.
func (s *Source) checkTable(ctx context.Context, table *schema.Table, status binlogStatus) error {
	if status.excludesSchema(table.Schema) {
		const hint = "Change binlog_do_db or binlog_ignore_db in the server's configuration, and restart it."
		return errs.NewProblem(s.db.Name, hint,
			"the binlog excludes database %s: binlog_do_db is %q and binlog_ignore_db is %q",
			table.Schema, status.doDB, status.ignoreDB)
	}
	_, err := s.db.Session().QueryStrings(ctx, "SELECT * FROM "+table.SQL+" LIMIT 0")
	if mysql.IsAccessDenied(err) {
		grant := mysql.Grant{Privileges: "SELECT", Object: table.SQL, Purpose: "read every column of " + table.Name}
		return s.db.Session().NewGrantProblem(ctx, grant)
	}
	if err != nil {
		return err
	}
	_, layout, err := s.db.ReadColumns(ctx, table.Schema, table.Name)
	if err != nil {
		return err
	}
	if layout.UnsizedColumn != "" {
		problem := errs.NewProblem(s.db.Name, "Rebuild the table with mysql56_temporal_format = ON.",
			"column %s of %s has MariaDB 5.3's temporal format, so each change causes a full resync",
			layout.UnsizedColumn, table.Name)
		return problem.WithSQL("ALTER TABLE %s FORCE;", table.SQL).AsWarning()
	}
	for _, column := range table.Key {
		if newKeyDecoder(s.db, column) == nil {
			return errs.NewProblem(s.db.Name, "Give the table a key of a built-in type.",
				"key column %s of %s has type %s, which cannot be decoded, so each change causes a full resync",
				column.Name, table.Name, column.DeclaredType).AsWarning()
		}
	}
	return nil
}

func (s *Source) checkReplicationPrivilege(ctx context.Context) error {
	session, closeSession := s.db.OpenReplicationSession()
	defer closeSession()
	rows, err := session.QueryStrings(ctx, "SHOW GRANTS")
	if err != nil {
		return err
	}
	for _, row := range rows {
		if grantsReplication(row[0]) {
			return nil
		}
	}
	grant := mysql.Grant{Privileges: "REPLICATION SLAVE", Object: "*.*", Purpose: "read the binlog"}
	return session.NewGrantProblem(ctx, grant)
}

// grantsReplication reports whether a row of SHOW GRANTS lets its account read the binlog.
func grantsReplication(statement string) bool {
	privileges, _, isGlobal := strings.Cut(statement, " ON *.* ")
	if !isGlobal {
		return false
	}
	return strings.Contains(privileges, "ALL PRIVILEGES") ||
		strings.Contains(privileges, "REPLICATION SLAVE") ||
		strings.Contains(privileges, "REPLICATION REPLICA")
}
