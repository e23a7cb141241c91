package document

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// A match has one equality: that of the child's column, applied to the parent's value.
//
// Assembly asks the child's database. Invalidation must find the same pairs from the child's side. Where the parent's
// own equality could miss one, as a case-sensitive parent does for a case-insensitive child, assembly records each
// parent value in the reverse index under a hash that the child's database computes.

// comparer describes how a database compares the values of a column.
type comparer interface {
	// ComparesBytes reports whether two values are equal only if their texts are identical.
	ComparesBytes(column schema.Column) bool
	// HashValues returns one hash for each value, in order. Equal values share a hash.
	HashValues(ctx context.Context, column schema.Column, values []string) ([]string, error)
	// ClassifyInputError returns a RowError if a valid query failed on a value that its type cannot hold.
	ClassifyInputError(err error) error
}

// resolveEquality decides whether the node's match needs parent values in the reverse index.
func (n *Node) resolveEquality() error {
	readerComparer, ok := n.reader.(comparer)
	if !ok {
		return errs.NewProblem(n.Table.DB, "Use PostgreSQL or MySQL.", "table %s cannot be matched", n.Table.Name)
	}
	n.comparer = readerComparer
	for i := range n.Match {
		if !n.hasCanonicalText(i) && !n.hasParentEquality(i) {
			n.indexesParents = true
		}
	}
	return nil
}

var canonicalTypes = []string{
	"uuid", "boolean", "bytea", "date", "timestamp with time zone", "timestamp without time zone",
}

// hasCanonicalText reports whether equal values at a position of the match have one text after convertValue.
func (n *Node) hasCanonicalText(position int) bool {
	column := n.Match[position]
	hasParentType := column.BaseType == n.parentMatch[position].BaseType
	isCanonicalType := hasParentType && slices.Contains(canonicalTypes, column.BaseType)
	return column.IsExactNumeric() || n.comparer.ComparesBytes(column) || isCanonicalType
}

// hasParentEquality reports whether both columns at a position of the match compare values in the same way.
func (n *Node) hasParentEquality(position int) bool {
	parent := n.parentMatch[position]
	child := n.Match[position]
	switch {
	case parent.BaseType != child.BaseType, parent.Collation != child.Collation:
		return false
	case child.IsCustomType, strings.Contains(child.Collation, "."):
		// Each PostgreSQL database has its own definitions of extension types and collations.
		return n.Parent.Table.DB == n.Table.DB
	case child.BaseType == "text" && child.Collation == "":
		// MySQL types such as time are read as text, but are not compared as text.
		return parent.DeclaredType == child.DeclaredType
	}
	return true
}

// hashMatchValues returns a hash for each value, which is the same for all values that the child considers equal.
// It omits the values that the child's database rejects as input.
func (n *Node) hashMatchValues(ctx context.Context, values []schema.Key) (map[schema.Key]schema.Key, error) {
	hashes := make(map[schema.Key]schema.Key, len(values))
	hashBatch := func(batch []schema.Key) error {
		rows := xslices.Map(batch, schema.Key.DecodeStrings)
		for position := range n.Match {
			if err := n.canonicalizeColumn(ctx, rows, position); err != nil {
				return err
			}
		}
		for i, value := range batch {
			hash := xxh3.HashString(string(joinParts(rows[i])))
			hashes[value] = schema.Key(fmt.Sprintf("#%x", hash))
		}
		return nil
	}
	if err := errs.IsolateRowErrors(values, hashBatch, schema.SkipRow); err != nil {
		return nil, err
	}
	return hashes, nil
}

// canonicalizeColumn replaces the part at position in each row by a text that all equal values share.
func (n *Node) canonicalizeColumn(ctx context.Context, rows [][]string, position int) error {
	column := n.Match[position]
	parts := xslices.Map(rows, func(row []string) string { return convertValue(column, row[position]) })
	if !n.hasCanonicalText(position) {
		var err error
		parts, err = n.comparer.HashValues(ctx, column, parts)
		if err != nil {
			return err
		}
	}
	for i, row := range rows {
		row[position] = parts[i]
	}
	return nil
}

// getParentIndexID identifies the reverse index from a hash of a match value to the parent values with that hash.
func (n *Node) getParentIndexID(targetID string) state.ReverseIndexID {
	return state.HashReverseIndexID(targetID, state.HashInputID("parent values", strconv.Itoa(int(n.ID))))
}

// indexParentValues returns entries for unmatched values too, because a matching row may be inserted later.
func (n *Node) indexParentValues(
	ctx context.Context, targetID string, values []matchValue,
) ([]state.ReverseIndexEntry, error) {
	hashes, err := n.hashMatchValues(ctx, listChildValues(values))
	if err != nil {
		return nil, err
	}
	indexID := n.getParentIndexID(targetID)
	var entries []state.ReverseIndexEntry
	for _, value := range values {
		if hash, ok := hashes[value.child]; ok {
			entries = append(entries, state.ReverseIndexEntry{IndexID: indexID, Key: hash, Value: value.parent})
		}
	}
	return entries, nil
}

// findParentValues returns values that select at least every parent row that matches one of the node's values.
func (t *Target) findParentValues(ctx context.Context, n *Node, values []schema.Key) ([]schema.Key, error) {
	values = buildFilter(n.Match, schema.DeduplicateKeys(values)).Values
	parentValues := xslices.Map(values, func(value schema.Key) schema.Key { return convertKey(n.Match, value) })
	if !n.indexesParents {
		return parentValues, nil
	}
	hashes, err := n.hashMatchValues(ctx, values)
	if err != nil {
		return nil, err
	}
	hashKeys := xslices.Map(values, func(value schema.Key) schema.Key { return hashes[value] })
	entries, err := t.store.LookupReverseIndex(ctx, n.getParentIndexID(t.ID), hashKeys)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		parentValues = append(parentValues, entry.Value)
	}
	return schema.DeduplicateKeys(parentValues), nil
}
