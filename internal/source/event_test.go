package source_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/schema"
	"onesource/internal/source"
)

func TestRowEvent_StorageFormat(t *testing.T) {
	order := source.EventOrder{CommitTime: 1700, Ordinal: 2}
	for encoded, event := range map[schema.Key]source.RowEvent{
		`1700,2,0,7`:          {Order: order, Key: "7"},
		`1700,2,42,a\,b,c\,d`: {Order: order, TransactionID: 42, Key: "a,b", FormerKey: new(schema.Key("c,d"))},
		`1700,2,0,7,`:         {Order: order, Key: "7", FormerKey: new(schema.Key(""))},
	} {
		assert.Equal(t, encoded, event.Encode())
		decoded, err := source.DecodeRowEvent(encoded)
		require.NoError(t, err)
		assert.Equal(t, event, decoded)
	}
}

func TestDecodeRowEvent_RejectsCorruptInput(t *testing.T) {
	for _, encoded := range []schema.Key{"", "1700,2,7", "x,2,0,7", "1700,2,x,7"} {
		_, err := source.DecodeRowEvent(encoded)
		assert.ErrorContains(t, err, "corrupt row event")
	}
}

func TestEventOrder_ComparesCommitTimeFirst(t *testing.T) {
	order := source.EventOrder{CommitTime: 1, Ordinal: 9}
	assert.Negative(t, order.Compare(source.EventOrder{CommitTime: 2, Ordinal: 1}))
	assert.Positive(t, order.Compare(source.EventOrder{CommitTime: 1, Ordinal: 8}))
	assert.Zero(t, order.Compare(source.EventOrder{CommitTime: 1, Ordinal: 9}))
}
