package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/scaffold"
)

// The databases' names in the generated job file, which are also the names of their flags.
const (
	businessName = "business"
	masterName   = "master"
)

const maxJobNameBytes = 24

func (a *app) newInitCommand() *cobra.Command {
	const short = "Sample two tables, and write a commented job file"
	const example = "  onesource init --business postgres://app@erp.example/erp --table orders \\\n" +
		"    --master postgres://cdc@mdm.example/mdm --master-table customer"
	file := scaffold.JobFile{Business: &config.Database{}, Master: &config.Database{}}
	command := a.newCommand("init", short, example, func(ctx context.Context) error {
		return a.runInit(ctx, file)
	})
	addRequiredFlag := func(value *string, name, usage string) {
		command.Flags().StringVar(value, name, "", usage)
		_ = command.MarkFlagRequired(name) // it fails only for an undefined flag
	}
	addRequiredFlag(&file.Business.URL, businessName, "the `URL` of the business database")
	addRequiredFlag(&file.BusinessTable, "table", "the table that holds copies of master data")
	addRequiredFlag(&file.Master.URL, masterName, "the `URL` of the master database")
	addRequiredFlag(&file.MasterTable, "master-table", "the table that owns the values")
	return command
}

// runInit completes file, whose databases and tables come from the flags, and writes it.
func (a *app) runInit(ctx context.Context, file scaffold.JobFile) error {
	if _, err := os.Stat(a.configPath); err == nil {
		return errs.MarkRefused(fmt.Errorf("%s exists already; name another file with -c", a.configPath))
	}
	job := &config.Job{Databases: map[string]*config.Database{businessName: file.Business, masterName: file.Master}}
	business, businessErr := a.describeTable(ctx, job, businessName, file.BusinessTable)
	master, masterErr := a.describeTable(ctx, job, masterName, file.MasterTable)
	if err := errors.Join(businessErr, masterErr); err != nil {
		return errs.MarkRefused(err)
	}
	rule, err := scaffold.InferRule(ctx, business, master)
	if postgres.GetSQLState(err) == postgres.InsufficientPrivilege {
		const hint = "init samples every column. Give it roles that have SELECT on the whole of each table."
		return errs.NewProblem("", hint, "a role may not read every column of %s or %s",
			file.BusinessTable, file.MasterTable)
	}
	if err != nil {
		return err
	}
	file.Name = config.SanitizeIdentifier(business.Schema.Name, maxJobNameBytes)
	file.Rule = rule
	file.BusinessColumns = business.Schema.Columns
	file.MasterColumns = master.Schema.Columns
	return a.writeJobFile(file)
}

func (a *app) describeTable(ctx context.Context, job *config.Job, dbName, tableName string) (scaffold.Table, error) {
	db := job.Databases[dbName]
	if err := db.Resolve(dbName, "."); err != nil {
		return scaffold.Table{}, fmt.Errorf("--%s: %w", dbName, err)
	}
	if db.Engine == config.Search {
		return scaffold.Table{}, fmt.Errorf("--%s cannot be %s; give a URL of a SQL database", dbName, db.Engine)
	}
	reader, err := a.runtime.OpenReader(job, dbName)
	if err != nil {
		return scaffold.Table{}, err
	}
	table, err := reader.DescribeTable(ctx, tableName)
	return scaffold.Table{Reader: reader, Schema: table}, err
}

func (a *app) writeJobFile(file scaffold.JobFile) error {
	text, err := file.Render()
	if err != nil {
		return err
	}
	if err := os.WriteFile(a.configPath, text, 0o600); err != nil {
		return errs.MarkRefused(fmt.Errorf("%w; name another file with -c", err))
	}
	a.out.writeField("file", a.configPath)
	a.out.writeField("complete", len(file.Rule.Set) > 0)
	for _, pair := range file.Rule.Match {
		a.out.printLine("%s matches %s in %s of the sampled rows.",
			pair.FormatBusinessSide(), pair.FormatMasterSide(), scaffold.FormatPercent(pair.MatchRatio))
	}
	if len(file.Rule.Set) == 0 {
		a.out.printLine("No column of %s looks like a copy of one in %s.", file.BusinessTable, file.MasterTable)
		a.out.printLine("Wrote %s as a skeleton. Fill in its TODO lines, then run onesource check.", a.configPath)
	} else {
		a.out.printLine("Wrote %s. Review it, then run onesource check.", a.configPath)
	}
	for _, db := range []*config.Database{file.Business, file.Master} {
		variable := scaffold.GetURLVariable(db)
		if variable != "" {
			a.out.printLine("The file holds no password: export %s with the URL that you gave.", variable)
		}
	}
	return nil
}
