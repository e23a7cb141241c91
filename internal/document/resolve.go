package document

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// OpenTableFunc returns a table's description and a reader of its database, by their names in the job file.
type OpenTableFunc func(ctx context.Context, db, table string) (source.Reader, *schema.Table, error)

// nodeSpec is the job file's definition of a root, a lookup or a nested array.
type nodeSpec struct {
	node    *config.Node
	match   config.Pairs
	orderBy string
	// scalarValue names the one field, column or expression of a scalar node. It is empty for any other node.
	scalarValue string
}

// NewTree resolves a document definition against the source catalogs. The error joins every problem that it finds.
func NewTree(ctx context.Context, spec *config.Document, open OpenTableFunc) (*Node, error) {
	root := &Node{ID: state.OwnInput}
	if err := root.resolveSpec(ctx, nodeSpec{node: &spec.Node}, open); err != nil {
		return nil, err
	}
	return root, nil
}

func (n *Node) resolveSpec(ctx context.Context, spec nodeSpec, open OpenTableFunc) error {
	reader, table, err := open(ctx, spec.node.DB, spec.node.Table)
	if err != nil {
		return err
	}
	n.reader = reader
	n.Table = table
	n.isScalar = spec.scalarValue != ""

	where, whereErr := source.CompileCondition(ctx, reader, table, spec.node.Where)
	n.query = source.Query{Table: table, Where: where}
	matchErr := n.resolveMatch(spec.match)
	orderErr := n.resolveOrder(ctx, spec.orderBy)
	n.keyIndexes = xslices.Map(table.Key, n.addColumn)

	var contentErr error
	if n.isScalar {
		contentErr = n.resolveScalar(ctx, spec, open)
	} else {
		contentErr = n.resolveObject(ctx, spec.node, open)
	}
	return errors.Join(whereErr, matchErr, orderErr, contentErr)
}

// resolveScalar finds spec.scalarValue among the lookups' fields, then the node's fields, then the table's columns.
func (n *Node) resolveScalar(ctx context.Context, spec nodeSpec, open OpenTableFunc) error {
	for i := range spec.node.Lookups {
		lookup := &spec.node.Lookups[i]
		if slices.Contains(listExplicitNames(&lookup.Node), spec.scalarValue) {
			childSpec := nodeSpec{node: &lookup.Node, match: lookup.Match, scalarValue: spec.scalarValue}
			return n.addChild(ctx, &Node{}, childSpec, open)
		}
	}
	for _, pair := range spec.node.Fields.List {
		if pair.Key == spec.scalarValue {
			return n.addField(ctx, "", pair.Value)
		}
	}
	return n.addField(ctx, "", spec.scalarValue)
}

func (n *Node) resolveObject(ctx context.Context, spec *config.Node, open OpenTableFunc) error {
	var problems []error
	for _, pair := range spec.Fields.List {
		problems = append(problems, n.addField(ctx, pair.Key, pair.Value))
	}
	if n.includesAllColumns(spec) {
		explicitNames := listExplicitNames(spec)
		for _, column := range n.Table.Columns {
			// A field that the job file names takes precedence over the column of the same name.
			if !slices.Contains(explicitNames, column.Name) {
				problems = append(problems, n.addField(ctx, column.Name, column.Name))
			}
		}
	}
	for i := range spec.Lookups {
		lookup := &spec.Lookups[i]
		childSpec := nodeSpec{node: &lookup.Node, match: lookup.Match}
		problems = append(problems, n.addChild(ctx, &Node{name: lookup.Field}, childSpec, open))
	}
	for i := range spec.Nested {
		nested := &spec.Nested[i]
		child := &Node{name: nested.Field, isArray: true}
		childSpec := nodeSpec{
			node:        &nested.Node,
			match:       nested.Match,
			orderBy:     nested.OrderBy,
			scalarValue: nested.Value,
		}
		problems = append(problems, n.addChild(ctx, child, childSpec, open))
	}
	problems = append(problems, n.checkDuplicateNames())
	return errors.Join(problems...)
}

// includesAllColumns is true for "fields: all", and for a root or a leaf that lists no fields.
func (n *Node) includesAllColumns(spec *config.Node) bool {
	isLeaf := len(spec.Lookups) == 0 && len(spec.Nested) == 0
	return spec.Fields.All || (len(spec.Fields.List) == 0 && (n.Parent == nil || isLeaf))
}

func (n *Node) addChild(ctx context.Context, child *Node, spec nodeSpec, open OpenTableFunc) error {
	child.Parent = n
	// Queue entries and the reverse index store this id, so the hashed text must never change.
	child.ID = state.HashInputID(fmt.Sprint(n.ID, len(n.children), spec.match), spec.node.DB, spec.node.Table)
	n.children = append(n.children, child)
	return child.resolveSpec(ctx, spec, open)
}

// listExplicitNames returns the names that the job file itself gives to members of a node's object.
func listExplicitNames(spec *config.Node) []string {
	var names []string
	for _, pair := range spec.Fields.List {
		names = append(names, pair.Key)
	}
	for _, lookup := range spec.Lookups {
		names = append(names, lookup.Field)
		if lookup.Field == "" {
			names = append(names, listExplicitNames(&lookup.Node)...)
		}
	}
	for _, nested := range spec.Nested {
		names = append(names, nested.Field)
	}
	return names
}

func (n *Node) resolveMatch(match config.Pairs) error {
	var problems []error
	for _, pair := range match {
		parentColumn, parentErr := n.Parent.Table.FindColumn(pair.Key)
		childColumn, childErr := n.Table.FindColumn(pair.Value)
		err := errors.Join(parentErr, childErr)
		if err == nil {
			err = n.checkMatchTypes(parentColumn, childColumn)
		}
		problems = append(problems, err)
		n.parentMatch = append(n.parentMatch, parentColumn)
		n.Match = append(n.Match, childColumn)
	}
	n.matchIndexes = xslices.Map(n.Match, n.addColumn)
	if n.Parent != nil {
		n.parentMatchIndexes = xslices.Map(n.parentMatch, n.Parent.addColumn)
	}
	problems = append(problems, n.resolveEquality())
	return errors.Join(problems...)
}

func (n *Node) checkMatchTypes(parent, child schema.Column) error {
	isTextual := func(c schema.Column) bool { return c.IsText() || c.IsCustomType || c.BaseType == "uuid" }
	switch {
	case parent.BaseType == child.BaseType,
		parent.IsExactNumeric() && child.IsExactNumeric(),
		isTextual(parent) && isTextual(child):
		return nil
	}
	const hint = "Match two columns of one type, two exact numbers, or two of text, uuid and enum; " +
		"a generated column can convert one."
	return errs.NewProblem(n.Table.DB, hint, "table %s: %s is %s, and cannot be matched with %s, which is %s",
		n.Table.Name, child.Name, child.DeclaredType, parent.Name, parent.DeclaredType)
}

// resolveOrder sets the order of an array's elements, and has the server validate it with a query for no rows.
func (n *Node) resolveOrder(ctx context.Context, orderBy string) error {
	if !n.isArray {
		return nil
	}
	if column, err := n.Table.FindColumn(orderBy); err == nil {
		orderBy = column.SQL
	}
	n.query.OrderBy = orderBy
	if orderBy == "" {
		n.query.OrderBy = n.Table.Key[0].SQL
	}
	probe := source.Query{Table: n.Table, Columns: n.Table.Key, Where: "false", OrderBy: n.query.OrderBy}
	err := n.reader.ReadRows(ctx, probe, source.Filter{}, discardRow)
	return schema.ExplainSQLError(err, n.Table, orderBy)
}

func discardRow(schema.Row) error { return nil }

// addField adds a field whose value is expression: a column name or SQL.
func (n *Node) addField(ctx context.Context, name, expression string) error {
	column, err := source.ResolveColumn(ctx, n.reader, n.Table, expression)
	if err != nil {
		return err
	}
	encode, mapping := chooseEncoding(column, n.Table.Key)
	if strings.HasSuffix(column.BaseType, arraySuffix) {
		column.SQL = "to_json(" + column.SQL + ")"
	}
	added := field{name: name, columnIndex: n.addColumn(column), encode: encode, mapping: mapping}
	if !n.isScalar {
		added.label = formatLabel(name)
	}
	n.fields = append(n.fields, added)
	return nil
}

// addColumn adds a column to the node's query unless it is there, and returns its index in a row.
func (n *Node) addColumn(column schema.Column) int {
	index := schema.FindColumnIndexes([]schema.Column{column}, n.query.Columns)[0]
	if index >= 0 {
		return index
	}
	n.query.Columns = append(n.query.Columns, column)
	return len(n.query.Columns) - 1
}

func (n *Node) checkDuplicateNames() error {
	seen := map[string]bool{}
	for _, member := range n.listMembers() {
		if seen[member.name] {
			const hint = "Rename one, or give the lookup a field of its own."
			return errs.NewProblem(n.Table.DB, hint, "table %s: two fields are named %q", n.Table.Name, member.name)
		}
		seen[member.name] = true
	}
	return nil
}
