package binlog

import (
	"testing"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/schema"
	"onesource/internal/source"
)

func newInsertEvent(rows ...[]eventValue) *replication.RowsEvent {
	return &replication.RowsEvent{ColumnCount: uint64(len(rows[0])), Rows: rows}
}

// newUpdateEvent treats a nil value as a column that the row image omits.
func newUpdateEvent(rows ...[]eventValue) *replication.RowsEvent {
	event := newInsertEvent(rows...)
	event.ColumnBitmap2 = []byte{0xff}
	for _, row := range rows {
		var skipped []int
		for i, value := range row {
			if value == nil {
				skipped = append(skipped, i)
			}
		}
		event.SkippedColumns = append(event.SkippedColumns, skipped)
	}
	return event
}

func routeEvent(t *testing.T, r route, event *replication.RowsEvent) *source.Batch {
	t.Helper()
	buffer := source.NewBuffer(1, source.Position{})
	require.NoError(t, r.handleRows(t.Context(), event, source.Transaction{}, buffer))
	return buffer.TakeBatch()
}

func newKeyRoute() route {
	decode := newKeyDecoder(nil, newColumn("int"))
	return route{minColumnCount: 3, columnIndexes: []int{2, 0}, keyDecoders: []keyDecoder{decode, decode}}
}

func TestHandleRows_AddsKeys(t *testing.T) {
	for name, test := range map[string]struct {
		event    *replication.RowsEvent
		expected []schema.Key
	}{
		"insert": {
			event:    newInsertEvent([]eventValue{1, "a", 2}, []eventValue{3, "b", 4}),
			expected: []schema.Key{"2,1", "4,3"},
		},
		"minimal update": {
			event:    newUpdateEvent([]eventValue{1, nil, 2}, []eventValue{nil, "b", nil}),
			expected: []schema.Key{"2,1"},
		},
		"minimal update of the key": {
			event:    newUpdateEvent([]eventValue{1, nil, 2}, []eventValue{9, nil, nil}),
			expected: []schema.Key{"2,1", "2,9"},
		},
	} {
		batch := routeEvent(t, newKeyRoute(), test.event)
		assert.Equal(t, test.expected, batch.Keys[0], name)
		assert.False(t, batch.NeedsResync[0], name)
	}
}

func TestHandleRows_ResyncsIfKeyIsUnknown(t *testing.T) {
	for name, event := range map[string]*replication.RowsEvent{
		"undecoded rows":     {ColumnCount: 3},
		"too few columns":    newInsertEvent([]eventValue{1, 2}),
		"another type":       newInsertEvent([]eventValue{"1", "a", 2}),
		"omitted key column": newInsertEvent([]eventValue{1, "a", 2}, []eventValue{nil, "b", 4}),
	} {
		assert.True(t, routeEvent(t, newKeyRoute(), event).NeedsResync[0], name)
	}
}

func TestHandleRows_ResyncsIfUpdateMayCascade(t *testing.T) {
	cascadeRoute := route{minColumnCount: 2, columnIndexes: []int{0}, cascade: &cascade{onUpdate: true}}
	for name, test := range map[string]struct {
		event    *replication.RowsEvent
		expected bool
	}{
		"insert":          {event: newInsertEvent([]eventValue{1, "a"})},
		"same value":      {event: newUpdateEvent([]eventValue{1, "a"}, []eventValue{1, "b"})},
		"column not set":  {event: newUpdateEvent([]eventValue{1, nil}, []eventValue{nil, "b"})},
		"changed value":   {event: newUpdateEvent([]eventValue{1, "a"}, []eventValue{2, "a"}), expected: true},
		"no before value": {event: newUpdateEvent([]eventValue{nil, "a"}, []eventValue{1, nil}), expected: true},
	} {
		assert.Equal(t, test.expected, routeEvent(t, cascadeRoute, test.event).NeedsResync[0], name)
	}
}
