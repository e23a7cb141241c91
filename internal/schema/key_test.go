package schema_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/schema"
)

func FuzzKey_RoundTrips(f *testing.F) {
	f.Add(`a,\`, "", "\x00客")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		key := schema.EncodeKey(schema.Row{[]byte(a), []byte(b), []byte(c)})
		require.Equal(t, []string{a, b, c}, key.DecodeStrings())
		expected := []schema.Key{key, "", schema.Key(a)}
		actual, err := schema.UnpackKeys(schema.PackKeys(expected))
		require.NoError(t, err)
		require.Equal(t, expected, actual)
		// Arbitrary bytes are either a list of keys or an error.
		keys, err := schema.UnpackKeys([]byte(a))
		if err == nil {
			require.LessOrEqual(t, len(schema.PackKeys(keys)), len(a))
		}
	})
}

func TestKey_StorageFormat(t *testing.T) {
	assert.Equal(t, schema.Key(`a\,b,,c\\`), schema.EncodeKey(schema.Row{[]byte("a,b"), {}, []byte(`c\`)}))
	assert.Equal(t, schema.Row{[]byte("1"), {}}, schema.Key("1,").DecodeRow(), "an empty value is not NULL")
	assert.Equal(t, []byte("\x0212\x00\x01x"), schema.PackKeys([]schema.Key{"12", "", "x"}))
	assert.NotNil(t, schema.PackKeys(nil))
}

func TestUnpackKeys_RejectsTruncatedInput(t *testing.T) {
	for _, packed := range []string{"\x01a\x05bc", "\x01a\x80"} {
		_, err := schema.UnpackKeys([]byte(packed))
		assert.ErrorContains(t, err, "invalid length at offset 2")
	}
}

func TestKeyCompare_SortsIntegersNumerically(t *testing.T) {
	keys := []schema.Key{"10", "9", "100", "11"}
	slices.SortFunc(keys, schema.Key.Compare)
	assert.Equal(t, []schema.Key{"9", "10", "11", "100"}, keys)
}

func TestSubtractKeys_KeepsFirstOccurrences(t *testing.T) {
	keys := []schema.Key{"3", "1", "3", "2", "1"}
	assert.Equal(t, []schema.Key{"3", "1", "2"}, schema.DeduplicateKeys(keys))
	assert.Equal(t, []schema.Key{"3", "2"}, schema.SubtractKeys(keys, []schema.Key{"1", "7"}))
}

func TestMakeKeyRanges_CoversAllKeys(t *testing.T) {
	low := new(schema.Key("10"))
	high := new(schema.Key("20"))
	expected := []schema.KeyRange{{Until: low}, {After: low, Until: high}, {After: high}}
	assert.Equal(t, expected, schema.MakeKeyRanges([]schema.Key{"10", "20"}))
	assert.Equal(t, []schema.KeyRange{{}}, schema.MakeKeyRanges(nil))
}

func TestParseKey(t *testing.T) {
	single := &schema.Table{Key: []schema.Column{{Name: "code"}}}
	composite := &schema.Table{Name: "line", Key: []schema.Column{{Name: "order_id"}, {Name: "number"}}}
	for _, test := range []struct {
		text     string
		table    *schema.Table
		expected schema.Key
	}{
		{text: "a,b", table: single, expected: `a\,b`},
		{text: `a\,b`, table: single, expected: `a\,b`},
		{text: "1,2", table: composite, expected: "1,2"},
		{text: "1,2,3", expected: "1,2,3"},
	} {
		actual, err := schema.ParseKey(test.text, test.table)
		require.NoError(t, err)
		assert.Equal(t, test.expected, actual)
	}
	_, err := schema.ParseKey("1", composite)
	assert.ErrorContains(t, err, `the key of line is order_id, number, which "1" does not match`)
}
