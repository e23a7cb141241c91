package rule

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/xslices"
)

func newInsertEvent(commitTime int64, key schema.Key) source.RowEvent {
	return source.RowEvent{Order: source.EventOrder{CommitTime: commitTime, Ordinal: 1}, Key: key}
}

func newMoveEvent(commitTime int64, formerKey, key schema.Key) source.RowEvent {
	event := newInsertEvent(commitTime, key)
	event.FormerKey = &formerKey
	return event
}

func TestReplayEvents(t *testing.T) {
	tests := []struct {
		name      string
		RekeyedAt int64
		events    []source.RowEvent
		expected  []string
	}{
		{
			name:     "insert reuses a key",
			events:   []source.RowEvent{newInsertEvent(20, "a")},
			expected: []string{"a -> a, superseded at 20"},
		},
		{
			name:   "insert precedes the record",
			events: []source.RowEvent{newInsertEvent(5, "a")},
		},
		{
			name:     "key moves onto another record's",
			events:   []source.RowEvent{newMoveEvent(20, "a", "b")},
			expected: []string{"a -> b, superseded at 0", "b -> b, superseded at 20"},
		},
		{
			name: "keys are exchanged, and events arrive out of order",
			events: []source.RowEvent{
				newMoveEvent(40, "x", "b"), newMoveEvent(20, "a", "x"), newMoveEvent(30, "b", "a"),
			},
			expected: []string{"a -> b, superseded at 0", "b -> a, superseded at 0"},
		},
		{
			name:      "stored key already reflects the move",
			RekeyedAt: 25,
			events:    []source.RowEvent{newMoveEvent(20, "a", "c")},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			groups := xslices.Map([]schema.Key{"a", "b"}, func(key schema.Key) *RecordGroup {
				since := source.EventOrder{CommitTime: 10}
				return &RecordGroup{StoredKey: key, Key: key, Since: since, RekeyedAt: test.RekeyedAt}
			})
			var actual []string
			for _, group := range ReplayEvents(groups, test.events) {
				text := fmt.Sprintf("%s -> %s, superseded at %d", group.StoredKey, group.Key, group.SupersededAt)
				actual = append(actual, text)
			}
			assert.Equal(t, test.expected, actual)
		})
	}
}

func TestReplayEvents_IsIdempotent(t *testing.T) {
	move := newMoveEvent(20, "a", "b")
	moved := &RecordGroup{StoredKey: "b", Key: "b", Since: move.Order}
	assert.Empty(t, ReplayEvents([]*RecordGroup{moved}, []source.RowEvent{move}))
}
