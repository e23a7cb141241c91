package source

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"onesource/internal/schema"
)

// RowEvent reports that Key now identifies another row: an inserted one, or the one that had FormerKey.
type RowEvent struct {
	Order EventOrder
	// TransactionID is the engine's id of the transaction.
	TransactionID uint64
	Key           schema.Key
	FormerKey     *schema.Key
}

// EventOrder orders the events of one row. It is the same each time that a transaction is decoded.
type EventOrder struct {
	// CommitTime is in microseconds, by the database's clock.
	CommitTime int64
	// Ordinal counts the events of one table in one transaction, from 1.
	Ordinal int64
}

// Compare is negative if o comes before other.
func (o EventOrder) Compare(other EventOrder) int {
	return cmp.Or(cmp.Compare(o.CommitTime, other.CommitTime), cmp.Compare(o.Ordinal, other.Ordinal))
}

// Encode serializes the event for the queue. This is a storage format.
func (e RowEvent) Encode() schema.Key {
	fields := schema.Row{
		strconv.AppendInt(nil, e.Order.CommitTime, 10),
		strconv.AppendInt(nil, e.Order.Ordinal, 10),
		strconv.AppendUint(nil, e.TransactionID, 10),
		[]byte(e.Key),
	}
	if e.FormerKey != nil {
		fields = append(fields, []byte(*e.FormerKey))
	}
	return schema.EncodeKey(fields)
}

// DecodeRowEvent reverses Encode.
func DecodeRowEvent(encoded schema.Key) (RowEvent, error) {
	fields := encoded.DecodeStrings()
	if len(fields) < 4 {
		return RowEvent{}, fmt.Errorf("corrupt row event %q: %d fields, expected 4 or 5", encoded, len(fields))
	}
	event := RowEvent{Key: schema.Key(fields[3])}
	if len(fields) > 4 {
		event.FormerKey = new(schema.Key(fields[4]))
	}
	numbers := strings.Join(fields[:3], " ")
	_, err := fmt.Sscan(numbers, &event.Order.CommitTime, &event.Order.Ordinal, &event.TransactionID)
	if err != nil {
		return RowEvent{}, fmt.Errorf("corrupt row event %q: %w", encoded, err)
	}
	return event, nil
}
