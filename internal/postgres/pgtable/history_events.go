package pgtable

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// ApplyRowEvents keeps each record with the row that it was written for, across inserts and key changes.
// It is idempotent, as an event applies only to the records that had their key before it.
func (h History) ApplyRowEvents(
	ctx context.Context, table *schema.Table, encodedEvents []schema.Key,
) (target.TaskResult, error) {
	events, keys, err := rule.DecodeRowEvents(encodedEvents)
	if err != nil {
		return target.TaskResult{}, err
	}
	normalized, err := h.normalizeKeys(ctx, table.Key, keys)
	if err != nil {
		return target.TaskResult{}, err
	}
	for i, event := range events {
		events[i].Key = cmp.Or(normalized[event.Key], event.Key)
		if event.FormerKey != nil {
			*event.FormerKey = cmp.Or(normalized[*event.FormerKey], *event.FormerKey)
		}
	}
	groups, err := h.readGroups(ctx, slices.AppendSeq(keys, maps.Values(normalized)))
	if err != nil {
		return target.TaskResult{}, err
	}
	modified := rule.ReplayEvents(groups, events)
	affectedKeys := xslices.Map(modified, func(group *rule.RecordGroup) schema.Key { return group.Key })
	return target.TaskResult{AffectedKeys: affectedKeys}, h.saveGroups(ctx, modified)
}

// normalizeKeys maps each key to its text in the current types of keyColumns, if that differs.
// It may for a key that was written to the WAL before a change of type.
func (h History) normalizeKeys(
	ctx context.Context, keyColumns []schema.Column, keys []schema.Key,
) (map[schema.Key]schema.Key, error) {
	mayReformat := func(column schema.Column) bool {
		return !column.IsInteger() && column.BaseType != "text" && column.BaseType != "character varying"
	}
	if !slices.ContainsFunc(keyColumns, mayReformat) {
		return nil, nil
	}
	declaredColumns := slices.Clone(keyColumns)
	for i, column := range keyColumns {
		declaredColumns[i].BaseType = column.DeclaredType
	}
	keyText := postgres.BuildKeyText("", aliasKeyColumns(keyColumns))
	// The query skips a key of another width, which would shift the results against keys.
	keys = slices.DeleteFunc(slices.Clone(keys), func(key schema.Key) bool {
		return len(key.DecodeStrings()) != len(keyColumns)
	})
	normalized := map[schema.Key]schema.Key{}
	normalize := func(keys []schema.Key) error {
		var args postgres.Args
		keyRows := args.SelectKeysWithOrdinal(declaredColumns, keys)
		query := "SELECT " + keyText + " FROM (" + keyRows + ") keys ORDER BY ordinal"
		index := 0
		return h.Backend.QueryRows(ctx, query, args, func(row schema.Row) error {
			currentKey := schema.Key(row[0])
			if currentKey != keys[index] {
				normalized[keys[index]] = currentKey
			}
			index++
			return nil
		})
	}
	err := errs.IsolateRowErrors(keys, normalize, schema.SkipRow)
	return normalized, err
}

// aliasKeyColumns returns columns under the names k1, k2 and so on.
func aliasKeyColumns(columns []schema.Column) []schema.Column {
	aliased := slices.Clone(columns)
	for i, name := range postgres.MakeNumberedNames("k", len(columns)) {
		aliased[i].SQL = name
	}
	return aliased
}

func (h History) readGroups(ctx context.Context, keys []schema.Key) ([]*rule.RecordGroup, error) {
	var groups []*rule.RecordGroup
	query := templates.Render("history_select_groups", h.buildFields())
	args := postgres.Args{postgres.FormatTextArray(keys), h.Table}
	err := h.Backend.QueryRows(ctx, query, args, func(row schema.Row) error {
		group := &rule.RecordGroup{StoredKey: schema.Key(row[0]), Key: schema.Key(row[0]), ChangedAt: string(row[1])}
		groups = append(groups, group)
		return parseIntegers(row[2:], &group.Since.CommitTime, &group.Since.Ordinal, &group.RekeyedAt,
			&group.TransactionID)
	})
	return groups, err
}

func (h History) saveGroups(ctx context.Context, groups []*rule.RecordGroup) error {
	if len(groups) == 0 {
		return nil
	}
	formatArray := func(getField func(*rule.RecordGroup) string) string {
		return postgres.FormatTextArray(xslices.Map(groups, getField))
	}
	args := postgres.Args{
		formatArray(func(g *rule.RecordGroup) string { return string(g.StoredKey) }),
		formatArray(func(g *rule.RecordGroup) string { return g.ChangedAt }),
		formatArray(func(g *rule.RecordGroup) string { return string(g.Key) }),
		formatArray(func(g *rule.RecordGroup) string { return strconv.FormatInt(g.Since.CommitTime, 10) }),
		formatArray(func(g *rule.RecordGroup) string { return strconv.FormatInt(g.Since.Ordinal, 10) }),
		formatArray(func(g *rule.RecordGroup) string { return strconv.FormatInt(g.SupersededAt, 10) }),
	}
	update := templates.Render("history_update_groups", h.buildFields())
	return h.Backend.RunTx(ctx, pgstate.TxOptions{}, func(conn postgres.Conn) error {
		return conn.QueryRows(ctx, update, args, nil)
	})
}
