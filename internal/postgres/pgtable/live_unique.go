package pgtable

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

// uniqueIndex is a row of sql/table_unique_indexes.sql.
type uniqueIndex struct {
	Expressions []string `json:"expressions"`
	Predicate   string   `json:"predicate"`
}

func (e ExpectedRows) readUniqueIndexes(ctx context.Context) ([]uniqueIndex, error) {
	query := renderQuery("table_unique_indexes")
	return postgres.QueryCatalog[uniqueIndex](ctx, e.backend, query, postgres.FormatOIDArray(e.Table))
}

// listConflictKeys returns the keys of batch that are recorded as conflicting.
func listConflictKeys(batch target.Batch) []schema.Key {
	var keys []schema.Key
	for key, row := range batch.Rejected {
		if row.IsConflict {
			keys = append(keys, key)
		}
	}
	return keys
}

// correctKnownExchanges corrects the conflicting rows of the batch that exchange values, and returns the other keys.
// It runs first and defers only whole exchanges, so the deadline cannot separate their rows.
func (c *correction) correctKnownExchanges(ctx context.Context) ([]schema.Key, error) {
	holders, err := c.live.findHolders(ctx, c.live.Table.SQL, listConflictKeys(c.batch))
	if err != nil {
		return nil, err
	}
	exchanges := findExchanges(holders)
	if len(exchanges) == 0 {
		return c.batch.Keys, nil
	}
	for _, keys := range exchanges {
		if c.isExpired() {
			c.deferKeys(keys)
			continue
		}
		result, isDone, err := c.writeExchange(ctx, keys)
		if err == nil && !isDone {
			err = c.correctChunks(ctx, keys)
		}
		if err != nil {
			return nil, err
		}
		c.result.Merge(result)
		c.hasProgress = true
	}
	return schema.SubtractKeys(c.batch.Keys, slices.Concat(exchanges...)), nil
}

// resolveConflicts handles the rows that a unique index refused one at a time. Rows that exchange values are written
// in one statement, which a deferrable constraint accepts. Any other stays rejected, naming the row with its value.
func (c *correction) resolveConflicts(ctx context.Context) error {
	holders, err := c.live.findHolders(ctx, c.live.Table.SQL, c.conflictKeys)
	if err != nil {
		return err
	}
	for _, keys := range findExchanges(holders) {
		if c.isInRefusedExchange[keys[0]] {
			continue
		}
		result, isDone, err := c.writeExchange(ctx, keys)
		if err != nil {
			return err
		}
		if isDone {
			c.result.Rejected = slices.DeleteFunc(c.result.Rejected, func(rejected schema.RejectedRow) bool {
				return slices.Contains(keys, rejected.Key)
			})
			c.result.Merge(result)
		}
	}
	for i := range c.result.Rejected {
		rejected := &c.result.Rejected[i]
		if holderKeys, ok := holders[rejected.Key]; ok {
			rejected.Reason += fmt.Sprintf(": row %s needs a value that row %s holds", rejected.Key, holderKeys[0])
		}
		if c.isInRefusedExchange[rejected.Key] {
			rejected.Reason += "; they exchange values, so make the constraint DEFERRABLE, " +
				"or change one of them manually"
		}
	}
	return nil
}

// writeExchange updates the rows with keys in one statement. If isDone is false, it has written nothing.
func (c *correction) writeExchange(
	ctx context.Context, keys []schema.Key,
) (result target.ApplyResult, isDone bool, err error) {
	page, err := c.live.newStaleReader(keys, math.MaxInt, state.ReasonRetry).readPage(ctx, target.Deadline{})
	if err != nil {
		return result, false, err
	}
	if len(page.rows) != len(keys) {
		return result, false, nil
	}
	err = c.updateRows(ctx, page.rows, exchangeValues, &result)
	switch {
	case errs.Is[*errs.RowError](err):
		for _, key := range keys {
			c.isInRefusedExchange[key] = true
		}
		return result, false, nil
	case postgres.IsBlocked(err):
		return target.ApplyResult{LockedKeys: keys}, true, nil
	}
	return result, err == nil, err
}

type holderFields struct {
	expectedFields
	// HolderTable is the table that is searched for the expected values.
	HolderTable string
	Index       uniqueIndex
	// Aliases has one name for each of the index's expressions.
	Aliases []string
}

// findHolders maps each of keys to the other rows of holderTable that hold a unique value of its expected row, if
// there are any. holderTable is quoted, and has the columns and indexes of e.Table.
func (e ExpectedRows) findHolders(
	ctx context.Context, holderTable string, keys []schema.Key,
) (map[schema.Key][]schema.Key, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	indexes, err := e.readUniqueIndexes(ctx)
	if err != nil {
		return nil, err
	}
	holders := map[schema.Key][]schema.Key{}
	for _, index := range indexes {
		var args postgres.Args
		query := e.buildHoldersQuery(holderTable, index, args.MatchKeys(e.Table.Key, keys))
		err := e.backend.QueryRows(ctx, query, args, func(row schema.Row) error {
			key := schema.Key(row[0])
			holders[key] = append(holders[key], schema.Key(row[1]))
			return nil
		})
		// The server refuses the query for a type with no = operator. Its own error then stays the only reason.
		if err != nil && !isRefusal(err) {
			return nil, err
		}
	}
	return holders, nil
}

func (e ExpectedRows) buildHoldersQuery(holderTable string, index uniqueIndex, filter postgres.Predicate) string {
	return templates.Render("live_find_holders", holderFields{
		expectedFields: e.buildFields(filter),
		HolderTable:    holderTable,
		Index:          index,
		Aliases:        postgres.MakeNumberedNames("value", len(index.Expressions)),
	})
}

// findExchanges returns the groups of rows in which each row needs values that only rows of its group hold.
func findExchanges(holders map[schema.Key][]schema.Key) [][]schema.Key {
	var exchanges [][]schema.Key
	isVisited := map[schema.Key]bool{}
	for _, first := range slices.Sorted(maps.Keys(holders)) {
		if isVisited[first] {
			continue
		}
		group := []schema.Key{first}
		isMember := map[schema.Key]bool{first: true}
		isClosed := true
		for i := 0; i < len(group); i++ {
			key := group[i]
			if holders[key] == nil || isVisited[key] {
				isClosed = false
			}
			isVisited[key] = true
			for _, holder := range holders[key] {
				if !isMember[holder] {
					isMember[holder] = true
					group = append(group, holder)
				}
			}
		}
		if isClosed {
			exchanges = append(exchanges, group)
		}
	}
	return exchanges
}
