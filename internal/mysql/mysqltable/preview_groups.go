package mysqltable

import (
	"context"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"onesource/internal/mysql"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/target"
)

type groupFields struct {
	Table              string
	ColumnIndex, Limit int
}

// ListChangeGroups counts the groups in a temporary table, as there can be as many as rows.
func (s *previewSession) ListChangeGroups(ctx context.Context, limit int) ([]rule.ChangeGroup, error) {
	table, err := s.createTable(ctx, []string{templates.RenderFragment("group_columns", struct{}{})})
	if err != nil {
		return nil, err
	}
	err = s.visitChangedChunks(ctx, func(rows []*expectedRow) error { return s.addToGroups(ctx, table, rows) })
	if err != nil {
		return nil, err
	}
	var groups []rule.ChangeGroup
	for i, column := range s.query.columns {
		query := templates.Render("select_groups", groupFields{Table: table, ColumnIndex: i, Limit: limit})
		err := s.conn.VisitRows(ctx, query, func(row schema.Row) error {
			groups = append(groups, rule.ChangeGroup{
				Column:     column.Name,
				Old:        target.ToNullableString(row[0]),
				New:        target.ToNullableString(row[1]),
				SampleKey:  schema.Key(row[2]),
				RowCount:   parseInteger(row[3]),
				GroupCount: parseInteger(row[4]),
			})
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return groups, nil
}

func (s *previewSession) addToGroups(ctx context.Context, table string, rows []*expectedRow) error {
	var tuples []string
	for _, row := range rows {
		for _, change := range row.changes {
			values := mysql.QuoteBytes(row.image[change.columnIndex]) + ", " + mysql.QuoteBytes(change.newValue)
			hash := xxh3.HashString128(values).Bytes()
			tuples = append(tuples, formatTuple(strconv.Itoa(change.columnIndex), mysql.QuoteBytes(hash[:]), values,
				mysql.QuoteBytes([]byte(row.key)), "1"))
		}
	}
	for page := range splitBySize(tuples, len(tuples), func(tuple string) int { return len(tuple) }) {
		const upsert = " ON DUPLICATE KEY UPDATE row_count = row_count + 1"
		if err := s.conn.Exec(ctx, "INSERT INTO "+table+" VALUES "+strings.Join(page, ",\n")+upsert); err != nil {
			return err
		}
	}
	return nil
}
