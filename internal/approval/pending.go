package approval

import (
	"context"
	"time"

	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

// Pending is an open hold. Its JSON keys are documented output.
type Pending struct {
	ID string `json:"id"`
	// Time is when the master committed the change, or when a full resync found it.
	Time   time.Time `json:"time"`
	DB     string    `json:"db"`
	Source string    `json:"source"`
	// IsResync is set for the differences that a full resync found.
	IsResync       bool  `json:"resync,omitempty"`
	LiveRowCount   int64 `json:"rows"`
	MasterRowCount int64 `json:"master_rows"`

	hold state.Hold
}

// HeldValue is one value of a master row that a hold would change. Its JSON keys are documented output.
type HeldValue struct {
	Master string     `json:"master"`
	Key    schema.Key `json:"key"`
	// Change is insert, update or delete.
	Change string `json:"change"`
	// Column is the master's column or expression.
	Column       string  `json:"column"`
	Old          *string `json:"old"`
	New          *string `json:"new"`
	LiveRowCount int64   `json:"rows"`
}

// VisitPending visits the open holds, oldest first.
func VisitPending(ctx context.Context, store *state.Store, visit func(Pending) error) error {
	return store.VisitOpenHolds(ctx, func(hold state.Hold) error {
		return visit(Pending{
			ID:             FormatID(store.DB, hold.ID),
			Time:           time.UnixMicro(hold.CommitTime).UTC(),
			DB:             store.DB,
			Source:         hold.DB,
			IsResync:       hold.TransactionID == 0,
			LiveRowCount:   hold.LiveRowCount,
			MasterRowCount: hold.MasterRowCount,
			hold:           hold,
		})
	})
}

// GetHoldID returns the number by which the state identifies the hold.
func (p Pending) GetHoldID() int64 { return p.hold.ID }

// VisitValues visits the held values of up to rowLimit master rows, in key order.
func (p Pending) VisitValues(
	ctx context.Context, store *state.Store, rowLimit int64, visit func(HeldValue) error,
) error {
	return store.VisitHeldRows(ctx, p.hold.ID, rowLimit, func(held state.HeldRow) error {
		label := p.hold.Mirrors[held.MirrorID]
		value := HeldValue{Master: label.Master, Key: held.Key, Change: "update", LiveRowCount: held.LiveRowCount}
		switch {
		case held.Old == nil:
			value.Change = "insert"
		case held.New == nil:
			value.Change = "delete"
		}
		for i, column := range label.Columns {
			if !held.HoldsColumn(i) {
				continue
			}
			value.Column = column
			value.Old = getValue(held.Old, i)
			value.New = getValue(held.New, i)
			if err := visit(value); err != nil {
				return err
			}
		}
		return nil
	})
}

func getValue(row schema.Row, index int) *string {
	if row == nil {
		return nil
	}
	return target.ToNullableString(row[index])
}
