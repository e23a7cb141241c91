package config

import (
	"encoding/json"
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// IDPlaceholderPattern matches a key column in an id template, and captures its name.
var IDPlaceholderPattern = regexp.MustCompile(`\{([^{}]+)\}`)

// Document describes one search document for each row of a root table.
type Document struct {
	Node  `yaml:",inline"`
	Index Index `yaml:"index" json:"index"`
	// A template for the document id, with the key columns in braces. Default: the key.
	ID string `yaml:"id" json:"id,omitempty"`
	// A program that transforms each document, and its arguments.
	Processor []string `yaml:"processor" json:"processor,omitempty"`
}

// Ref names the root table.
func (d *Document) Ref() TableRef { return TableRef{DB: d.DB, Table: d.Table} }

// HasSameRoute reports whether both pipelines lead from one root table to one index.
func (d *Document) HasSameRoute(other *Document) bool {
	return d.Ref() == other.Ref() && d.Index.Ref() == other.Index.Ref()
}

// Node holds the settings that the root table, lookups and nested tables share.
type Node struct {
	// Default: the parent's database.
	DB    string `yaml:"db" json:"db,omitempty"`
	Table string `yaml:"table" json:"table"`
	// An SQL condition on the row. Other rows are omitted.
	Where string `yaml:"where" json:"where,omitempty"`
	// Field: column or SQL expression. Or the word all.
	Fields  Fields   `yaml:"fields" json:"fields,omitzero"`
	Lookups []Lookup `yaml:"lookups" json:"lookups,omitempty"`
	Nested  []Nested `yaml:"nested" json:"nested,omitempty"`
	Polling `yaml:",inline"`
}

// Walk visits n and its descendants in pre-order.
func (n *Node) Walk(visit func(*Node)) {
	visit(n)
	for i := range n.Lookups {
		n.Lookups[i].Walk(visit)
	}
	for i := range n.Nested {
		n.Nested[i].Walk(visit)
	}
}

// Lookup is a to-one relation.
type Lookup struct {
	Node `yaml:",inline"`
	// Makes the lookup an object under this field. Default: flattened into the parent.
	Field string `yaml:"field" json:"field,omitempty"`
	// Parent column: this table's column.
	Match Pairs `yaml:"match" json:"match"`
}

// Nested is a to-many relation.
type Nested struct {
	Node  `yaml:",inline"`
	Field string `yaml:"field" json:"field"`
	// Parent column: this table's column.
	Match Pairs `yaml:"match" json:"match"`
	// An SQL ORDER BY list. Default: the key.
	OrderBy string `yaml:"order_by" json:"order_by,omitempty"`
	// A column, an SQL expression or a field of a lookup. Makes an array of scalars.
	Value string `yaml:"value" json:"value,omitempty"`
}

// Index is the search index that stores the documents.
type Index struct {
	DB       string     `yaml:"db" json:"db"`
	Name     string     `yaml:"name" json:"name"`
	Settings JSONObject `yaml:"settings" json:"settings,omitempty"`
	Mappings JSONObject `yaml:"mappings" json:"mappings,omitempty"`
}

// Ref names the index and its server.
func (i Index) Ref() TableRef { return TableRef{DB: i.DB, Table: i.Name} }

// Fields lists the fields of a node, or selects all its columns.
type Fields struct {
	All  bool  `json:"all,omitempty"`
	List Pairs `json:"list,omitempty"`
}

// UnmarshalYAML decodes a mapping or the word all, which is the only scalar that structureChecker accepts here.
func (f *Fields) UnmarshalYAML(node *yaml.Node) error {
	f.All = node.Kind == yaml.ScalarNode
	return f.List.UnmarshalYAML(node)
}

// JSONObject is a free-form mapping, held as JSON text for the search server.
type JSONObject string

// UnmarshalYAML converts a mapping to JSON with sorted keys.
func (o *JSONObject) UnmarshalYAML(node *yaml.Node) error {
	var object map[string]any
	if err := node.Decode(&object); err != nil {
		return err
	}
	encoded, err := json.Marshal(object)
	if err != nil {
		return fmt.Errorf("line %d: this mapping is not valid JSON; use string keys and finite numbers", node.Line)
	}
	*o = JSONObject(encoded)
	return nil
}
