package pgtable

import (
	"context"
	"strings"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/schema"
)

type detailFields struct{ Master, Key, Value, Column string }

// buildDetail returns SQL that names the value and the key of the row of mirror that follows prefix.
func (a assignment) buildDetail(mirror *Mirror, prefix string) string {
	return templates.RenderFragment("rejection_detail", detailFields{
		Master: mirror.Master.Table.String(),
		Key:    postgres.BuildKeyText(prefix, mirror.key),
		Value:  postgres.BuildValueText(a.value, prefix+a.value.SQL),
		Column: a.column.Name,
	})
}

// buildDetails returns SQL for the suffix of a rejection's reason, with each master value that would change the row.
func (r *Rule) buildDetails() string {
	var details []string
	for _, master := range r.Masters {
		prefix := master.getAlias() + "."
		for _, assignment := range master.assignments {
			value := assignment.buildCast(prefix + assignment.value.SQL)
			differs := postgres.BuildValuesDiffer(assignment.column, value, "b."+assignment.column.SQL)
			isAssigned := master.buildIsSupplied(assignment) + " AND " + prefix + "problem IS NULL"
			detail := assignment.buildDetail(master.Mirror, prefix)
			details = append(details, "CASE WHEN "+isAssigned+" THEN CASE WHEN "+differs+" THEN "+detail+" END END")
		}
	}
	if len(details) == 0 {
		return ""
	}
	return "coalesce(' (' || nullif(array_to_string(ARRAY[" + strings.Join(details, ", ") + "], '; '), '') || ')', '')"
}

type rejectionFields struct {
	expectedFields
	Details string
}

// addDetails appends the master values and keys to the reasons of rows that the server has refused.
func (e ExpectedRows) addDetails(ctx context.Context, executor postgres.Executor, rows []schema.RejectedRow) error {
	if len(rows) == 0 || e.details == "" {
		return nil
	}
	var args postgres.Args
	filter := args.MatchKeys(e.Table.Key, schema.ListRejectedKeys(rows))
	fields := rejectionFields{expectedFields: e.buildFields(filter), Details: e.details}
	query := templates.Render("rejection_details", fields)
	details := map[schema.Key]string{}
	err := executor.QueryRows(ctx, query, args, func(row schema.Row) error {
		details[schema.EncodeKey(row[1:])] = string(row[0])
		return nil
	})
	for i := range rows {
		rows[i].Reason += details[rows[i].Key]
	}
	return err
}

// ignoreRowError is for addDetails, whose query fails for a row on which the rule does.
func ignoreRowError(err error) error {
	if errs.Is[*errs.RowError](err) {
		return nil
	}
	return err
}
