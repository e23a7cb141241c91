package mysqltable

import (
	"context"
	"slices"
	"strings"

	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/schema"
)

// tableDetails is what a correction must know of a table beyond schema.Table.
type tableDetails struct {
	// generations has the expression of each generated column, by name.
	generations map[string]string
	// autoUpdated holds the columns with ON UPDATE CURRENT_TIMESTAMP.
	autoUpdated []schema.Column
	// keyIndex is the quoted name of the unique index on the table's key.
	keyIndex string
}

// tableIndex is an index of the business table. The name of an expression is empty.
type tableIndex struct {
	name     string
	isUnique bool
	columns  []string
}

func readTableDetails(ctx context.Context, db *mysql.DB, table *schema.Table) (tableDetails, error) {
	details := tableDetails{generations: map[string]string{}}
	rows, err := queryCatalog(ctx, db, "list_column_details", table)
	if err != nil {
		return details, err
	}
	for _, row := range rows {
		name, extra := row[0], strings.ToLower(row[1])
		details.generations[name] = row[2]
		if strings.Contains(extra, "on update") {
			column := schema.Column{Name: name, SQL: mysql.QuoteIdentifier(name)}
			details.autoUpdated = append(details.autoUpdated, column)
		}
	}
	indexes, err := readIndexes(ctx, db, table)
	if err != nil {
		return details, err
	}
	keyNames := schema.ListColumnNames(table.Key)
	for _, index := range indexes {
		if index.isUnique && slices.Equal(index.columns, keyNames) {
			details.keyIndex = mysql.QuoteIdentifier(index.name)
			return details, nil
		}
	}
	return details, errs.NewProblem(table.DB, "Add a primary key, or a unique index on NOT NULL columns.",
		"table %s has no unique index on %s, so its rows cannot be corrected", table.Name, strings.Join(keyNames, ", "))
}

func queryCatalog(ctx context.Context, db *mysql.DB, template string, table *schema.Table) ([][]string, error) {
	return db.Session().QueryStrings(ctx, templates.Render(template, struct{}{}), table.Schema, table.Name, table.Name)
}

func readIndexes(ctx context.Context, db *mysql.DB, table *schema.Table) ([]tableIndex, error) {
	rows, err := queryCatalog(ctx, db, "list_indexes", table)
	var indexes []tableIndex
	for i, row := range rows {
		if i == 0 || row[0] != rows[i-1][0] {
			indexes = append(indexes, tableIndex{name: row[0], isUnique: row[1] == "0"})
		}
		last := &indexes[len(indexes)-1]
		last.columns = append(last.columns, row[2])
	}
	return indexes, err
}

// findLockWaitCause returns why an UPDATE of columns can need a lock besides that of its row, or "" if it cannot or the
// server need not wait for one.
func (r *Rule) findLockWaitCause(ctx context.Context, columns []schema.Column) (string, error) {
	db := r.backend.DB
	flavor, err := db.DetectFlavor(ctx)
	if err != nil || flavor == mysql.FlavorMariaDB {
		return "", err
	}
	indexes, err := readIndexes(ctx, db, r.table)
	if err != nil {
		return "", err
	}
	names := schema.ListColumnNames(columns)
	mayChange := func(name string) bool {
		return name == "" || r.details.generations[name] != "" || slices.Contains(names, name)
	}
	if flavor == mysql.FlavorTiDB {
		return r.findTiDBLockWaitCause(ctx, indexes, mayChange)
	}
	// A foreign key has an index on each side.
	for _, index := range indexes {
		if slices.ContainsFunc(index.columns, mayChange) {
			return "index " + index.name, nil
		}
	}
	usesOtherTables, err := r.hasTriggerOnOtherTables(ctx, columns[0])
	if !usesOtherTables {
		return "", err
	}
	return "a trigger that uses another table", err
}

// hasTriggerOnOtherTables counts the tables that an UPDATE of no rows opens, which include those of its triggers.
// The catalog shows triggers only to an account that may also create them.
func (r *Rule) hasTriggerOnOtherTables(ctx context.Context, column schema.Column) (bool, error) {
	var openCounts []int64
	err := r.backend.DB.RunInTransaction(ctx, func(tx mysql.Session) error {
		for _, statement := range []string{
			"SELECT 1 FROM " + r.table.SQL + " WHERE false",
			"SELECT 1 FROM " + r.table.SQL + " WHERE false",
			"UPDATE " + r.table.SQL + " SET " + column.SQL + " = " + column.SQL + " WHERE false",
		} {
			if err := tx.Exec(ctx, statement); err != nil {
				return err
			}
			rows, err := tx.QueryStrings(ctx, templates.Render("count_opened_tables", struct{}{}))
			if err != nil {
				return err
			}
			openCounts = append(openCounts, parseInteger([]byte(rows[0][1]))+parseInteger([]byte(rows[1][1])))
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	return openCounts[2]-openCounts[1] > openCounts[1]-openCounts[0], nil
}
