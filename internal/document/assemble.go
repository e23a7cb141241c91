package document

import (
	"context"
	"slices"
	"strconv"
	"sync/atomic"

	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
)

// record is one row of a node, rendered together with the rows of its descendants.
type record struct {
	row schema.Row
	// members is the row's JSON object without its braces or, in a scalar node, its one value.
	members []byte
	// rejectReason is set if no document can contain this row.
	rejectReason string
}

// recordGroups holds a child node's records by the match value of their parent.
type recordGroups map[schema.Key][]*record

// assembler assembles a page of documents with one flat query for each node.
type assembler struct {
	targetID string
	// cache may be nil.
	cache  *lookupCache
	budget budget
	// entries accumulates the reverse index entries that must be stored before the documents are.
	entries []state.ReverseIndexEntry
}

// readRecords reads and renders the rows of a node that filter selects.
func (a *assembler) readRecords(ctx context.Context, n *Node, filter source.Filter) ([]record, error) {
	records, err := a.readRows(ctx, n, filter)
	if err != nil {
		return nil, err
	}
	if err := a.renderRecords(ctx, n, records); err != nil {
		return nil, err
	}
	return records, nil
}

// readRows returns no records for a filter without values, which a Reader would take as the whole table.
// It returns a sizeError as soon as the rows exceed the budget.
func (a *assembler) readRows(ctx context.Context, n *Node, filter source.Filter) ([]record, error) {
	const estimatedArrayLength = 4
	if len(filter.Values) == 0 {
		return nil, nil
	}
	estimatedCount := len(filter.Values)
	if n.isArray {
		estimatedCount *= estimatedArrayLength
	}
	records := make([]record, 0, estimatedCount)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var hasRows atomic.Bool
	if n.isArray {
		stopCounting := a.budget.startRowCount(ctx, n, filter, &hasRows, cancel)
		defer stopCounting()
	}
	usedBefore := a.budget.used
	err := n.reader.ReadRows(ctx, n.query, filter, func(row schema.Row) error {
		if len(records) == 0 {
			hasRows.Store(true)
		}
		if err := a.budget.addRow(n, row); err != nil {
			// The cancellation tells the pool that the connection was closed on purpose.
			cancel(err)
			return err
		}
		records = append(records, record{row: row.Clone()})
		return nil
	})
	if err != nil {
		a.budget.used = usedBefore
		return nil, getSizeError(ctx, err)
	}
	return records, nil
}

// renderRecords reads the children of the records, and sets each record's members.
func (a *assembler) renderRecords(ctx context.Context, n *Node, records []record) error {
	if len(records) == 0 {
		return nil
	}
	children := make([]childRecords, len(n.children))
	for i, child := range n.children {
		groups, err := a.readChildRecords(ctx, child, records)
		if err != nil {
			return err
		}
		children[i] = newChildRecords(child, groups)
	}
	// The records share a few large buffers, which saves an allocation for each.
	const (
		bufferBytes  = 64 << 10
		minFreeBytes = bufferBytes / 16
	)
	var free []byte
	renderedBytes := 0
	for i := range records {
		if cap(free) < minFreeBytes {
			free = make([]byte, 0, bufferBytes)
		}
		records[i].renderMembers(free, n, children)
		free = records[i].members[len(records[i].members):]
		// A child row is read once, but rendered for each of its parents.
		renderedBytes += len(records[i].members)
		if err := a.budget.checkBytes(n, renderedBytes); err != nil {
			return err
		}
	}
	return nil
}

// readChildRecords reads and renders the rows of child that match any of the parents.
func (a *assembler) readChildRecords(ctx context.Context, child *Node, parents []record) (recordGroups, error) {
	parentValues := make([]schema.Key, 0, len(parents))
	for _, parent := range parents {
		if value, ok := parent.row.EncodeKeyAt(child.parentMatchIndexes); ok {
			parentValues = append(parentValues, value)
		}
	}
	groups := make(recordGroups, len(parentValues))
	uncachedValues := schema.DeduplicateKeys(a.cache.loadGroups(child, parentValues, groups))

	records, searchedValues, err := a.readMatchingRows(ctx, child, child.convertParentValues(uncachedValues))
	if err != nil {
		return nil, err
	}
	if err := a.renderRecords(ctx, child, records); err != nil {
		return nil, err
	}
	if child.indexesParents {
		entries, err := child.indexParentValues(ctx, a.targetID, searchedValues)
		if err != nil {
			return nil, err
		}
		a.entries = append(a.entries, entries...)
	}
	a.groupRecords(child, records, searchedValues, groups)
	a.cache.storeGroups(child, uncachedValues, groups)
	return groups, nil
}

// readMatchingRows returns the rows that match the values, and the values that its query searched for.
func (a *assembler) readMatchingRows(
	ctx context.Context, n *Node, values []matchValue,
) ([]record, []matchValue, error) {
	records, err := a.readRows(ctx, n, n.buildMatchFilter(values))
	if !errs.Is[*errs.RowError](n.comparer.ClassifyInputError(err)) {
		return records, values, err
	}
	// A value that the child's type cannot hold matches nothing. An error with any other cause occurs again.
	validValues, err := n.keepValidValues(ctx, values)
	if err != nil {
		return nil, nil, err
	}
	records, err = a.readRows(ctx, n, n.buildMatchFilter(validValues))
	return records, validValues, err
}

// groupRecords adds each record of child to groups, under the parent value that it matched.
// If the key does not contain the match value, it also adds a reverse index entry from the key to that value.
func (a *assembler) groupRecords(child *Node, records []record, searchedValues []matchValue, groups recordGroups) {
	indexID := state.HashReverseIndexID(a.targetID, child.ID)
	hasValueIndex := child.needsValueIndex()
	needsEntries := !child.isMatchInKey()
	if needsEntries {
		a.entries = slices.Grow(a.entries, len(records))
	}
	for i := range records {
		row := records[i].row
		value, _ := row.EncodeKeyAt(child.matchIndexes) // a row that matched has no NULL here
		if needsEntries {
			key, _ := row.EncodeKeyAt(child.keyIndexes)
			a.entries = append(a.entries, state.ReverseIndexEntry{IndexID: indexID, Key: key, Value: value})
		}
		parentValue := value
		if hasValueIndex {
			valueIndex, _ := strconv.Atoi(string(row[len(row)-1])) // ReadRows appends it as an integer
			parentValue = searchedValues[valueIndex].parent
		}
		groups[parentValue] = append(groups[parentValue], &records[i])
	}
}
