package mysqltable

import (
	"context"
	"errors"
	"slices"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/xslices"
)

// CountRejected reads the table only if the definition or a mirror's row could reject one of its rows.
func (r *Rule) CountRejected(ctx context.Context) (int64, error) {
	mayReject, err := r.mayRejectRows(ctx)
	if err != nil || !mayReject {
		return 0, err
	}
	preview, err := r.CountRows(ctx)
	return preview.Rejected, err
}

func (r *Rule) mayRejectRows(ctx context.Context) (bool, error) {
	isExpression := func(side matchSide) bool { return side.isExpression }
	if r.scope != "true" || slices.ContainsFunc(r.listBusinessSides(), isExpression) ||
		slices.ContainsFunc(r.assignments, assignment.hasPartialCharset) {
		return true, nil
	}
	constraints, err := r.readConstraints(ctx)
	if err != nil || len(constraints) > 0 {
		return true, err
	}
	for _, m := range r.masters {
		for _, find := range []func(context.Context, *master) (bool, error){r.hasDuplicates, r.hasUnassignableValue} {
			if isFound, err := find(ctx, m); isFound || err != nil {
				return true, err
			}
		}
	}
	return false, nil
}

// hasDuplicates reports whether two rows of the mirror have one match value.
func (r *Rule) hasDuplicates(ctx context.Context, m *master) (bool, error) {
	if m.mirror.isMatchUnique() {
		return false, nil
	}
	columns := xslices.Map(m.mirror.match, func(typed typedColumn) string { return typed.column.SQL })
	query := templates.Render("select_duplicate", duplicateFields{Mirror: m.mirror.qualifyTable(), Columns: columns})
	found, err := r.backend.DB.Session().QueryString(ctx, query)
	return found != "", err
}

type duplicateFields struct {
	Mirror  string
	Columns []string
}

func (r *Rule) hasUnassignableValue(ctx context.Context, m *master) (bool, error) {
	err := m.mirror.ReadRows(ctx, nil, func(row schema.Row) error {
		for _, a := range r.assignments {
			if a.master == m && !a.isAssignable(row[a.valueIndex]) {
				return errs.ErrStopIteration
			}
		}
		return nil
	})
	if errors.Is(err, errs.ErrStopIteration) {
		return true, nil
	}
	return false, err
}

// isAssignable reports whether a master's value would be stored, or ignored.
func (a assignment) isAssignable(value []byte) bool {
	if value == nil {
		return !a.column.NotNull || a.master.onNull != config.OnNullClear
	}
	_, err := a.convert(value)
	return err == nil
}
