// Package poll finds the changed keys of a database by SELECT alone.
//
// The state holds a digest of each table: the key and a hash of each row, in buckets by the key's hash. A poll has the
// server sum the hashes, and fetches only the buckets whose sums differ. See reader.go for the rows that a worker reads
// between two polls.
package poll

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"onesource/internal/config"
	"onesource/internal/connect"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
)

// Database is what polling needs from an engine.
type Database interface {
	source.Reader
	// Identify fails unless the server answers.
	Identify(ctx context.Context) (connect.Identity, error)
	// DescribeRelation is DescribeTable, but also accepts a relation without a key.
	DescribeRelation(ctx context.Context, name string) (*schema.Table, error)
	// ReadTableAgain returns the current description of table, or nil if it no longer exists.
	ReadTableAgain(ctx context.Context, table *schema.Table) (*schema.Table, error)
	// CheckSelect returns a Problem unless the login may read columns of table.
	CheckSelect(ctx context.Context, table *schema.Table, columns []schema.Column) error
	// BuildRowHash returns SQL for a 64-bit hash of the exact values of columns. It is never NULL.
	BuildRowHash(columns []schema.Column) string
	// BuildKeyHash is BuildRowHash for a hash of which only the low bits are used.
	BuildKeyHash(key []schema.Column) string
	// BuildStorageVersion returns an aggregate that is cheaper than the hashes, and changes whenever columns of
	// table do. It returns "" if there is none.
	BuildStorageVersion(ctx context.Context, table *schema.Table, columns []schema.Column) (string, error)
	// WithSnapshot calls read with a function that reads tables as they were at one time.
	WithSnapshot(ctx context.Context, tables []*schema.Table, read func(source.ReadRowsFunc) error) error

	// Package document needs these of its readers.
	ComparesBytes(column schema.Column) bool
	HashValues(ctx context.Context, column schema.Column, values []string) ([]string, error)
	ClassifyInputError(err error) error
}

var (
	_ source.ChangeSource = (*Source)(nil)
	_ source.Poller       = (*Source)(nil)
)

// Source is the source.ChangeSource of one polled database. It creates nothing there.
type Source struct {
	// DropStream, unless it is nil, drops the objects with which the database was read before it was polled.
	DropStream func(context.Context) error

	db       Database
	name     string
	store    *state.Store
	schedule *schedule
	// tables holds each watched table once. It does not change after the last AddWatch.
	tables []*table
	// isTracking is set by TrackReads.
	isTracking atomic.Bool
	// digestMutex is held while digests are compared or written.
	digestMutex *semaphore.Weighted
}

// New returns the source of db, which the job file calls name. It does not connect.
func New(db Database, name string, store *state.Store, interval time.Duration) *Source {
	return &Source{
		db:          db,
		name:        name,
		store:       store,
		schedule:    newSchedule(interval),
		digestMutex: semaphore.NewWeighted(1),
	}
}

// AddWatch must be called for each watch, in order, before any other method that takes a table.
func (s *Source) AddWatch(watchIndex int, watch source.Watch) {
	t := s.findTable(watch.Table)
	if t == nil {
		t = newTable(s.db, watch)
		s.tables = append(s.tables, t)
	}
	t.addWatch(watchIndex, watch)
}

// findTable returns nil for a table that is not watched.
func (s *Source) findTable(described *schema.Table) *table {
	for _, t := range s.tables {
		if t.SQL == described.SQL && slices.Equal(t.Key, described.Key) {
			return t
		}
	}
	return nil
}

// selectTables returns those of described that are watched, each once.
func (s *Source) selectTables(described []*schema.Table) []*table {
	var tables []*table
	for _, description := range described {
		if t := s.findTable(description); t != nil && !slices.Contains(tables, t) {
			tables = append(tables, t)
		}
	}
	return tables
}

// Check looks for duplicate keys only in a table that has no digest, as each poll does in the others.
func (s *Source) Check(ctx context.Context, tables []*schema.Table) error {
	hasDigest, err := s.listDigests(ctx)
	if err != nil {
		return err
	}
	var problems []error
	for _, described := range tables {
		t := s.findTable(described)
		if t == nil {
			// Its pipeline is stopped, perhaps for this reason.
			problems = append(problems, s.db.CheckSelect(ctx, described, described.Key))
			continue
		}
		err := s.db.CheckSelect(ctx, t.Table, t.listReadColumns())
		if err == nil && t.IsKeyConfigured && !hasDigest[t.digestID.Table] {
			err = t.checkKeys(ctx, s.db.ReadRows)
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// listDigests is Store.ListDigests for state that may not exist yet, or have an earlier format.
func (s *Source) listDigests(ctx context.Context) (map[string]bool, error) {
	instanceID, err := s.store.ReadInstanceID(ctx)
	if err != nil || instanceID == "" || s.store.NeedsMigration() {
		return nil, err
	}
	return s.store.ListDigests(ctx, s.name)
}

// ListCreatedObjects returns none.
func (s *Source) ListCreatedObjects() []string { return nil }

// Publish deletes the digests of the other tables if removeOthers is set.
func (s *Source) Publish(ctx context.Context, tables []*schema.Table, removeOthers bool) error {
	if !removeOthers {
		return nil
	}
	unused, err := s.store.ListDigests(ctx, s.name)
	if err != nil {
		return err
	}
	for _, t := range s.selectTables(tables) {
		delete(unused, t.digestID.Table)
	}
	for name := range unused {
		if err := s.store.DeleteDigest(ctx, state.DigestID{DB: s.name, Table: name}); err != nil {
			return err
		}
	}
	return nil
}

// ReadFingerprints hashes each table's identity, columns and key.
func (s *Source) ReadFingerprints(ctx context.Context, tables []*schema.Table) ([]string, error) {
	fingerprints := make([]string, len(tables))
	for i, described := range tables {
		if first := slices.Index(tables, described); first < i {
			fingerprints[i] = fingerprints[first]
			continue
		}
		current, err := s.db.ReadTableAgain(ctx, described)
		if err != nil {
			return nil, err
		}
		if current != nil {
			definition := fmt.Sprint(current.ID, current.Columns, current.Key, schema.ListColumnNames(described.Key))
			fingerprints[i] = config.HashStrings(definition)
		}
	}
	return fingerprints, nil
}

// WaitForWriters gives each of tables a digest, unless it has one. A later poll then sees every open transaction.
func (s *Source) WaitForWriters(ctx context.Context, tables []*schema.Table) error {
	listMissing := func() ([]*table, error) {
		isComplete, err := s.store.ListDigests(ctx, s.name)
		hasDigest := func(t *table) bool { return isComplete[t.digestID.Table] }
		return slices.DeleteFunc(s.selectTables(tables), hasDigest), err
	}
	if missing, err := listMissing(); len(missing) == 0 || err != nil {
		return err
	}
	if err := s.digestMutex.Acquire(ctx, 1); err != nil {
		return context.Cause(ctx)
	}
	defer s.digestMutex.Release(1)
	// A poll may have built them meanwhile.
	missing, err := listMissing()
	if len(missing) == 0 || err != nil {
		return err
	}
	return s.compareTables(ctx, missing, nil, func(c *comparison) error { return c.compareAll(ctx) })
}

// StartAtSnapshot discards the digests. It returns no snapshot, as the next poll confirms the rows that are read.
func (s *Source) StartAtSnapshot(ctx context.Context) (source.Position, source.Snapshot, error) {
	if err := s.DropObjects(ctx); err != nil {
		return source.Position{}, "", err
	}
	now, err := s.store.ReadClock(ctx, s.store)
	if err != nil {
		return source.Position{}, "", err
	}
	return position{pollNumber: s.schedule.resume(0), comparedAt: now}.encode(), "", nil
}

// ExportSnapshot returns no snapshot.
func (s *Source) ExportSnapshot(context.Context) (source.Snapshot, error) { return "", nil }

// WaitUntilVisible returns at once, as a query has seen each change.
func (s *Source) WaitUntilVisible(context.Context, *source.Batch) error { return nil }

// ReadCurrentOffset starts a full comparison, and returns the offset that follows it.
func (s *Source) ReadCurrentOffset(ctx context.Context) (uint64, error) {
	return s.requestPoll(ctx, s.tables)
}

// RequestPoll also compares every table under approval if one of tables is, so that no transaction is split.
func (s *Source) RequestPoll(ctx context.Context, tables []*schema.Table) (uint64, error) {
	requested := s.selectTables(tables)
	if slices.ContainsFunc(requested, (*table).isReviewed) {
		requested = append(requested, s.listReviewedTables()...)
	}
	return s.requestPoll(ctx, requested)
}

func (s *Source) listReviewedTables() []*table {
	return slices.DeleteFunc(slices.Clone(s.tables), func(t *table) bool { return !t.isReviewed() })
}

func (s *Source) requestPoll(ctx context.Context, tables []*table) (uint64, error) {
	if err := s.Ping(ctx); err != nil {
		return 0, err
	}
	if !s.schedule.isResumed() {
		saved, err := s.readSavedPosition(ctx)
		if err != nil {
			return 0, err
		}
		s.schedule.resume(decodePosition(saved).pollNumber)
	}
	return s.schedule.requestPoll(tables), nil
}

// ReadObservedOffset returns the offset that follows the current poll, if the polls have seen each row that was read.
func (s *Source) ReadObservedOffset(ctx context.Context) (uint64, error) {
	hasUnseenVersion := func(t *table) bool { return t.reported.hasUnseenVersion() }
	if !s.schedule.isResumed() || slices.ContainsFunc(s.tables, hasUnseenVersion) {
		return s.requestPoll(ctx, s.listReviewedTables())
	}
	return s.schedule.getSettledOffset(), nil
}

func (s *Source) readSavedPosition(ctx context.Context) (source.Position, error) {
	checkpoints, err := s.store.ListCheckpoints(ctx)
	for _, checkpoint := range checkpoints {
		if checkpoint.DB == s.name {
			return checkpoint.Position, nil
		}
	}
	return source.Position{}, err
}

// MeasureRetention reports nothing, as the server retains nothing.
func (s *Source) MeasureRetention(context.Context, source.Position) (source.Retention, error) {
	return source.Retention{}, nil
}

// DropObjects deletes the digests, and drops the change stream that the saved position belongs to.
func (s *Source) DropObjects(ctx context.Context) error {
	saved, err := s.readSavedPosition(ctx)
	if err != nil {
		return err
	}
	if saved != (source.Position{}) && !IsPosition(saved) && s.DropStream != nil {
		if err := s.DropStream(ctx); err != nil {
			return fmt.Errorf("dropping the change stream that poll replaces: %w", err)
		}
	}
	return s.store.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
		return s.store.DeleteDigests(ctx, tx, s.name)
	})
}

// Ping uses a pooled connection.
func (s *Source) Ping(ctx context.Context) error {
	_, err := s.db.Identify(ctx)
	return err
}

// GetInterval returns the value of poll.
func (s *Source) GetInterval() time.Duration { return s.schedule.interval }

// GetPollStatus is safe to call during a poll.
func (s *Source) GetPollStatus() source.PollStatus { return s.schedule.getStatus() }
