package mysqltable

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"onesource/internal/mysql"
	"onesource/internal/schema"
	"onesource/internal/xslices"
)

const (
	primaryIndex = "PRIMARY"
	matchIndex   = "onesource_match"
	// maxIndexCharacters is what InnoDB's limit on an index key allows in utf8mb4, less a margin for other types.
	maxIndexCharacters = 700
	maxKeyBytes        = 3000
)

type createTableFields struct {
	IsTemporary bool
	Table       string
	// Definitions holds the columns and then the indexes.
	Definitions []string
	Options     string
}

func (m *Mirror) describeKeyColumn() schema.Column {
	column := newTypedColumn(fmt.Sprintf("varbinary(%d)", maxKeyBytes))
	if m.hasIntegerKey() {
		column = newTypedColumn("bigint")
	}
	column.SQL = keyColumn
	return column
}

// listTypedColumns returns those of the match and the links that are not the key's column.
func (m *Mirror) listTypedColumns() []typedColumn {
	isKey := func(typed typedColumn) bool { return typed.column.SQL == keyColumn }
	return slices.DeleteFunc(slices.Concat(m.match, slices.Concat(m.links...)), isKey)
}

// getMatchIndex names the index that serves the match.
func (m *Mirror) getMatchIndex() string {
	if slices.ContainsFunc(m.match, func(typed typedColumn) bool { return typed.column.SQL == keyColumn }) {
		return primaryIndex
	}
	return matchIndex
}

func (m *Mirror) defineKeyColumn() string {
	return keyColumn + " " + m.describeKeyColumn().DeclaredType + " NOT NULL PRIMARY KEY"
}

func defineColumn(typed typedColumn) string {
	column := typed.column
	if column.Collation == "" {
		return column.SQL + " " + column.DeclaredType + " NULL"
	}
	return column.SQL + " " + column.DeclaredType + " COLLATE " + mysql.QuoteIdentifier(column.Collation) + " NULL"
}

// defineIndex indexes a prefix of each string that is too long for its share of the index key.
func defineIndex(name string, columns []typedColumn) string {
	maxLength := min(maxVarcharLength, maxIndexCharacters/len(columns))
	parts := mysql.JoinSQL(columns, func(typed typedColumn) string {
		declaredType := typed.column.DeclaredType
		isLong := strings.HasPrefix(declaredType, "long")
		if isLong || (strings.HasPrefix(declaredType, "var") && maxLength < maxVarcharLength) {
			return fmt.Sprintf("%s(%d)", typed.column.SQL, maxLength)
		}
		return typed.column.SQL
	})
	return "INDEX " + name + " (" + parts + ")"
}

// listDefinitions has the columns in the order of formatRow.
func (m *Mirror) listDefinitions() []string {
	definitions := []string{m.defineKeyColumn(), changeTimeColumn + " bigint NOT NULL"}
	for i := range m.master.Query.Columns {
		definitions = append(definitions, formatValueColumn(i)+" longblob")
	}
	definitions = append(definitions, xslices.Map(m.listTypedColumns(), defineColumn)...)
	if m.getMatchIndex() == matchIndex {
		definitions = append(definitions, defineIndex(matchIndex, m.match))
	}
	for i, link := range m.links {
		definitions = append(definitions, defineIndex("onesource_link"+strconv.Itoa(i+1), link))
	}
	return definitions
}

// SyncSchema creates the mirror's table. Another definition has another ID, so the table is never altered.
func (m *Mirror) SyncSchema(ctx context.Context) error {
	return m.backend.createTable(ctx, m.id, m.listDefinitions(), tableOptions)
}

// FinishBackfill does nothing, as the table is created with its indexes.
func (m *Mirror) FinishBackfill(context.Context) error { return nil }

// createTable runs DDL only if the job lacks the table, as even DDL that changes nothing is written to the binlog.
func (b *Backend) createTable(ctx context.Context, name string, definitions []string, options string) error {
	exists, err := b.State.HasTable(ctx, name)
	if err != nil || exists {
		return err
	}
	fields := createTableFields{Table: b.State.QualifyName(name), Definitions: definitions, Options: options}
	return b.State.Exec(ctx, templates.Render("create_table", fields))
}
