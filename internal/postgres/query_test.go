package postgres

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/schema"
)

func TestDecodeCatalogRows_IgnoresCaseAndUnderscores(t *testing.T) {
	const encoded = `[{"base_type": "text", "is_enum": true, "notnull": true, "collation": null, "unknown": 1}]`
	var columns []schema.Column
	require.NoError(t, decodeCatalogRows([]byte(encoded), &columns))
	assert.Equal(t, []schema.Column{{BaseType: "text", IsEnum: true, NotNull: true}}, columns)
}

func TestNumberPlaceholders(t *testing.T) {
	assert.Equal(t, "SELECT $1, $2::int", numberPlaceholders("SELECT ?, ?::int"))
}

func TestArgs_EncodesEmptyStringAsNonNull(t *testing.T) {
	args := Args{""}
	assert.Equal(t, [][]byte{{}}, args.encode())
}
