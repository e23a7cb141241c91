package source

import (
	"context"
	"time"

	"onesource/internal/errs"
	"onesource/internal/schema"
)

// Poller is a ChangeSource that compares tables at an interval. Its ReadCurrentOffset starts a full comparison at once.
type Poller interface {
	// GetInterval returns the time between two polls.
	GetInterval() time.Duration
	// Ping fails unless the server answers.
	Ping(ctx context.Context) error
	// GetPollStatus contacts no server.
	GetPollStatus() PollStatus
	// TrackReads makes later polls report each row that is read in a version that no poll sees. Only the leader may
	// call it, before it reads rows for a target.
	TrackReads()
	// TrackWrite is TrackReads for an apply that reads, and may correct, the rows of table by its own statements.
	TrackWrite(
		ctx context.Context, table *schema.Table, keys []schema.Key, apply func() (isCorrected bool, err error),
	) error
	// RequestPoll is ReadCurrentOffset for only the changes of tables.
	RequestPoll(ctx context.Context, tables []*schema.Table) (uint64, error)
	// ReadObservedOffset is ReadCurrentOffset for only the transactions whose rows were read for a watch with
	// SeparatesTransactions. It starts no poll if the latest ones have seen those rows.
	ReadObservedOffset(ctx context.Context) (uint64, error)
}

// PollStatus is the progress of a Poller. It is zero before the first poll has ended.
type PollStatus struct {
	// ComparedAt is when the latest full comparison began whose changes are all acknowledged.
	ComparedAt time.Time
	// Deadline is when the next poll should have ended.
	Deadline time.Time
}

// ReadRowsFunc is Reader.ReadRows.
type ReadRowsFunc func(ctx context.Context, query Query, filter Filter, visit func(schema.Row) error) error

// Unwrap returns the engine's own client of a reader, which a Poller wraps. Rows must be read through reader itself.
func Unwrap(reader Reader) Reader {
	if wrapper, ok := reader.(interface{ Unwrap() Reader }); ok {
		return wrapper.Unwrap()
	}
	return reader
}

type untrackedKey struct{}

// WithoutTracking returns a context for reads that decide no write, which a Poller then need not confirm.
func WithoutTracking(ctx context.Context) context.Context {
	return context.WithValue(ctx, untrackedKey{}, true)
}

// IsUntracked reports whether ctx descends from WithoutTracking.
func IsUntracked(ctx context.Context) bool { return ctx.Value(untrackedKey{}) != nil }

// NewKeylessProblem refuses a relation without a key. primaryKey describes the kind that the engine accepts.
func NewKeylessProblem(table *schema.Table, primaryKey string) *errs.Problem {
	const pollHint = "To read a master or a document's table by SELECT, give its database poll, as in poll: 1m, " +
		"and name its key, as in key: [id]."
	if table.IsView {
		return errs.NewProblem(table.DB, pollHint, "%s is a view, so it has no key and no change stream", table.Name)
	}
	hint := "Add " + primaryKey + ", or a unique index on NOT NULL columns. " + pollHint
	return errs.NewProblem(table.DB, hint, "table %s has no key, so its changes cannot be captured", table.Name)
}
