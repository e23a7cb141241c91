package approval

import (
	"context"
	"errors"
	"log/slog"
	"strconv"

	"golang.org/x/sync/semaphore"

	"onesource/internal/state"
	"onesource/internal/xslices"
)

const (
	// maxReviewKeys and maxReviewBytes bound the master rows that are in memory.
	maxReviewKeys  = state.MaxEntryKeys
	maxReviewBytes = 16 << 20
)

// Gate drains the queues of the mirrors of one master database, one source transaction at a time.
// It is safe for concurrent use.
type Gate struct {
	store   *state.Store
	db      string
	mirrors map[string]*Mirror
	// waitUntilQueued returns once every transaction that the master committed before the call is in the queues.
	waitUntilQueued func(context.Context) error

	// mutex guards the held rows, the mirrors and the fields below.
	mutex *semaphore.Weighted
	// keyLimit is below maxReviewKeys after rows that were too large for memory.
	keyLimit int
	// mayHaveHolds saves the lookups of holds while there is none.
	mayHaveHolds bool
}

// NewGate returns the gate of the mirrors of db.
func NewGate(store *state.Store, db string, mirrors []*Mirror, waitUntilQueued func(context.Context) error) *Gate {
	g := &Gate{
		store:           store,
		db:              db,
		mirrors:         map[string]*Mirror{},
		waitUntilQueued: waitUntilQueued,
		mutex:           semaphore.NewWeighted(1),
		keyLimit:        maxReviewKeys,
		mayHaveHolds:    true,
	}
	for _, mirror := range mirrors {
		g.mirrors[mirror.ID] = mirror
	}
	return g
}

// Lock waits until the gate is between two steps, and keeps it there until unlock is called.
func (g *Gate) Lock(ctx context.Context) (unlock func(), err error) {
	if err := g.mutex.Acquire(ctx, 1); err != nil {
		return nil, context.Cause(ctx)
	}
	return func() { g.mutex.Release(1) }, nil
}

// StepResult says what a step has left in the queues.
type StepResult struct {
	// HasAdvanced is false if nothing could be reviewed.
	HasAdvanced bool
	// IsWaiting is set if a transaction waits for a mirror or its full resync.
	IsWaiting bool
	// ResyncMirrorIDs holds the mirrors that have a full resync queued.
	ResyncMirrorIDs []string
}

// RunStep reviews the oldest small transactions, and then one page of the oldest large one.
func (g *Gate) RunStep(ctx context.Context) (StepResult, error) {
	unlock, err := g.Lock(ctx)
	if err != nil {
		return StepResult{}, err
	}
	defer unlock()
	queue, err := g.readQueue(ctx)
	if err != nil {
		return StepResult{}, err
	}
	result := StepResult{ResyncMirrorIDs: queue.resyncMirrorIDs, IsWaiting: len(queue.transactions) > 0}
	small, large, err := g.chooseTransactions(ctx, queue)
	if err != nil {
		return result, err
	}
	if len(small) > 0 {
		result.HasAdvanced = true
		err = g.reviewSmall(ctx, queue, small)
	}
	if large != nil && err == nil {
		result.HasAdvanced = true
		err = g.reviewLarge(ctx, queue, large)
	}
	return result, g.adaptKeyLimit(err)
}

// adaptKeyLimit also returns nil for an error that the next step resolves.
func (g *Gate) adaptKeyLimit(stepErr error) error {
	switch {
	case errors.Is(stepErr, errTooLarge):
		g.keyLimit = max(g.keyLimit/8, 1)
	case errors.Is(stepErr, errQueueChanged):
	case stepErr == nil:
		g.keyLimit = min(g.keyLimit+g.keyLimit/4+1, maxReviewKeys)
	default:
		return stepErr
	}
	return nil
}

// chooseTransactions returns the oldest transactions that fit in memory together, and the oldest that does not.
func (g *Gate) chooseTransactions(
	ctx context.Context, queue *queueSummary,
) (small []*transaction, large *transaction, err error) {
	var candidates []*transaction
	keyCount := 0
	for _, t := range queue.transactions {
		switch {
		case !queue.isReviewable(t):
		case t.keyCount > g.keyLimit:
			if large == nil {
				large = t
				candidates = append(candidates, t)
			}
		case keyCount+t.keyCount <= g.keyLimit:
			keyCount += t.keyCount
			candidates = append(candidates, t)
		}
	}
	if err := g.loadHolds(ctx, candidates); err != nil {
		return nil, nil, err
	}
	large = nil
	for _, t := range candidates {
		isPartlyCounted := t.hold != nil && !t.hold.IsOpen
		if !isPartlyCounted && t.keyCount <= g.keyLimit {
			small = append(small, t)
		} else if large == nil {
			large = t
		}
	}
	return small, large, nil
}

// loadHolds finds the transactions that are held already, as after their keys were delivered again.
func (g *Gate) loadHolds(ctx context.Context, transactions []*transaction) error {
	if !g.mayHaveHolds || len(transactions) == 0 {
		return nil
	}
	counts, err := g.store.CountHolds(ctx)
	if err != nil {
		return err
	}
	g.mayHaveHolds = counts.Total > 0
	ids := xslices.Map(transactions, func(t *transaction) int64 { return t.id })
	holds, err := g.store.FindTransactionHolds(ctx, g.db, ids)
	for _, t := range transactions {
		if hold, isHeld := holds[t.id]; isHeld {
			t.hold = &hold
		}
	}
	return err
}

// newHold returns a hold that has no id yet.
func (g *Gate) newHold(t *transaction) *state.Hold {
	g.mayHaveHolds = true
	labels := map[string]state.MirrorLabel{}
	for id, mirror := range g.mirrors {
		labels[id] = mirror.Table.DescribeColumns()
	}
	return &state.Hold{DB: g.db, TransactionID: t.id, CommitTime: t.watermark.CommitTime, Mirrors: labels}
}

// FormatID returns the id of a hold in the business database db, as commands show and take it.
func FormatID(db string, holdID int64) string {
	return db + "-" + strconv.FormatInt(holdID, 10)
}

func (g *Gate) logHold(ctx context.Context, holdID, liveRowCount int64) {
	slog.WarnContext(ctx, "a master change exceeds the approval limit, and is held", "db", g.store.DB, "source", g.db,
		"id", FormatID(g.store.DB, holdID), "rows", liveRowCount, "hint", "run onesource pending")
}
