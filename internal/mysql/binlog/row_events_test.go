package binlog

import (
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/schema"
	"onesource/internal/source"
)

func TestEventOrderer_RisesAlthoughTimestampsFall(t *testing.T) {
	var orderer eventOrderer
	orderer.beginTransaction(source.Transaction{ID: 100, CommitTime: time.Unix(9, 0)})
	assert.Equal(t, source.EventOrder{CommitTime: 9e6, Ordinal: 101}, orderer.takeOrder())
	assert.Equal(t, source.EventOrder{CommitTime: 9e6, Ordinal: 102}, orderer.takeOrder())
	orderer.beginTransaction(source.Transaction{ID: 200, CommitTime: time.Unix(7, 0)})
	assert.Equal(t, source.EventOrder{CommitTime: 9e6, Ordinal: 201}, orderer.takeOrder())
}

func TestHandleRowEvents_ReportsInsertsAndKeyChanges(t *testing.T) {
	for name, test := range map[string]struct {
		event    *replication.RowsEvent
		expected []source.RowEvent
	}{
		"insert": {
			event: newInsertEvent([]eventValue{1, "a", 2}, []eventValue{3, "b", 4}),
			expected: []source.RowEvent{
				{Key: "2,1", Order: source.EventOrder{Ordinal: 1}}, {Key: "4,3", Order: source.EventOrder{Ordinal: 2}},
			},
		},
		"update of a value": {event: newUpdateEvent([]eventValue{1, nil, 2}, []eventValue{nil, "b", nil})},
		"minimal update of the key": {
			event: newUpdateEvent([]eventValue{1, nil, 2}, []eventValue{9, nil, nil}),
			expected: []source.RowEvent{
				{Key: "2,9", FormerKey: new(schema.Key("2,1")), Order: source.EventOrder{Ordinal: 1}},
			},
		},
		"fewer columns than the table": {event: newInsertEvent([]eventValue{1, "a"})},
	} {
		d := newTestDecoder()
		d.orderer.latestTime = time.Unix(0, 0)
		require.NoError(t, d.handleRowEvents(t.Context(), newKeyRoute(), test.event), name)
		var actual []source.RowEvent
		for _, encoded := range d.buffer.TakeBatch().BulkKeys[0] {
			event, err := source.DecodeRowEvent(encoded)
			require.NoError(t, err, name)
			actual = append(actual, event)
		}
		assert.Equal(t, test.expected, actual, name)
	}
}
