package state

import (
	"cmp"
	"context"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"onesource/internal/schema"
	"onesource/internal/xslices"
)

// InputID identifies what the keys of a queue entry refer to. A positive id is one of the target's inputs.
type InputID int

const (
	// RepublishInput keys identify rows that a swap changed, and that logical subscribers have not received.
	RepublishInput InputID = -3
	// RowEventsInput keys are encoded source.RowEvent values, for the table's history.
	RowEventsInput InputID = -2
	// ResyncInput entries have no keys, and request a full resync of the target.
	ResyncInput InputID = -1
	// OwnInput keys are the keys of the target's own rows.
	OwnInput InputID = 0
)

// HashInputID returns a positive id that does not depend on the target's other inputs. Ids are stored.
func HashInputID(description ...string) InputID {
	checksum := crc32.ChecksumIEEE([]byte(strings.Join(description, "\x00")))
	return InputID(checksum>>2 + 1)
}

// Watermark identifies the source change that caused a queue entry. Follow-up entries inherit it.
// A target has caught up to a watermark when its queue has no entry with an earlier one.
type Watermark struct {
	Sequence int64
	// CommitTime is the commit time of the change, in Unix microseconds.
	CommitTime int64
	// Reason is empty for a change of the target's own table.
	Reason Reason
}

// Priority divides a queue in two, so that a large change does not starve small ones.
type Priority bool

// The priorities. Bulk entries yield to the others.
const (
	HighPriority Priority = false
	BulkPriority Priority = true
)

// QueueEntry is a list of keys in a target's queue.
type QueueEntry struct {
	TargetID  string
	Priority  Priority
	Watermark Watermark
	Input     InputID
	Keys      []schema.Key
	// TransactionID identifies the source's transaction, for a mirror under approval. It is zero if that is unknown.
	TransactionID int64

	// ID is set when the entry is read.
	ID int64
}

// MaxEntryKeys is the maximum number of keys in a stored queue entry.
const MaxEntryKeys = 5000

// OpenQueue resumes the sequence after the stored entries. A new leader must call it before NewWatermark or Enqueue.
func (s *Store) OpenQueue(ctx context.Context) error {
	maxIDs, err := s.queryAll(ctx, scanValue[int64], `SELECT coalesce(max(id), 0) FROM @queued_keys`)
	if err != nil {
		return err
	}
	s.lastSequence.Store(maxIDs[0])
	return nil
}

// NewWatermark returns a watermark that is later than every queued one.
func (s *Store) NewWatermark(commitTime time.Time) Watermark {
	return Watermark{Sequence: s.lastSequence.Add(1), CommitTime: commitTime.UnixMicro()}
}

// Enqueue appends entries to their queues, split at MaxEntryKeys. It skips entries without keys, except resyncs.
func (s *Store) Enqueue(ctx context.Context, tx Querier, entries ...QueueEntry) error {
	var rows []QueueEntry
	for _, entry := range entries {
		if entry.Input == ResyncInput {
			rows = append(rows, entry)
		}
		for keys := range slices.Chunk(entry.Keys, MaxEntryKeys) {
			entry.Keys = keys
			rows = append(rows, entry)
		}
	}
	listValues := func(entry QueueEntry) []any {
		return []any{
			entry.TargetID, bool(entry.Priority), s.lastSequence.Add(1),
			entry.Watermark.Sequence, entry.Watermark.CommitTime,
			int(entry.Input), len(entry.Keys), schema.PackKeys(entry.Keys),
			string(entry.Watermark.Reason), entry.TransactionID,
		}
	}
	return forEachValuesList(rows, listValues, func(list string, args []any) error {
		return s.exec(ctx, tx, `INSERT INTO @queued_keys VALUES `+list, args...)
	})
}

// ScheduleResync enqueues a full resync of a target.
func (s *Store) ScheduleResync(ctx context.Context, tx Querier, targetID string) error {
	return s.Enqueue(ctx, tx, NewResyncEntry(targetID, s.NewWatermark(time.Now())))
}

// NewResyncEntry returns the entry that requests a full resync of a target.
func NewResyncEntry(targetID string, watermark Watermark) QueueEntry {
	return QueueEntry{TargetID: targetID, Priority: BulkPriority, Input: ResyncInput, Watermark: watermark}
}

// ListPendingResyncs returns the ids of the targets that have a full resync in their queue.
func (s *Store) ListPendingResyncs(ctx context.Context) ([]string, error) {
	const sql = `SELECT DISTINCT target FROM @queued_keys WHERE input = ?`
	return s.queryAll(ctx, scanValue[string], sql, int(ResyncInput))
}

var peekQueueSQL = templates.Render("peek_queue", struct{}{}) +
	"\nUNION ALL\n" + templates.RenderFragment("peek_queue", struct{}{})

// PeekQueue returns the oldest entries of each priority, up to and including the one that reaches its key limit.
// There is no cursor, because entries commit out of order: each is returned again until DeleteQueueEntries.
func (s *Store) PeekQueue(
	ctx context.Context, targetID string, highPriorityKeyLimit, bulkKeyLimit int,
) ([]QueueEntry, error) {
	entries, err := s.queryAll(ctx, scanQueueEntry, peekQueueSQL,
		targetID, bool(HighPriority), highPriorityKeyLimit,
		targetID, bool(BulkPriority), bulkKeyLimit)
	// TiDB runs the parts of a query in parallel. An ORDER BY would make every server sort the keys' bytes too.
	slices.SortFunc(entries, compareQueueOrder)
	return entries, err
}

func compareQueueOrder(a, b QueueEntry) int {
	switch a.Priority {
	case b.Priority:
		return cmp.Compare(a.ID, b.ID)
	case HighPriority:
		return -1
	default:
		return 1
	}
}

const selectQueueEntries = `
	SELECT target, id, bulk, watermark, commit_time, reason, input, transaction_id, row_keys FROM @queued_keys `

func scanQueueEntry(scan ScanFunc, entry *QueueEntry) error {
	var isBulk bool
	var input int
	var reason string
	var packedKeys []byte
	err := scan(&entry.TargetID, &entry.ID, &isBulk, &entry.Watermark.Sequence, &entry.Watermark.CommitTime, &reason,
		&input, &entry.TransactionID, &packedKeys)
	if err != nil {
		return err
	}
	entry.Priority = Priority(isBulk)
	entry.Watermark.Reason = Reason(reason)
	entry.Input = InputID(input)
	entry.Keys, err = schema.UnpackKeys(packedKeys)
	return err
}

// ListResyncEntries returns the full resyncs in the queue of a target.
func (s *Store) ListResyncEntries(ctx context.Context, targetID string) ([]QueueEntry, error) {
	const sql = selectQueueEntries + `WHERE target = ? AND input = ?`
	return s.queryAll(ctx, scanQueueEntry, sql, targetID, int(ResyncInput))
}

// DeleteQueueEntries deletes one or more entries that were read from the queue of one target.
func (s *Store) DeleteQueueEntries(ctx context.Context, tx Querier, entries []QueueEntry) error {
	// The condition on bulk lets the server use the whole primary key.
	const sql = `DELETE FROM @queued_keys WHERE target = ? AND bulk IN (false, true) AND id IN `
	ids := xslices.Map(entries, func(entry QueueEntry) int64 { return entry.ID })
	return forEachInList(entries[0].TargetID, ids, func(list string, args []any) error {
		return s.exec(ctx, tx, s.DeleteByPrimaryKey(sql+list), args...)
	})
}

// Backlog summarizes one target's queue.
type Backlog struct {
	TargetID string
	// KeyCount counts a full resync as one key.
	KeyCount int64
	Oldest   Watermark
}

// ListBacklogs summarizes the queues that are not empty, from a single snapshot.
func (s *Store) ListBacklogs(ctx context.Context) ([]Backlog, error) {
	const sql = `
		SELECT target, sum(greatest(key_count, 1)), min(watermark), min(commit_time)
		FROM @queued_keys
		GROUP BY target`
	scanBacklog := func(scan ScanFunc, backlog *Backlog) error {
		return scan(&backlog.TargetID, &backlog.KeyCount, &backlog.Oldest.Sequence, &backlog.Oldest.CommitTime)
	}
	return s.queryAll(ctx, scanBacklog, sql)
}
