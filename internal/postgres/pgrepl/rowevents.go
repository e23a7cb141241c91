package pgrepl

import (
	"context"

	"github.com/jackc/pglogrepl"

	"onesource/internal/schema"
	"onesource/internal/source"
)

// eventState is the decoder's state for one watch of row events, within one transaction.
type eventState struct {
	eventCount int64
	// deletedRelationID is the relation of the previous row change if that was a DELETE, and otherwise zero.
	deletedRelationID uint32
	deletedKey        schema.Key
}

// routeRowEvent reports an INSERT, and an UPDATE that changes the key. A DELETE needs no event: a key's history is
// superseded when the key is used again.
func (d *decoder) routeRowEvent(ctx context.Context, route route) error {
	state := &d.eventStates[route.watchIndex]
	previous := *state
	state.deletedRelationID = 0
	oldKey, hasOldKey := route.extractKey(d.row.oldRow)
	newKey, hasNewKey := route.extractKey(d.row.newRow)
	switch d.row.messageType {
	case pglogrepl.MessageTypeDelete:
		if hasOldKey {
			state.deletedRelationID = d.row.relationID
			state.deletedKey = oldKey
		}
		return nil
	case pglogrepl.MessageTypeUpdate:
		if !hasOldKey || !hasNewKey || oldKey == newKey {
			return nil
		}
		return d.addRowEvent(ctx, route.watchIndex, newKey, new(oldKey))
	default:
		if !hasNewKey {
			return nil
		}
		if previous.isPartitionMove(d.row.relationID, newKey) {
			return d.addRowEvent(ctx, route.watchIndex, newKey, new(previous.deletedKey))
		}
		return d.addRowEvent(ctx, route.watchIndex, newKey, nil)
	}
}

// isPartitionMove detects an UPDATE that moves a row to another partition, which the WAL has as a DELETE and then an
// INSERT. Such a row keeps the value of some key column, which distinguishes it from an unrelated row.
func (s eventState) isPartitionMove(insertedRelationID uint32, insertedKey schema.Key) bool {
	if s.deletedRelationID == 0 || s.deletedRelationID == insertedRelationID {
		return false
	}
	deletedValues := s.deletedKey.DecodeStrings()
	for i, value := range insertedKey.DecodeStrings() {
		if value == deletedValues[i] {
			return true
		}
	}
	return false
}

// addRowEvent takes keys in the stream's encoding. A key with no UTF-8 form has no history, so it is omitted.
func (d *decoder) addRowEvent(ctx context.Context, watchIndex int, newKey schema.Key, oldKey *schema.Key) error {
	key, isConvertible, err := d.transcoder.decodeKey(ctx, newKey)
	if err != nil {
		return err
	}
	if !isConvertible {
		return nil
	}
	event := source.RowEvent{Key: key, TransactionID: d.transaction.ID}
	if oldKey != nil {
		formerKey, isConvertible, err := d.transcoder.decodeKey(ctx, *oldKey)
		if err != nil {
			return err
		}
		if isConvertible {
			event.FormerKey = &formerKey
		}
	}
	state := &d.eventStates[watchIndex]
	state.eventCount++
	event.Order = source.EventOrder{CommitTime: d.transaction.CommitTime.UnixMicro(), Ordinal: state.eventCount}
	return d.buffer.AddRowEvent(ctx, d.transaction, watchIndex, event)
}
