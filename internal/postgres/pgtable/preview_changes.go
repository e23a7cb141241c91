package pgtable

import (
	"context"

	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/target"
)

// VisitChanges visits every value that would change and every row that would be rejected, in key order.
func (s *PreviewSession) VisitChanges(ctx context.Context, visit func(rule.ValueChange) error) error {
	values := s.fields.Values
	query := templates.Render("preview_list_changes", s.fields)
	return s.conn.QueryRows(ctx, query, s.args, func(row schema.Row) error {
		key := schema.Key(row[0])
		if row[1] != nil {
			return visit(rule.ValueChange{Key: key, Rejection: string(row[1])})
		}
		for i, value := range values {
			oldValue, newValue := row[2+2*i], row[3+2*i]
			if target.EqualValues(oldValue, newValue) {
				continue
			}
			err := visit(rule.ValueChange{
				Key:    key,
				Column: value.Column.Name,
				Old:    target.ToNullableString(oldValue),
				New:    target.ToNullableString(newValue),
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// ListChangeGroups returns, for each column in turn, up to limit groups with the most rows.
func (s *PreviewSession) ListChangeGroups(ctx context.Context, limit int) ([]rule.ChangeGroup, error) {
	fields := s.fields
	fields.Limit = int64(limit)
	var groups []rule.ChangeGroup
	err := s.conn.QueryRows(ctx, templates.Render("preview_group_changes", fields), s.args, func(row schema.Row) error {
		group := rule.ChangeGroup{
			Column:    string(row[2]),
			Old:       target.ToNullableString(target.AbbreviateValue(row[3])),
			New:       target.ToNullableString(target.AbbreviateValue(row[4])),
			SampleKey: schema.Key(row[5]),
		}
		err := parseIntegers(row, &group.RowCount, &group.GroupCount)
		groups = append(groups, group)
		return err
	})
	return groups, err
}
