package config

import (
	"slices"
	"strings"
	"time"
)

const (
	minPollInterval = 100 * time.Millisecond
	maxPollInterval = 7 * 24 * time.Hour
)

// validatePolling must follow the validation of the pipelines, which fills in their defaults.
func (v *validator) validatePolling() {
	for _, name := range v.listDatabaseNames() {
		if database := v.job.Databases[name]; database.Poll != "" {
			v.validatePolledDatabase(database)
		}
	}
	for i := range v.job.Tables {
		table := &v.job.Tables[i]
		location := "table " + table.Ref().String()
		if v.checkReadMethod(location, table.DB) && table.Cutover != CutoverInPlace {
			const format = "%s: cutover %s needs the WAL to keep two tables equal, and database %s has poll; " +
				"write cutover: in_place, or remove poll"
			v.addError(format, location, table.Cutover, table.DB)
		}
		v.validateSourceTables(location, table.ListMasterTables())
	}
	for i := range v.job.Documents {
		document := &v.job.Documents[i]
		v.validateSourceTables("document "+document.Ref().String(), document.ListNodeTables())
	}
}

func (v *validator) validatePolledDatabase(database *Database) {
	interval := database.GetPollInterval()
	switch {
	case database.Engine == Search:
		v.addError("database %s: poll does not apply to %s; remove it", database.Name, Search)
	case interval < minPollInterval || interval > maxPollInterval:
		const format = "database %s: poll is %q; write a duration from 100ms to 168h, such as 30s or 1m"
		v.addError(format, database.Name, database.Poll)
	}
}

// checkReadMethod refuses a TiDB source without poll. It reports whether the database db is polled.
func (v *validator) checkReadMethod(location, db string) (isPolled bool) {
	database := v.job.Databases[db]
	if database == nil || database.ParsedURL == nil {
		return false
	}
	if database.Poll == "" && database.ParsedURL.Scheme == "tidb" {
		const format = "%s: database %s is TiDB, which has no binlog; give that database poll, as in poll: 1m"
		v.addError(format, location, db)
	}
	return database.Poll != ""
}

func (v *validator) validateSourceTables(pipelineLocation string, tables []SourceTable) {
	for _, table := range tables {
		location := pipelineLocation + ": " + table.String()
		isPolled := v.checkReadMethod(location, table.DB)
		isBlank := func(name string) bool { return strings.TrimSpace(name) == "" }
		switch {
		case table.IsZero():
		case !isPolled:
			const format = "%s: key and updated_at need poll; give database %s poll, as in poll: 1m, or remove them"
			v.addError(format, location, table.DB)
		case slices.ContainsFunc(table.Key, isBlank):
			v.addError("%s: key has an empty name; list columns, as in key: [id]", location)
		case !table.equals(FindSourceTable(tables, table.TableRef).Polling):
			v.addError("%s is read twice, with different values of key or updated_at; make them equal", location)
		}
	}
}
