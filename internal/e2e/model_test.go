package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The owned columns of the model.
const (
	nameColumn = iota
	taxColumn
	priceColumn
	ownedCount
)

// model is the reference implementation of the correction rule, independent of the product's code.
// A value is represented by its text, or by the string NULL.
type model struct {
	customers map[int][ownedCount]string
	orders    map[int]*order
	cutOver   bool
	// ignoresPrice is set while the job file omits the price from set.
	ignoresPrice bool
	// clock counts the test's steps.
	clock int
}

// order keeps its identity when its key changes. A new row that reuses a key is a different order.
type order struct {
	customer int
	owned    [ownedCount]string
	// replaced holds, for each column, what onesource has overwritten since the cutover.
	replaced [ownedCount][]replacement
}

type replacement struct {
	at       int
	old, new string
}

const null = "NULL"

func (m *model) getMasterValue(o *order, column int) string {
	customer, found := m.customers[o.customer]
	if !found || (column == priceColumn && m.ignoresPrice) {
		return null
	}
	return customer[column]
}

// applyRule returns o with each non-NULL master value applied.
func (m *model) applyRule(o order) order {
	for column := range o.owned {
		value := m.getMasterValue(&o, column)
		if value != null {
			o.owned[column] = value
		}
	}
	return o
}

func (m *model) beginCutover() {
	m.cutOver = true
	for _, o := range m.orders {
		o.replaced = [ownedCount][]replacement{}
	}
	m.applyCorrections()
}

// applyCorrections applies the corrections that a caught-up stream must have applied.
func (m *model) applyCorrections() {
	for _, o := range m.orders {
		for column, expected := range m.applyRule(*o).owned {
			if m.cutOver && expected != o.owned[column] {
				o.replaced[column] = append(o.replaced[column],
					replacement{at: m.clock, old: o.owned[column], new: expected})
				o.owned[column] = expected
			}
		}
	}
}

// revertCorrections reverts the corrections made at or after the step since, newest first, while the row still holds
// the corrected value. shouldRevert selects the orders and columns.
func (m *model) revertCorrections(since int, shouldRevert func(o *order, column int) bool) {
	for _, o := range m.orders {
		for column, value := range o.owned {
			history := o.replaced[column]
			first := len(history)
			for first > 0 && history[first-1].at >= since && history[first-1].new == value && shouldRevert(o, column) {
				first--
				value = history[first].old
			}
			if value != o.owned[column] {
				o.replaced[column] = append(history,
					replacement{at: history[first].at, old: o.owned[column], new: value})
				o.owned[column] = value
			}
		}
	}
}

func (m *model) formatRows(view func(order) order) (rows []string) {
	for _, id := range slices.Sorted(maps.Keys(m.orders)) {
		o := view(*m.orders[id])
		rows = append(rows, fmt.Sprintf("%d|%s", id, strings.Join(o.owned[:], "|")))
	}
	return rows
}
