package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
)

func (r *reader) attachWithoutSnapshot(ctx context.Context) error {
	ctx, releaseSnapshot := context.WithCancel(ctx)
	defer releaseSnapshot()
	_, err := r.attach(ctx)
	return err
}

// attach prepares the change stream, and is idempotent. It returns a snapshot only if it started a new stream.
// The order matters: a publication must be older than its slot, and every write that neither of them caught
// must be visible before a row is read.
func (r *reader) attach(ctx context.Context) (source.Snapshot, error) {
	r.attachMutex.Lock()
	defer r.attachMutex.Unlock()
	if r.fingerprints.Load() != nil {
		return "", nil
	}
	if err := r.runner.Store.AddCheckpoint(ctx, r.source.DB); err != nil {
		return "", err
	}
	tables := r.source.ListTables()
	if err := r.publishTables(ctx, tables); err != nil {
		// If a table can no longer be published, a new graph stops only the pipelines that read it.
		return "", cmp.Or(r.source.CheckCurrent(ctx), err)
	}

	position := r.position
	var snapshot source.Snapshot
	if r.needsNewStream() {
		var err error
		position, snapshot, err = r.source.Changes.StartAtSnapshot(ctx)
		if err != nil {
			return "", err
		}
	}
	fingerprints, err := r.source.Changes.ReadFingerprints(ctx, tables)
	if err != nil {
		return "", err
	}
	if err := r.source.CheckCurrent(ctx); err != nil {
		return "", err
	}
	if err := r.saveFingerprints(ctx, fingerprints, position); err != nil {
		return "", err
	}
	r.position = position
	r.fingerprints.Store(&fingerprints)
	return snapshot, nil
}

// publishTables gives up removing other tables if one of them is locked. A later attach removes it.
func (r *reader) publishTables(ctx context.Context, tables []*schema.Table) error {
	const removalTimeout = time.Second
	const withRemoval, withoutRemoval = true, false
	changes := r.source.Changes
	// The tables of a stopped pipeline are unknown, so they must stay published.
	if !r.runner.Graph.IsHealthy() {
		return changes.Publish(ctx, tables, withoutRemoval)
	}
	if !r.runner.isService {
		return changes.Publish(ctx, tables, withRemoval)
	}
	removalCtx, cancel := context.WithTimeout(ctx, removalTimeout)
	defer cancel()
	err := changes.Publish(removalCtx, tables, withRemoval)
	if err == nil || removalCtx.Err() == nil {
		return err
	}
	return changes.Publish(ctx, tables, withoutRemoval)
}

func (r *reader) needsNewStream() bool {
	return r.position == source.Position{}
}

// saveFingerprints schedules a full resync of each target whose fingerprint has changed, or of all if the stream is
// new. The resyncs commit together with the fingerprints and the new stream's position, so a crash loses none.
func (r *reader) saveFingerprints(ctx context.Context, tableFingerprints []string, position source.Position) error {
	store := r.runner.Store
	saved, err := store.ListFingerprints(ctx)
	if err != nil {
		return err
	}
	changed := combineFingerprints(r.source, tableFingerprints)
	if !r.needsNewStream() {
		for t, fingerprint := range changed {
			if slices.Contains(saved, fingerprint) {
				delete(changed, t)
			}
		}
		if len(changed) == 0 {
			return nil
		}
	}
	// On a running stream only the affected targets wait, each before its backfill or resync.
	if r.needsNewStream() {
		if err := r.source.Changes.WaitForWriters(ctx, r.source.ListTables()); err != nil {
			return err
		}
	}
	defer r.runner.wakeFeeds(r.source.Feeds)
	return store.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
		for t, fingerprint := range changed {
			former, hasFormer := findFingerprint(saved, t.ID, r.source.DB)
			if t.State.IsBackfilled || hasFormer {
				watermark := r.runner.newWatermark()
				watermark.Reason = former.GetResyncReason()
				if err := store.Enqueue(ctx, tx, state.NewResyncEntry(t.ID, watermark)); err != nil {
					return err
				}
			}
			if err := store.SaveFingerprint(ctx, tx, fingerprint); err != nil {
				return err
			}
		}
		if !r.needsNewStream() {
			return nil
		}
		if !r.isPolled() {
			// The database may have been polled until now.
			if err := store.DeleteDigests(ctx, tx, r.source.DB); err != nil {
				return err
			}
		}
		return store.SavePosition(ctx, tx, r.source.DB, position, time.Now())
	})
}

// waitForWriters must precede a full read of the tables that feed targets.
// A transaction that began before its table was published is missing from the stream.
func (r *reader) waitForWriters(ctx context.Context, targets []*plan.Target) error {
	tables := r.listFeedingTables(targets)
	if len(tables) == 0 {
		return nil
	}
	return r.source.Changes.WaitForWriters(ctx, tables)
}

func (r *reader) listFeedingTables(targets []*plan.Target) []*schema.Table {
	var tables []*schema.Table
	for i, feed := range r.source.Feeds {
		if slices.Contains(targets, feed.Target) {
			tables = append(tables, r.source.Watches[i].Table)
		}
	}
	return tables
}

// combineFingerprints hashes, for each target, its definition and the fingerprints of the tables that feed it.
func combineFingerprints(src *plan.Source, tableFingerprints []string) map[*plan.Target]state.Fingerprint {
	partsByTarget := map[*plan.Target][]string{}
	for i, feed := range src.Feeds {
		if feed.IsRowEvents() {
			continue
		}
		t := feed.Target
		partsByTarget[t] = append(partsByTarget[t], tableFingerprints[i], t.DefinitionHash)
	}
	combined := map[*plan.Target]state.Fingerprint{}
	for t, parts := range partsByTarget {
		combined[t] = state.Fingerprint{TargetID: t.ID, DB: src.DB, Digest: config.HashStrings(parts...)}
	}
	return combined
}

func findFingerprint(saved []state.Fingerprint, targetID, db string) (state.Fingerprint, bool) {
	for _, fingerprint := range saved {
		if fingerprint.TargetID == targetID && fingerprint.DB == db {
			return fingerprint, true
		}
	}
	return state.Fingerprint{}, false
}

// checkFingerprints reads only the tables of the selected targets, so its cost does not grow with the rest of the job.
func (r *reader) checkFingerprints(ctx context.Context, isSelected func(*plan.Target) bool) error {
	attached := r.fingerprints.Load()
	if attached == nil || r.runner.fingerprintChecksSuspended.Load() {
		return nil
	}
	var tables []*schema.Table
	var expected []string
	for i, feed := range r.source.Feeds {
		table := r.source.Watches[i].Table
		if isSelected(feed.Target) && !slices.Contains(tables, table) {
			tables = append(tables, table)
			expected = append(expected, (*attached)[i])
		}
	}
	actual, err := r.source.Changes.ReadFingerprints(ctx, tables)
	if err != nil {
		return err
	}
	// The checks may have been suspended, for a swap, while the catalog was read.
	if slices.Equal(actual, expected) || r.runner.fingerprintChecksSuspended.Load() {
		return nil
	}
	return errs.ErrReplan
}
