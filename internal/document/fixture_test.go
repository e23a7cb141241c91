package document

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/document/processor"
	"onesource/internal/schema"
	"onesource/internal/search"
	"onesource/internal/state"
	"onesource/internal/target"
)

var testLimits = target.Limits{Workers: 1, Throttle: func(context.Context, int) error { return nil }}

// fixture connects targets to in-memory tables, state and index.
type fixture struct {
	t      *testing.T
	tables memoryReader
	store  *memoryStore
	server *memoryIndex
	index  search.Index
}

func newFixture(t *testing.T) *fixture {
	server, index := startMemoryIndex(t, "orders")
	tables := memoryReader{
		"orders": newMemoryTable("orders", 1, []string{"id integer", "customer_id integer", "code text"},
			"1|10|a", "2|10|B", "3|NULL|NULL"),
		"customer": newMemoryTable("customer", 1, []string{"id bigint", "name text"}, "10|Acme"),
		"line": newMemoryTable("line", 1, []string{"id integer", "order_id integer", "product_id integer"},
			"100|1|7", "101|1|8", "102|2|7"),
		"product": newMemoryTable("product", 1, []string{"id integer", "price numeric"}, "7|1.10"),
		"tag":     newMemoryTable("tag", 2, []string{"order_id integer", "label text"}, "1|new", "1|x,y"),
		"coupon":  newMemoryTable("coupon", 1, []string{"code citext", "percent integer"}, "A|5"),
	}
	return &fixture{t: t, tables: tables, store: &memoryStore{}, server: server, index: index}
}

func makePairs(keysAndValues ...string) config.Pairs {
	var pairs config.Pairs
	for i := 0; i < len(keysAndValues); i += 2 {
		pairs = append(pairs, config.Pair{Key: keysAndValues[i], Value: keysAndValues[i+1]})
	}
	return pairs
}

// makeNode returns a node with one field for each column.
func makeNode(table string, columns ...string) config.Node {
	node := config.Node{DB: "erp", Table: table}
	for _, column := range columns {
		node.Fields.List = append(node.Fields.List, config.Pair{Key: column, Value: column})
	}
	return node
}

func makeCustomerLookup(field string) config.Lookup {
	return config.Lookup{Node: makeNode("customer", "name"), Field: field, Match: makePairs("customer_id", "id")}
}

func makeCouponLookup() config.Lookup {
	return config.Lookup{Node: makeNode("coupon", "percent"), Match: makePairs("code", "code")}
}

// makeLinesArray returns an order's lines, each with its product's price.
func makeLinesArray() config.Nested {
	line := makeNode("line", "id")
	line.Lookups = []config.Lookup{{Node: makeNode("product", "price"), Match: makePairs("product_id", "id")}}
	return config.Nested{Node: line, Field: "lines", Match: makePairs("id", "order_id")}
}

func makeTagsArray() config.Nested {
	return config.Nested{Node: makeNode("tag"), Field: "tags", Match: makePairs("id", "order_id"), Value: "label"}
}

// makeSpec returns documents of the table orders with these columns.
func makeSpec(columns ...string) *config.Document {
	return &config.Document{Node: makeNode("orders", columns...), Index: config.Index{DB: "search", Name: "orders"}}
}

func (f *fixture) newTarget(spec *config.Document) *Target {
	return f.newPipelineTarget(spec, state.DocumentState{})
}

func (f *fixture) newPipelineTarget(spec *config.Document, documentState state.DocumentState) *Target {
	root, err := NewTree(f.t.Context(), spec, f.tables.openTable)
	require.NoError(f.t, err)
	pipeline := state.Pipeline{Definition: state.Definition{Document: spec}, DocumentState: documentState}
	result, err := NewTarget("d1_0", pipeline, root, f.index, &state.Store{}, &processor.Runtime{})
	require.NoError(f.t, err)
	f.t.Cleanup(result.Close)
	result.store = f.store
	result.clock = f.store
	result.IsRegistered = true
	return result
}

func (f *fixture) applyKeys(writer *Target, keys ...schema.Key) target.ApplyResult {
	result, err := writer.Apply(f.t.Context(), target.Batch{Keys: keys})
	require.NoError(f.t, err)
	return result
}

// collectKeys returns an EmitFunc that appends to keys.
func collectKeys(keys *[]schema.Key) target.EmitFunc {
	return func(emitted []schema.Key, _ state.Priority) error {
		*keys = append(*keys, emitted...)
		return nil
	}
}

func parseObject(t *testing.T, text string) search.Object {
	var object search.Object
	require.NoError(t, json.Unmarshal([]byte(text), &object))
	return object
}

func formatJSON(t *testing.T, value any) string {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}
