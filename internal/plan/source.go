package plan

import (
	"context"
	"reflect"
	"slices"

	"onesource/internal/errs"
	"onesource/internal/poll"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/xslices"
)

// Source is the change stream of one database. Feeds is indexed like Watches.
type Source struct {
	DB      string
	Changes source.ChangeSource
	Watches []source.Watch
	Feeds   []Feed

	tables []*describedTable
}

// describedTable is a table as the builder found it.
type describedTable struct {
	reader source.Reader
	table  *schema.Table
	// describe reads the table's current description.
	describe func(context.Context) (*schema.Table, error)
}

// ListTables returns the table of each watch.
func (s *Source) ListTables() []*schema.Table {
	return xslices.Map(s.Watches, func(watch source.Watch) *schema.Table { return watch.Table })
}

// CanResumeAt is false for a position that was saved before poll was added to the database, or removed from it.
func (s *Source) CanResumeAt(position source.Position) bool {
	_, isPolled := s.Changes.(source.Poller)
	return poll.IsPosition(position) == isPolled
}

// FeedsAny reports whether the source feeds one of targets directly.
func (s *Source) FeedsAny(targets []*Target) bool {
	return slices.ContainsFunc(s.Feeds, func(feed Feed) bool { return slices.Contains(targets, feed.Target) })
}

// CheckCurrent returns errs.ErrReplan if a watched table is no longer as the builder found it.
func (s *Source) CheckCurrent(ctx context.Context) error {
	for _, described := range s.tables {
		current, err := described.describe(ctx)
		if errs.Is[*errs.Problem](err) {
			return errs.ErrReplan
		}
		if err != nil {
			return err
		}
		if !reflect.DeepEqual(current, described.table) {
			return errs.ErrReplan
		}
	}
	return nil
}
