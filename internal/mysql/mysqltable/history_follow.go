package mysqltable

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"onesource/internal/mysql"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// ApplyRowEvents keeps each record with the row that it was written for, across inserts and key changes.
// It is idempotent, as an event applies only to the records that had their key before it.
func (h History) ApplyRowEvents(
	ctx context.Context, _ *schema.Table, encodedEvents []schema.Key,
) (target.TaskResult, error) {
	events, keys, err := rule.DecodeRowEvents(encodedEvents)
	if err != nil {
		return target.TaskResult{}, err
	}
	// Each group is one record.
	var groups []*rule.RecordGroup
	ids := map[*rule.RecordGroup]int64{}
	for page := range slices.Chunk(schema.DeduplicateKeys(keys), mysql.MaxStatementKeys) {
		query := h.render("history_select_orders", buildRowKeyCondition(page))
		err := h.Backend.DB.Session().VisitRows(ctx, query, func(row schema.Row) error {
			since := source.EventOrder{CommitTime: parseInteger(row[2]), Ordinal: parseInteger(row[3])}
			group := &rule.RecordGroup{StoredKey: schema.Key(row[1]), Key: schema.Key(row[1]), Since: since}
			groups = append(groups, group)
			ids[group] = parseInteger(row[0])
			return nil
		})
		if err != nil {
			return target.TaskResult{}, err
		}
	}
	modified := rule.ReplayEvents(groups, events)
	if len(modified) == 0 {
		return target.TaskResult{}, nil
	}
	err = h.Backend.State.RunFenced(ctx, state.Asynchronous, func(tx state.Querier) error {
		for _, group := range modified {
			if err := tx.Exec(ctx, h.buildMove(ids[group], group)); err != nil {
				return err
			}
		}
		return nil
	})
	affectedKeys := xslices.Map(modified, func(group *rule.RecordGroup) schema.Key { return group.Key })
	return target.TaskResult{AffectedKeys: affectedKeys}, err
}

type moveFields struct {
	History, Key, SupersededAt string
	Since                      source.EventOrder
	ID                         int64
}

func (h History) buildMove(id int64, group *rule.RecordGroup) string {
	fields := moveFields{
		History: h.qualifyTable(), Key: mysql.QuoteBytes([]byte(group.Key)), SupersededAt: "NULL",
		Since: group.Since, ID: id,
	}
	if group.SupersededAt != 0 {
		fields.SupersededAt = formatTime(group.SupersededAt)
	}
	return templates.Render("history_move", fields)
}

// DescribeIdentity returns what FollowSchema needs to know later of table as it is now.
func DescribeIdentity(table *schema.Table) state.TableIdentity {
	identity := state.TableIdentity{Key: schema.ListColumnNames(table.Key)}
	for i, column := range table.Columns {
		identity.Columns = append(identity.Columns, state.ColumnIdentity{Name: column.Name, Number: i + 1})
	}
	return identity
}

// findRenames maps former names to current ones. These servers have no column ids, so a run of columns counts as
// renamed if new names have taken its positions after the same kept column. Changes elsewhere do not matter.
func findRenames(before, after state.TableIdentity) map[string]string {
	renames := map[string]string{}
	added := groupMissingNames(after, before)
	for keptName, removed := range groupMissingNames(before, after) {
		// If fewer names were added, it is unknown which columns were dropped.
		if len(added[keptName]) < len(removed) {
			continue
		}
		for i, formerName := range removed {
			renames[formerName] = added[keptName][i]
		}
	}
	return renames
}

// groupMissingNames lists the names of identity that other lacks, under the nearest earlier name that both have.
func groupMissingNames(identity, other state.TableIdentity) map[string][]string {
	groups := map[string][]string{}
	keptName := ""
	for _, column := range identity.Columns {
		if slices.ContainsFunc(other.Columns, func(c state.ColumnIdentity) bool { return c.Name == column.Name }) {
			keptName = column.Name
		} else {
			groups[keptName] = append(groups[keptName], column.Name)
		}
	}
	return groups
}

// FollowSchema converts the history to the identity that the pipeline's table has now, and updates pipeline to match.
// It is idempotent until the caller has saved pipeline.
func (h History) FollowSchema(ctx context.Context, pipeline *state.Pipeline, identity state.TableIdentity) error {
	former := pipeline.Identity
	pipeline.Identity = identity
	renames := findRenames(former, identity)
	rename := func(name string) string { return cmp.Or(renames[name], name) }
	for _, name := range pipeline.OwnedColumns {
		if renames[name] == "" {
			continue
		}
		update := "UPDATE " + h.qualifyTable() + " SET column_name = " + mysql.QuoteText(renames[name])
		if err := h.modifyRecords(ctx, "column_name = "+mysql.QuoteText(name), update); err != nil {
			return err
		}
	}
	pipeline.OwnedColumns = xslices.Map(pipeline.OwnedColumns, rename)
	if pipeline.CutoverTime == 0 || former.Key == nil || slices.Equal(xslices.Map(former.Key, rename), identity.Key) {
		return nil
	}
	pipeline.HistoryLoss = fmt.Sprintf("the key of %s was changed from %s", pipeline.Names.Table,
		formatTuple(former.Key...))
	return h.modifyRecords(ctx, "superseded_at IS NULL", "UPDATE "+h.qualifyTable()+" SET superseded_at = now(6)")
}
