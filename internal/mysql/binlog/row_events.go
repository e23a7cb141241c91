package binlog

import (
	"context"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"onesource/internal/schema"
	"onesource/internal/source"
)

// eventOrderer gives each row event an order that rises along the binlog.
type eventOrderer struct {
	// latestTime is the greatest timestamp so far. A transaction's own is that of a statement's start, which can
	// precede the commits that it waited for.
	latestTime time.Time
	// ordinal is the offset of the current transaction, plus the number of its events so far.
	ordinal int64
}

func (o *eventOrderer) beginTransaction(tx source.Transaction) {
	if tx.CommitTime.After(o.latestTime) {
		o.latestTime = tx.CommitTime
	}
	o.ordinal = int64(tx.ID)
}

func (o *eventOrderer) takeOrder() source.EventOrder {
	o.ordinal++
	return source.EventOrder{CommitTime: o.latestTime.UnixMicro(), Ordinal: o.ordinal}
}

// handleRowEvents reports the inserts and key changes of event. It skips a row whose key cannot be decoded, for which
// the watch of the table's keys requests a resync.
func (d *decoder) handleRowEvents(ctx context.Context, r route, event *replication.RowsEvent) error {
	if !r.canReadRows(event) || event.Type() == replication.EnumRowsEventTypeDelete {
		return nil
	}
	imageCount := 1
	if isUpdate(event) {
		imageCount = 2
	}
	values := make(schema.Row, len(r.columnIndexes))
	keys := make([]schema.Key, imageCount)
	for images := range slices.Chunk(event.Rows, imageCount) {
		clear(values)
		for i, image := range images {
			if isComplete, err := r.decodeKey(ctx, image, values); !isComplete {
				return err
			}
			keys[i] = schema.EncodeKey(values)
		}
		rowEvent := source.RowEvent{Key: keys[imageCount-1]}
		if imageCount == 2 {
			if keys[0] == keys[1] {
				continue
			}
			rowEvent.FormerKey = new(keys[0])
		}
		rowEvent.Order = d.orderer.takeOrder()
		if err := d.buffer.AddRowEvent(ctx, d.transaction, r.watchIndex, rowEvent); err != nil {
			return err
		}
	}
	return nil
}
