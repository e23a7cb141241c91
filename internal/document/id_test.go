package document

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/schema"
)

func newKeyTable(columns ...string) *schema.Table {
	return newMemoryTable("orders", len(columns), columns).table
}

func TestIDTemplate_FormatsAndParses(t *testing.T) {
	tests := []struct {
		template string
		columns  []string
		key      schema.Key
		id       string
	}{
		{template: "", columns: []string{"a integer"}, key: "-7", id: "-7"},
		{template: "", columns: []string{"a text"}, key: `x\,y`, id: "x,y"},
		{template: "", columns: []string{"a text", "b text"}, key: `x\,y,z`, id: `x\,y,z`},
		{template: "{a}$orders", columns: []string{"a bigint"}, key: "7", id: "7$orders"},
		{template: "o:{b}-{a}", columns: []string{"a integer", "b text"}, key: "1,x-y", id: "o:x-y-1"},
		{template: "{a}-{b}", columns: []string{"a text", "b text"}, key: `x-y,z\\`, id: `x\-y-z\\`},
	}
	for _, test := range tests {
		template, err := newIDTemplate(test.template, newKeyTable(test.columns...))
		require.NoError(t, err)
		assert.Equal(t, test.id, template.formatID(test.key))
		key, ok := template.parseID(test.id)
		assert.True(t, ok, test.id)
		assert.Equal(t, test.key, key)
	}
}

func TestIDTemplate_RejectsForeignIDsAndKeys(t *testing.T) {
	template, err := newIDTemplate("{a}.orders", newKeyTable("a integer"))
	require.NoError(t, err)
	for _, id := range []string{"7", "07.orders", "x.orders", "7-orders", "7.orders\n", "7.invoices"} {
		_, ok := template.parseID(id)
		assert.False(t, ok, id)
	}
	assert.Empty(t, template.formatID("1,2"))
}

func TestNewIDTemplate_RejectsCollidingTemplates(t *testing.T) {
	table := newMemoryTable("orders", 2, []string{"a integer", "b integer", "c integer"}).table
	for _, text := range []string{"constant", "{a}", "{a}{b}", "{a}-{a}", "{a}-{b}-{a}", "{a}-{b}-{c}"} {
		_, err := newIDTemplate(text, table)
		assert.ErrorContains(t, err, "could collide: the key is a, b", text)
	}
}

func FuzzIDTemplate_RoundTripsKey(f *testing.F) {
	f.Add("x-y", `z\`, "-")
	f.Add("", "]", "^]")
	f.Fuzz(func(t *testing.T, a, b, separator string) {
		template, err := newIDTemplate("{b}"+separator+"{a}$t", newKeyTable("a text", "b text"))
		if err != nil || !utf8.ValidString(a) || !utf8.ValidString(b) {
			return
		}
		expected := schema.EncodeKey(schema.Row{[]byte(a), []byte(b)})
		actual, ok := template.parseID(template.formatID(expected))
		require.True(t, ok)
		require.Equal(t, expected, actual)
	})
}
