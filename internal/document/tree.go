// Package document assembles search documents from a tree of tables, and keeps an index equal to them.
//
// A page of documents takes one flat query for each node of the tree, and is nested in Go. The change stream carries
// only keys, so a reverse index in the state database records which parents each child row was assembled into.
package document

import (
	"context"
	"errors"
	"slices"

	"onesource/internal/schema"
	"onesource/internal/search"
	"onesource/internal/source"
	"onesource/internal/state"
)

// Node is one table of a document: the root, a lookup or a nested array.
type Node struct {
	ID     state.InputID
	Table  *schema.Table
	Parent *Node
	// Match holds this table's side of the match with its parent.
	Match []schema.Column

	reader source.Reader
	// comparer is the same database as reader.
	comparer comparer
	query    source.Query
	fields   []field
	children []*Node

	// parentMatch holds the parent's side of the match.
	parentMatch []schema.Column
	// indexesParents is set if the values of parentMatch go in the reverse index. See equality.go.
	indexesParents bool

	// name is the parent's field that holds this node. It is empty for the root and for a flattened lookup.
	name    string
	isArray bool
	// isScalar is set if each row is rendered as one value instead of an object.
	isScalar bool

	// keyIndexes and matchIndexes locate Table.Key and Match in a row of query.
	keyIndexes   []int
	matchIndexes []int
	// parentMatchIndexes locates parentMatch in a row of the parent's query.
	parentMatchIndexes []int
}

// field is a member of a node's JSON object.
type field struct {
	name string
	// label is the name as a JSON string followed by a colon. It is nil in a scalar node.
	label       []byte
	columnIndex int
	encode      encoder
	mapping     search.Object
}

// ListNodes returns the node and its descendants in preorder.
func (n *Node) ListNodes() []*Node {
	nodes := []*Node{n}
	for _, child := range n.children {
		nodes = append(nodes, child.ListNodes()...)
	}
	return nodes
}

// GetQuery returns what assembly reads of the node's table.
func (n *Node) GetQuery() source.Query { return n.query }

// CheckIndexes returns a warning for each side of a match that no database index serves.
func (n *Node) CheckIndexes(ctx context.Context) error {
	var warnings []error
	for _, node := range n.ListNodes()[1:] {
		warnings = append(warnings, node.reader.CheckIndex(ctx, node.Table, node.Match))
		warnings = append(warnings, node.Parent.reader.CheckIndex(ctx, node.Parent.Table, node.parentMatch))
	}
	return errors.Join(warnings...)
}

// isMatchInKey reports whether the key contains the match columns, so that it identifies a deleted row's parents.
func (n *Node) isMatchInKey() bool {
	return !slices.Contains(schema.FindColumnIndexes(n.Match, n.Table.Key), -1)
}

// listMembers returns the node's fields, the members of its flattened lookups, and a field for each other child.
func (n *Node) listMembers() []field {
	members := slices.Clone(n.fields)
	for _, child := range n.children {
		if child.name == "" {
			members = append(members, child.listMembers()...)
		} else {
			members = append(members, field{name: child.name, mapping: child.buildMapping()})
		}
	}
	return members
}

// buildMapping returns the index mapping that follows from the column types of the node and its descendants.
func (n *Node) buildMapping() search.Object {
	members := n.listMembers()
	if n.isScalar && len(members) > 0 {
		return members[0].mapping
	}
	properties := search.Object{}
	for _, member := range members {
		properties[member.name] = member.mapping
	}
	if n.isArray {
		return search.Object{"type": "nested", "properties": properties}
	}
	return search.Object{"properties": properties}
}
