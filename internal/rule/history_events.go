package rule

import (
	"slices"

	"onesource/internal/schema"
	"onesource/internal/source"
)

// RecordGroup is the history records that one correction wrote for one row. Times are Unix microseconds.
type RecordGroup struct {
	// StoredKey and ChangedAt identify the records in the history table.
	StoredKey schema.Key
	ChangedAt string
	// Key is the row's key after the events so far, and Since is when the row got it.
	Key   schema.Key
	Since source.EventOrder
	// RekeyedAt is when StoredKey was read from the row, so it reflects every earlier key change.
	RekeyedAt int64
	// TransactionID is zero unless on_write wrote the records, inside that transaction of the application.
	TransactionID int64
	// SupersededAt is when another row got the key, or zero.
	SupersededAt int64
	isModified   bool
}

// DecodeRowEvents also returns every key that the events mention.
func DecodeRowEvents(encodedEvents []schema.Key) (events []source.RowEvent, keys []schema.Key, err error) {
	for _, encoded := range encodedEvents {
		event, err := source.DecodeRowEvent(encoded)
		if err != nil {
			return nil, nil, err
		}
		events = append(events, event)
		keys = append(keys, event.Key)
		if event.FormerKey != nil {
			keys = append(keys, *event.FormerKey)
		}
	}
	return events, keys, nil
}

// ReplayEvents applies events in commit order, and returns the groups that they moved or superseded.
func ReplayEvents(groups []*RecordGroup, events []source.RowEvent) []*RecordGroup {
	groupsByKey := map[schema.Key][]*RecordGroup{}
	for _, group := range groups {
		groupsByKey[group.Key] = append(groupsByKey[group.Key], group)
	}
	takeOlderGroups := func(key schema.Key, event source.RowEvent) []*RecordGroup {
		var older, remaining []*RecordGroup
		for _, group := range groupsByKey[key] {
			if group.isOlderThan(event) {
				older = append(older, group)
			} else {
				remaining = append(remaining, group)
			}
		}
		groupsByKey[key] = remaining
		return older
	}
	slices.SortStableFunc(events, func(a, b source.RowEvent) int { return a.Order.Compare(b.Order) })
	for _, event := range events {
		for _, group := range takeOlderGroups(event.Key, event) {
			// The event is the write that on_write corrected.
			if group.TransactionID != 0 && group.TransactionID == int64(event.TransactionID) {
				groupsByKey[group.Key] = append(groupsByKey[group.Key], group)
				continue
			}
			group.SupersededAt = event.Order.CommitTime
			group.isModified = true
		}
		if event.FormerKey == nil {
			continue
		}
		for _, group := range takeOlderGroups(*event.FormerKey, event) {
			group.Key = event.Key
			group.Since = event.Order
			group.isModified = true
			groupsByKey[group.Key] = append(groupsByKey[group.Key], group)
		}
	}
	return slices.DeleteFunc(groups, func(group *RecordGroup) bool { return !group.isModified })
}

// isOlderThan reports whether the group had its key before event, and does not reflect event yet.
func (g *RecordGroup) isOlderThan(event source.RowEvent) bool {
	isReflected := event.FormerKey != nil && event.Order.CommitTime < g.RekeyedAt
	return g.Since.Compare(event.Order) < 0 && !isReflected
}
