package document

import (
	"fmt"

	"onesource/internal/search"
)

// childRecords holds what rendering a page of parents needs of one child node.
type childRecords struct {
	node   *Node
	groups recordGroups
	label  []byte
	// unmatched is the JSON for a parent that matches no row.
	unmatched []byte
}

func newChildRecords(node *Node, groups recordGroups) childRecords {
	return childRecords{node: node, groups: groups, label: formatLabel(node.name), unmatched: node.renderUnmatched()}
}

// formatLabel returns a member name as a JSON string followed by a colon.
func formatLabel(name string) []byte { return append(search.AppendString(nil, name), ':') }

// renderUnmatched returns the members for a parent that matches no row: nulls, as in a LEFT JOIN, and empty arrays.
func (n *Node) renderUnmatched() []byte {
	if n.isArray {
		return append(formatLabel(n.name), "[]"...)
	}
	if n.name != "" {
		return append(formatLabel(n.name), "null"...)
	}
	var members []byte
	for _, f := range n.fields {
		members = appendSeparator(members)
		members = append(members, f.label...)
		members = append(members, "null"...)
	}
	for _, child := range n.children {
		members = appendSeparator(members)
		members = append(members, child.renderUnmatched()...)
	}
	return members
}

// appendSeparator appends a comma, unless members is empty.
func appendSeparator(members []byte) []byte {
	if len(members) > 0 {
		return append(members, ',')
	}
	return members
}

// renderMembers sets r.members, in the capacity of the empty slice buffer if it fits.
// It also sets r.rejectReason, to the last of the reasons in the row and its descendants.
func (r *record) renderMembers(buffer []byte, n *Node, children []childRecords) {
	for i := range n.fields {
		buffer = appendSeparator(buffer)
		buffer = r.appendField(buffer, n, &n.fields[i])
	}
	for i := range children {
		buffer = appendSeparator(buffer)
		buffer = r.appendChild(buffer, &children[i])
	}
	r.members = buffer
}

func (r *record) appendField(buffer []byte, n *Node, f *field) []byte {
	buffer = append(buffer, f.label...)
	value := r.row[f.columnIndex]
	if value == nil {
		return append(buffer, "null"...)
	}
	buffer, err := f.encode(buffer, value)
	if err != nil {
		columnName := n.query.Columns[f.columnIndex].Name
		r.rejectReason = fmt.Sprintf("table %s: %s: %.40s: %v", n.Table.Name, columnName, value, err)
	}
	return buffer
}

func (r *record) appendChild(buffer []byte, child *childRecords) []byte {
	var group []*record
	if value, ok := r.row.EncodeKeyAt(child.node.parentMatchIndexes); ok {
		group = child.groups[value]
	}
	switch {
	case len(group) == 0:
		buffer = append(buffer, child.unmatched...)
	case child.node.isArray:
		buffer = append(buffer, child.label...)
		buffer = appendArray(buffer, child.node, group)
	case len(group) > 1:
		r.rejectReason = "several rows of " + child.node.Table.String() + " match a lookup"
	case child.node.name == "":
		buffer = append(buffer, group[0].members...)
	default:
		buffer = append(buffer, child.label...)
		buffer = group[0].appendObject(buffer)
	}
	for _, childRecord := range group {
		if childRecord.rejectReason != "" {
			r.rejectReason = childRecord.rejectReason
		}
	}
	return buffer
}

func appendArray(buffer []byte, n *Node, elements []*record) []byte {
	buffer = append(buffer, '[')
	for i, element := range elements {
		if i > 0 {
			buffer = append(buffer, ',')
		}
		if n.isScalar {
			buffer = append(buffer, element.members...)
		} else {
			buffer = element.appendObject(buffer)
		}
	}
	return append(buffer, ']')
}

func (r *record) appendObject(buffer []byte) []byte {
	buffer = append(buffer, '{')
	buffer = append(buffer, r.members...)
	return append(buffer, '}')
}
