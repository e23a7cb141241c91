package config

import (
	"slices"
	"strings"
)

func (v *validator) validateTable(table *Table) {
	location := "table " + table.DB + "." + table.Table
	v.validateDatabaseRef(location, table.DB, Postgres, MySQL)
	v.requireValue(location, "table", table.Table)
	database := v.job.Databases[table.DB]
	isMySQL := database != nil && database.Engine == MySQL
	defaultMode := CutoverSwap
	if isMySQL {
		defaultMode = CutoverInPlace
	}
	table.Cutover = normalizeEnum(table.Cutover, defaultMode)
	if !slices.Contains([]CutoverMode{CutoverSwap, CutoverRedirect, CutoverInPlace}, table.Cutover) {
		v.addError("%s: cutover is %q; write swap, redirect or in_place", location, table.Cutover)
	}
	table.OnWrite = normalizeEnum(table.OnWrite, "")
	if table.OnWrite != "" && table.OnWrite != OnWriteCorrect {
		v.addError("%s: on_write is %q; write correct, or remove it", location, table.OnWrite)
	}
	if isMySQL {
		v.checkMySQLTable(location, table)
	}
	if table.Staging != nil {
		v.validateDatabaseRef(location+": staging", table.Staging.DB, MySQL)
		v.requireValue(location+": staging", "table", table.Staging.Table)
	}
	if len(table.Masters) == 0 {
		v.addError("%s has no masters; add one", location)
	}
	v.validateMasters(location, table.Masters, table.DB)
}

// checkMySQLTable refuses the settings that need transactional DDL.
func (v *validator) checkMySQLTable(location string, table *Table) {
	if table.Cutover == CutoverSwap || table.Cutover == CutoverRedirect {
		v.addError("%s: cutover %s needs PostgreSQL, because %s cannot move a table's triggers and foreign keys "+
			"to another in one transaction; remove it, as in_place is the default there",
			location, table.Cutover, MySQL)
	}
	if table.OnWrite == OnWriteCorrect {
		v.addError("%s: on_write needs PostgreSQL, because on %s a trigger cannot reliably keep its errors "+
			"and locks from the application's write; remove it", location, MySQL)
	}
}

func (v *validator) checkDuplicateTables() {
	isListed := map[TableRef]bool{}
	tablesByStaging := map[TableRef]string{}
	for _, table := range v.job.Tables {
		if isListed[table.Ref()] {
			v.addError("table %s is listed twice; put all its masters in one item", table.Ref())
		}
		isListed[table.Ref()] = true
		if table.Staging == nil {
			continue
		}
		staging := TableRef{DB: table.Staging.DB, Table: strings.ToLower(table.Staging.Table)}
		if other, isShared := tablesByStaging[staging]; isShared {
			const format = "%s and %s share the staging table %s; give each its own"
			v.addError(format, other, table.Table, table.Staging.Table)
		}
		tablesByStaging[staging] = table.Table
	}
}
