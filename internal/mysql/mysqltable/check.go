package mysqltable

import (
	"context"
	"errors"
	"slices"
	"strings"

	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/mysql/mysqlstate"
	"onesource/internal/rule"
	"onesource/internal/state"
)

// Check returns the problems and warnings that concern the table's engine, indexes and privileges. It changes nothing.
func (r *Rule) Check(ctx context.Context) error {
	db := r.backend.DB
	problems := []error{r.checkEngine(ctx), r.checkBinlogFormat(ctx), r.checkIndexes(ctx), r.checkTemporaryTables(ctx)}
	owned := r.assignments[0].column.SQL
	grant := mysql.Grant{Privileges: "UPDATE", Object: r.table.SQL, Purpose: "correct " + r.table.Name}
	err := db.CheckGrant(ctx, grant,
		"UPDATE "+r.table.SQL+" SET "+owned+" = "+owned, "SELECT * FROM "+r.table.SQL+" FOR UPDATE")
	if err == nil {
		err = r.checkLockWaits(ctx)
	}
	return errors.Join(append(problems, err)...)
}

func (r *Rule) checkEngine(ctx context.Context) error {
	rows, err := queryCatalog(ctx, r.backend.DB, "select_engine", r.table)
	if err != nil || len(rows) == 0 || strings.EqualFold(rows[0][0], "InnoDB") {
		return err
	}
	problem := errs.NewProblem(r.table.DB, "Convert the table to InnoDB.",
		"table %s has the storage engine %s, so a correction could not commit together with its history",
		r.table.Name, rows[0][0])
	return problem.WithSQL("ALTER TABLE %s ENGINE = InnoDB;", r.table.SQL)
}

// checkBinlogFormat matters for a polled database. A binlog reader has a stricter check.
func (r *Rule) checkBinlogFormat(ctx context.Context) error {
	flavor, err := r.backend.DB.DetectFlavor(ctx)
	if err != nil || flavor == mysql.FlavorTiDB || r.backend.ReadBinlogOffset != nil {
		return err
	}
	const query = "SELECT @@log_bin AND @@binlog_format = 'STATEMENT'"
	logsStatements, err := r.backend.DB.Session().QueryString(ctx, query)
	if logsStatements != "1" {
		return err
	}
	problem := errs.NewProblem(r.table.DB, "Set it to ROW or MIXED. "+mysql.ManagedServerHint,
		"binlog_format is STATEMENT, under which InnoDB refuses the READ COMMITTED writes that take no gap locks")
	return problem.WithSQL("SET GLOBAL binlog_format = 'ROW';")
}

// checkIndexes warns of each match that no index of the business table serves.
func (r *Rule) checkIndexes(ctx context.Context) error {
	var warnings []error
	for _, m := range r.masters {
		if m.parent != nil {
			continue
		}
		plain := slices.DeleteFunc(slices.Clone(m.sides), func(side matchSide) bool { return side.isExpression })
		if len(plain) > 0 {
			warnings = append(warnings, r.backend.DB.CheckIndex(ctx, r.table, listSideInputs(plain)))
			continue
		}
		const hint = "Add a generated column with that value and an index on it, and match on that column."
		warning := errs.NewProblem(r.table.DB, hint,
			"table %s: %s is computed for the match, so each change of %s may scan the table",
			r.table.Name, m.sides[0].text, m.getName())
		warnings = append(warnings, warning.AsWarning())
	}
	return errors.Join(warnings...)
}

func (r *Rule) describeTemporaryTablesGrant() mysql.Grant {
	return mysql.Grant{
		Privileges: "CREATE TEMPORARY TABLES",
		Object:     mysql.QuoteIdentifier(r.backend.DB.GetDefaultSchema()) + ".*",
		Purpose:    "run preview and unmatched, and to count the changes of a job edit",
	}
}

func (r *Rule) checkTemporaryTables(ctx context.Context) error {
	const statement = "CREATE TEMPORARY TABLE onesource_probe (a int)"
	return r.backend.DB.CheckGrant(ctx, r.describeTemporaryTablesGrant(), statement)
}

// checkLockWaits warns of a table that is corrected one row at a time, which on MySQL needs a privilege.
func (r *Rule) checkLockWaits(ctx context.Context) error {
	db := r.backend.DB
	flavor, err := db.DetectFlavor(ctx)
	if err != nil {
		return err
	}
	cause, err := r.findLockWaitCause(ctx, r.ListOwnedColumns())
	if err != nil || cause == "" {
		return err
	}
	if flavor == mysql.FlavorTiDB {
		return r.newTiDBLockWaitProblem(cause)
	}
	warning := errs.NewProblem(r.table.DB, "Allow more time for the cutover and for large master changes.",
		"table %s has %s, so it is corrected in transactions of one row, to keep the application out of deadlocks",
		r.table.Name, cause).AsWarning()
	_, err = db.Session().QueryStrings(ctx, "SHOW ENGINE INNODB STATUS")
	if mysql.IsAccessDenied(err) {
		grant := mysql.Grant{Privileges: "PROCESS", Object: "*.*", Purpose: "see that a correction waits for a lock"}
		err = db.Session().NewGrantProblem(ctx, grant)
	}
	return errors.Join(warning, err)
}

// CheckColumns returns a Problem for each column that both pipelines and another job on the server set.
func (b *Backend) CheckColumns(ctx context.Context, pipelines []state.Pipeline) error {
	if !slices.ContainsFunc(pipelines, func(pipeline state.Pipeline) bool { return pipeline.Definition.Table != nil }) {
		return nil
	}
	tables, err := b.State.ListTables(ctx)
	if err != nil {
		return err
	}
	var problems []error
	for _, table := range tables {
		prefix, isJob := strings.CutSuffix(table, "_"+state.PipelinesTable)
		if !isJob || state.Schema+"."+table == b.State.QualifyName(state.PipelinesTable) {
			continue
		}
		store := &state.Store{Backend: mysqlstate.New(b.DB, prefix), DB: b.DB.Name, Prefix: prefix}
		others, err := store.ListPipelines(ctx)
		// A job that is being removed has no claim.
		if !errs.Is[*errs.Problem](err) {
			problems = append(problems, err, checkSharedColumns(pipelines, others, prefix))
		}
	}
	return errors.Join(problems...)
}

func checkSharedColumns(pipelines, others []state.Pipeline, otherJob string) error {
	var problems []error
	for _, own := range pipelines {
		for _, other := range others {
			if own.Definition.Table == nil || other.Definition.Table == nil || own.Names != other.Names {
				continue
			}
			for _, column := range rule.ListSetColumns(own.Definition.Table) {
				if slices.Contains(rule.ListSetColumns(other.Definition.Table), column) {
					db := own.Definition.Table.DB
					problems = append(problems, rule.NewClaimProblem(db, own.Names.Table, column, otherJob))
				}
			}
		}
	}
	return errors.Join(problems...)
}
