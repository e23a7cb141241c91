package poll

import (
	"context"
	"log/slog"
	"time"

	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// ReadChanges polls at once, and then at the interval. The watches are those of AddWatch.
func (s *Source) ReadChanges(
	ctx context.Context, start source.Position, _ []source.Watch, buffer *source.Buffer,
) error {
	out := &output{buffer: buffer, position: decodePosition(start)}
	// A poll that found nothing need not have been saved.
	if pollNumber := s.schedule.resume(out.position.pollNumber); pollNumber > out.position.pollNumber {
		out.position.pollNumber = pollNumber
		out.position.stepCount = 0
	}
	s.schedule.restart()
	for {
		next, err := s.schedule.beginAttempt(ctx)
		if err != nil {
			return err
		}
		if err := s.runPoll(ctx, &next, out); err != nil {
			s.schedule.recordFailure(next)
			return err
		}
		slog.DebugContext(ctx, "poll ended", "source", s.name, "full", next.isFull,
			"duration", time.Since(next.startTime))
		s.schedule.recordSuccess(next)
		buffer.AdvancePosition(out.position.encode())
	}
}

// runPoll returns once the changes are acknowledged, and in the digests. It sets next.isFull if every table was
// compared in full.
func (s *Source) runPoll(ctx context.Context, next *attempt, out *output) error {
	if err := s.digestMutex.Acquire(ctx, 1); err != nil {
		return context.Cause(ctx)
	}
	defer s.digestMutex.Release(1)

	startMicros, err := s.store.ReadClock(ctx, s.store)
	if err != nil {
		return err
	}
	out.transaction = source.Transaction{ID: next.pollNumber, CommitTime: next.startTime}
	out.eventCount = 0

	// readIDs has the tables that are compared in full. The ids precede the snapshot, which would otherwise be
	// older than some of the reads.
	readIDs := map[*table][]int64{}
	var tables []*table
	for _, t := range s.tables {
		isRequired := next.isFull || next.requestedTables[t]
		if !isRequired && !next.isDue {
			continue
		}
		tables = append(tables, t)
		if !isRequired && t.lastUpdate != nil {
			continue
		}
		t.reported.beginFullComparison()
		readIDs[t], err = s.store.ListUnconfirmedReads(ctx, t.digestID)
		if err != nil {
			return err
		}
	}
	err = s.compareTables(ctx, tables, out, func(c *comparison) error {
		if _, isFull := readIDs[c.table]; !isFull {
			return c.compareNewer(ctx)
		}
		if err := c.compareAll(ctx); err != nil {
			return err
		}
		return c.confirmReads(ctx, readIDs[c.table])
	})
	if err != nil {
		return err
	}

	for t := range readIDs {
		t.comparedAt = startMicros
	}
	next.isFull = len(readIDs) == len(s.tables)
	out.position.pollNumber++
	out.position.stepCount = 0
	if next.isFull {
		out.position.comparedAt = startMicros
	}
	if !out.hasChanges {
		return nil
	}
	// The next poll must be another transaction, also after a restart.
	out.hasChanges = false
	out.buffer.AdvancePosition(out.position.encode())
	_, err = out.buffer.Flush(ctx)
	return err
}

// compareTables calls compare for each of tables, in one snapshot. out is nil for tables that have no digest.
func (s *Source) compareTables(
	ctx context.Context, tables []*table, out *output, compare func(*comparison) error,
) error {
	if len(tables) == 0 {
		return nil
	}
	writer := &digestWriter{store: s.store, out: out}
	described := xslices.Map(tables, func(t *table) *schema.Table { return t.Table })
	err := s.db.WithSnapshot(ctx, described, func(readRows source.ReadRowsFunc) error {
		for _, t := range tables {
			if err := compare(&comparison{table: t, readRows: readRows, store: s.store, writer: writer}); err != nil {
				return t.explainError(err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return writer.flush(ctx)
}

// output passes the changes of a poll to the buffer, as one transaction.
type output struct {
	buffer      *source.Buffer
	position    position
	transaction source.Transaction
	eventCount  int64
	// hasChanges is set by a poll's first change, and needsFlush by each.
	hasChanges bool
	needsFlush bool
}

// addKey reports a row that has changed or is gone.
func (o *output) addKey(ctx context.Context, t *table, key schema.Key) error {
	o.markChanged()
	for _, watchIndex := range t.keyWatches {
		if err := o.buffer.AddKey(ctx, o.transaction, watchIndex, key); err != nil {
			return err
		}
	}
	return nil
}

// addInsert reports a key that the digest lacks. Its event has the last time at which the key was known to be absent,
// so it supersedes no history of the new row.
func (o *output) addInsert(ctx context.Context, t *table, key schema.Key) error {
	o.eventCount++
	absentAt := max(o.position.comparedAt, t.comparedAt)
	event := source.RowEvent{Key: key, Order: source.EventOrder{CommitTime: absentAt, Ordinal: o.eventCount}}
	for _, watchIndex := range t.eventWatches {
		if err := o.buffer.AddRowEvent(ctx, o.transaction, watchIndex, event); err != nil {
			return err
		}
	}
	return o.addKey(ctx, t, key)
}

func (o *output) addResync(t *table) {
	o.markChanged()
	for _, watchIndex := range t.keyWatches {
		o.buffer.AddResync(o.transaction, watchIndex)
	}
}

func (o *output) markChanged() {
	o.hasChanges = true
	o.needsFlush = true
}

// flush returns once every change so far is durably queued.
func (o *output) flush(ctx context.Context) error {
	if !o.needsFlush {
		return nil
	}
	o.needsFlush = false
	o.position.stepCount++
	o.buffer.AdvancePosition(o.position.encode())
	_, err := o.buffer.Flush(ctx)
	return err
}

// maxPendingBytes bounds the entries that a digestWriter holds.
const maxPendingBytes = 2 << 20

// digestWriter writes what a poll has found to the state. It does so only after the keys are durably queued, so a crash
// makes the next poll find them again.
type digestWriter struct {
	store *state.Store
	// out is nil if no key is reported.
	out       *output
	pending   map[state.DigestID]*pendingWrites
	byteCount int
}

type pendingWrites struct {
	buckets          []state.DigestBucket
	confirmedReadIDs []int64
	// version, unless it is nil, completes the digest.
	version *string
}

func (w *digestWriter) getPending(id state.DigestID) *pendingWrites {
	if w.pending == nil {
		w.pending = map[state.DigestID]*pendingWrites{}
	}
	if w.pending[id] == nil {
		w.pending[id] = &pendingWrites{}
	}
	return w.pending[id]
}

func (w *digestWriter) addBucket(ctx context.Context, id state.DigestID, bucket state.DigestBucket) error {
	pending := w.getPending(id)
	pending.buckets = append(pending.buckets, bucket)
	w.byteCount += len(bucket.Entries)
	if w.byteCount < maxPendingBytes {
		return nil
	}
	return w.flush(ctx)
}

// completeDigest must follow the last bucket of a full comparison.
func (w *digestWriter) completeDigest(id state.DigestID, version string) {
	w.getPending(id).version = &version
}

func (w *digestWriter) addConfirmedRead(id state.DigestID, readID int64) {
	pending := w.getPending(id)
	pending.confirmedReadIDs = append(pending.confirmedReadIDs, readID)
}

func (w *digestWriter) flush(ctx context.Context) error {
	if len(w.pending) == 0 {
		return nil
	}
	if w.out != nil {
		if err := w.out.flush(ctx); err != nil {
			return err
		}
	}
	pending := w.pending
	w.pending = nil
	w.byteCount = 0
	return w.store.RunFenced(ctx, state.Asynchronous, func(tx state.Querier) error {
		for id, writes := range pending {
			if err := w.store.SaveDigestBuckets(ctx, tx, id, writes.buckets); err != nil {
				return err
			}
			if err := w.store.DeleteUnconfirmedReads(ctx, tx, id, writes.confirmedReadIDs); err != nil {
				return err
			}
			if writes.version == nil {
				continue
			}
			if err := w.store.CompleteDigest(ctx, tx, id, *writes.version); err != nil {
				return err
			}
		}
		return nil
	})
}
