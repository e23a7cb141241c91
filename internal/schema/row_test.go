package schema_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/schema"
)

func TestRowClone_SharesNoMemoryAndKeepsNulls(t *testing.T) {
	row := schema.Row{[]byte("ab"), nil, {}, []byte("c")}
	clone := row.Clone()
	row[0][0] = 'X'
	_ = append(clone[0], 'Y')
	assert.Equal(t, schema.Row{[]byte("ab"), nil, {}, []byte("c")}, clone)
}

func TestRowEncodeKeyAt_RejectsNull(t *testing.T) {
	row := schema.Row{[]byte("a"), nil, []byte("b")}
	key, ok := row.EncodeKeyAt([]int{2, 0})
	assert.True(t, ok)
	assert.Equal(t, schema.Key("b,a"), key)
	_, ok = row.EncodeKeyAt([]int{0, 1})
	assert.False(t, ok)
}

func TestRowAppendCopyLine_EscapesDelimiters(t *testing.T) {
	row := schema.Row{[]byte("a\tb\r\n\x00"), nil, {}, []byte(`\N`)}
	expected := "previous\n" + `a\tb\r\n\0` + "\t" + `\N` + "\t\t" + `\\N` + "\n"
	assert.Equal(t, expected, string(row.AppendCopyLine([]byte("previous\n"))))
}
