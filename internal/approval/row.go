package approval

import (
	"slices"

	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// row is one master row under review.
type row struct {
	mirror *Mirror
	key    schema.Key
	// applied is the mirror's row, and master the master's. Either is nil if there is none.
	applied, master schema.Row
	// held is what the holds had of the row before the review.
	held []state.HeldRow
	// rejection is set if the master's row cannot be computed or stored, and so counts as absent.
	rejection *schema.RejectedRow
	// transactions holds those under review that changed the row.
	transactions []*transaction

	// stillHeld is the part of held that the master still has, and next is the master's row without that part.
	stillHeld []state.HeldRow
	next      schema.Row

	// replacesHeldInsert is set if next may still have values of an insert that was held.
	replacesHeldInsert bool
	// liveRowCount is the result of the last trial.
	liveRowCount int64
	// laterTransactionID, if it is set, identifies a transaction outside the review that may have written master.
	laterTransactionID *int64
}

func equalRows(a, b schema.Row) bool {
	return (a == nil) == (b == nil) && slices.EqualFunc(a, b, target.EqualValues)
}

// isChanged reports whether the master has a value that is neither applied nor held.
func (r *row) isChanged() bool { return !equalRows(r.applied, r.next) }

func (r *row) getChange() target.RowChange {
	return target.RowChange{Key: r.key, Old: r.applied, New: r.next}
}

// separateHeldValues sets stillHeld and next. A value stays held for as long as the master has it. Any other value is
// a new change, so a later write to a held row is reviewed by itself.
func (r *row) separateHeldValues() {
	r.stillHeld = nil
	r.replacesHeldInsert = false
	r.next = slices.Clone(r.master)
	for _, held := range r.held {
		switch {
		case held.New == nil:
			if r.master == nil {
				r.stillHeld = append(r.stillHeld, held)
				r.next = r.applied
			}
		case r.master == nil:
		case r.applied == nil:
			// No part of an inserted row can be applied without the rest, and a hold's values never change.
			if !equalRows(held.New, r.master) {
				r.replacesHeldInsert = true
				continue
			}
			held.Old = nil
			r.stillHeld = append(r.stillHeld, held)
			r.next = nil
		default:
			r.separateHeldColumns(held)
		}
	}
}

func (r *row) separateHeldColumns(held state.HeldRow) {
	remaining := held
	remaining.Old = slices.Clone(held.Old)
	if held.Old == nil {
		remaining.Old = slices.Clone(r.applied)
	}
	remaining.New = slices.Clone(remaining.Old)
	for i, value := range held.New {
		if held.HoldsColumn(i) && target.EqualValues(value, r.master[i]) {
			remaining.New[i] = value
			r.next[i] = r.applied[i]
		}
	}
	if !equalRows(remaining.Old, remaining.New) {
		r.stillHeld = append(r.stillHeld, remaining)
	}
}

// applyHeldValues returns stored with the change of held.
func applyHeldValues(stored schema.Row, held state.HeldRow) schema.Row {
	if stored == nil || held.New == nil {
		return held.New
	}
	result := slices.Clone(stored)
	for i, value := range held.New {
		if held.HoldsColumn(i) {
			result[i] = value
		}
	}
	return result
}

// listHeldWith returns stillHeld with the row's new change as a part of the hold holdID.
func (r *row) listHeldWith(holdID int64) []state.HeldRow {
	added := state.HeldRow{
		HoldID:       holdID,
		MirrorID:     r.mirror.ID,
		Key:          r.key,
		Old:          r.applied,
		New:          r.next,
		LiveRowCount: r.liveRowCount,
	}
	var others []state.HeldRow
	for _, held := range r.stillHeld {
		if held.HoldID != holdID {
			others = append(others, held)
			continue
		}
		added.New = applyHeldValues(r.next, held)
		added.LiveRowCount = max(added.LiveRowCount, held.LiveRowCount)
	}
	return append(others, added)
}

func equalHeldRows(a, b state.HeldRow) bool {
	return a.HoldID == b.HoldID && equalRows(a.Old, b.Old) && equalRows(a.New, b.New)
}

// findHold returns the hold of the first held transaction that changed the row, or nil. The master has only the row's
// last version, so the row is held if any of them is.
func (r *row) findHold() *state.Hold {
	for _, changer := range r.transactions {
		if changer.hold != nil {
			return changer.hold
		}
	}
	return nil
}

// needsApproval reports a row that holds its transaction whatever the limit, as it would carry held values
// to live rows.
func (r *row) needsApproval() bool { return r.replacesHeldInsert && r.liveRowCount > 0 }

// isApplied reports whether the review writes the row to the mirror.
func (r *row) isApplied() bool {
	return r.isChanged() && r.findHold() == nil && r.laterTransactionID == nil
}

// isDeferred reports whether the row is left to the review of a later transaction.
func (r *row) isDeferred() bool { return r.laterTransactionID != nil && r.findHold() == nil }

func filterRows(rows []*row, isIncluded func(*row) bool) []*row {
	var included []*row
	for _, r := range rows {
		if isIncluded(r) {
			included = append(included, r)
		}
	}
	return included
}

func groupByMirror(rows []*row) map[*Mirror][]*row {
	groups := map[*Mirror][]*row{}
	for _, r := range rows {
		groups[r.mirror] = append(groups[r.mirror], r)
	}
	return groups
}

func listKeys(rows []*row) []schema.Key {
	return xslices.Map(rows, func(r *row) schema.Key { return r.key })
}

func sumLiveRows(rows []*row) int64 {
	var rowCount int64
	for _, r := range rows {
		rowCount += r.liveRowCount
	}
	return rowCount
}
