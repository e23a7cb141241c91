package document

import (
	"context"
	"slices"

	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// highPriorityKeyCount is how many root keys of one expansion are queued with high priority.
const highPriorityKeyCount = 5000

// ExpandKeys emits the root keys of the documents that contain the changed rows now, or that contained them before.
func (t *Target) ExpandKeys(
	ctx context.Context, input state.InputID, changedKeys []schema.Key, emit target.EmitFunc,
) error {
	nodes := t.Root.ListNodes()
	nodeIndex := slices.IndexFunc(nodes, func(n *Node) bool { return n.ID == input })
	if nodeIndex < 0 {
		return nil // a job file edit removed this table, and scheduled a full resync
	}
	node := nodes[nodeIndex]
	values, entries, err := t.findMatchValues(ctx, node, changedKeys)
	if err != nil {
		return err
	}
	rootKeys := &target.KeyCollector{Emit: emit, HighPriorityLimit: highPriorityKeyCount}
	if err := t.collectRootKeys(ctx, node, values, rootKeys); err != nil {
		return err
	}
	if err := rootKeys.Flush(); err != nil {
		return err
	}
	if len(entries) == 0 {
		return nil
	}
	// The entries are deleted only after their documents are durably queued, or a crash would lose the former parents.
	// Assembling those documents adds the entries that still apply.
	return t.store.DeleteReverseIndexEntries(ctx, entries)
}

// findMatchValues returns the former and current match values of a node's rows, and the entries that held the former.
func (t *Target) findMatchValues(
	ctx context.Context, n *Node, keys []schema.Key,
) ([]schema.Key, []state.ReverseIndexEntry, error) {
	filter := buildFilter(n.Table.Key, keys)
	if n.isMatchInKey() {
		indexesInKey := schema.FindColumnIndexes(n.Match, n.Table.Key)
		values := xslices.Map(filter.Values, func(key schema.Key) schema.Key {
			value, _ := key.DecodeRow().EncodeKeyAt(indexesInKey) // a key has no NULL
			return value
		})
		return values, nil, nil
	}
	entries, err := t.store.LookupReverseIndex(ctx, state.HashReverseIndexID(t.ID, n.ID), keys)
	if err != nil {
		return nil, nil, err
	}
	values := xslices.Map(entries, func(entry state.ReverseIndexEntry) schema.Key { return entry.Value })
	err = n.visitValues(ctx, n.Match, filter, func(value schema.Key) { values = append(values, value) })
	if err != nil {
		return nil, nil, err
	}
	return values, entries, nil
}

// visitValues visits the value of columns in each row that filter selects, unless one of them is NULL.
// It skips the filter values that the database rejects as input.
func (n *Node) visitValues(
	ctx context.Context, columns []schema.Column, filter source.Filter, visit func(schema.Key),
) error {
	query := source.Query{Table: n.Table, Columns: columns}
	columnIndexes := schema.FindColumnIndexes(columns, columns)
	visitRow := func(row schema.Row) error {
		if value, ok := row.EncodeKeyAt(columnIndexes); ok {
			visit(value)
		}
		return nil
	}
	readBatch := func(batch []schema.Key) error {
		err := n.reader.ReadRows(ctx, query, source.Filter{Columns: filter.Columns, Values: batch}, visitRow)
		return n.comparer.ClassifyInputError(err)
	}
	return errs.IsolateRowErrors(filter.Values, readBatch, schema.SkipRow)
}

// collectRootKeys follows a node's match values up the tree, and adds the keys of the root rows that it reaches.
// It reads the current ancestors: one that has moved to another parent meanwhile is queued by its own change.
func (t *Target) collectRootKeys(
	ctx context.Context, n *Node, values []schema.Key, rootKeys *target.KeyCollector,
) error {
	parentValues, err := t.findParentValues(ctx, n, values)
	if err != nil {
		return err
	}
	parent := n.Parent
	filter := buildFilter(n.parentMatch, parentValues)
	if parent.Parent == nil {
		return parent.visitValues(ctx, parent.Table.Key, filter, rootKeys.Add)
	}
	nextValues := target.KeyCollector{
		Emit: func(page []schema.Key, _ state.Priority) error { return t.collectRootKeys(ctx, parent, page, rootKeys) },
	}
	if err := parent.visitValues(ctx, parent.Match, filter, nextValues.Add); err != nil {
		return err
	}
	return nextValues.Flush()
}
