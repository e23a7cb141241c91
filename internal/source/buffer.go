package source

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"onesource/internal/notify"
	"onesource/internal/retry"
	"onesource/internal/schema"
)

const (
	// maxBufferBytes bounds the keys in a Buffer, so memory use does not depend on the size of a transaction.
	maxBufferBytes = 2 << 20
	// keyOverheadBytes approximates the memory that a key takes besides its text.
	keyOverheadBytes = 24
	// transactionOverheadBytes approximates a TransactionKeys and its queue entry.
	transactionOverheadBytes = 200
	// MaxHighPriorityKeys is the number of keys of one transaction after which the rest get bulk priority.
	MaxHighPriorityKeys = 100
	// maxFlushPollInterval bounds the delay between an acknowledgement and the return of Flush.
	maxFlushPollInterval = 10 * time.Millisecond
)

// Buffer passes changes from one producer, which decodes the change stream, to one consumer, which enqueues them.
// A full buffer blocks the producer.
type Buffer struct {
	// NonEmpty is notified when the end position is set or the buffer is full.
	NonEmpty notify.Signal
	// FlushDue is notified when the producer is blocked, or has reached the offset given to RequestFlushAt.
	FlushDue notify.Signal
	// Acknowledged is the offset up to which the consumer has durably stored the changes.
	Acknowledged atomic.Uint64

	mutex       sync.Mutex
	batch       *Batch
	byteCount   int
	drained     notify.Signal
	flushOffset uint64
	// transactionKeyCount counts the keys since the last commit.
	transactionKeyCount int
	// hasUncommittedChange is set from a transaction's first change until its commit.
	hasUncommittedChange bool
	// separatesTransactions is indexed by watch.
	separatesTransactions []bool
}

// Transaction identifies the transaction that made a change.
type Transaction struct {
	// ID is zero if WaitUntilVisible need not wait for the transaction.
	ID         uint64
	CommitTime time.Time
}

// NewBuffer returns an empty buffer for watchCount watches, whose stream resumes at start.
func NewBuffer(watchCount int, start Position) *Buffer {
	buffer := &Buffer{
		NonEmpty: notify.NewSignal(),
		FlushDue: notify.NewSignal(),
		drained:  notify.NewSignal(),
		batch:    newBatch(watchCount, start),
	}
	buffer.separatesTransactions = make([]bool, watchCount)
	buffer.Acknowledged.Store(start.Offset)
	return buffer
}

func newBatch(watchCount int, end Position) *Batch {
	return &Batch{
		Keys:        make([][]schema.Key, watchCount),
		BulkKeys:    make([][]schema.Key, watchCount),
		NeedsResync: make([]bool, watchCount),
		End:         end,
	}
}

// AddKey adds the key of a changed row. If that fills the buffer, it blocks until TakeBatch.
func (b *Buffer) AddKey(ctx context.Context, tx Transaction, watchIndex int, key schema.Key) error {
	b.mutex.Lock()
	b.transactionKeyCount++
	keys := &b.batch.Keys[watchIndex]
	if b.transactionKeyCount > MaxHighPriorityKeys {
		keys = &b.batch.BulkKeys[watchIndex]
	}
	if b.separatesTransactions[watchIndex] {
		keys = b.findTransactionKeys(tx, watchIndex)
	}
	drained := b.appendKey(tx, keys, key)
	b.mutex.Unlock()
	return b.waitUntilDrained(ctx, drained)
}

// SeparateTransactions makes the buffer honor Watch.SeparatesTransactions. It must precede every other call.
func (b *Buffer) SeparateTransactions(watches []Watch) {
	for i, watch := range watches {
		b.separatesTransactions[i] = watch.SeparatesTransactions
	}
}

// findTransactionKeys adds an element to the batch's Transactions if it needs one. The caller holds the mutex.
func (b *Buffer) findTransactionKeys(tx Transaction, watchIndex int) *[]schema.Key {
	transactions := b.batch.Transactions
	for i := len(transactions) - 1; i >= 0 && transactions[i].TransactionID == tx.ID; i-- {
		if transactions[i].WatchIndex == watchIndex {
			return &transactions[i].Keys
		}
	}
	b.byteCount += transactionOverheadBytes
	b.batch.Transactions = append(b.batch.Transactions, TransactionKeys{TransactionID: tx.ID, WatchIndex: watchIndex})
	return &b.batch.Transactions[len(transactions)].Keys
}

// AddRowEvent is AddKey for a watch with RowEvents set. All events get bulk priority, which keeps them in order.
func (b *Buffer) AddRowEvent(ctx context.Context, tx Transaction, watchIndex int, event RowEvent) error {
	b.mutex.Lock()
	drained := b.appendKey(tx, &b.batch.BulkKeys[watchIndex], event.Encode())
	b.mutex.Unlock()
	return b.waitUntilDrained(ctx, drained)
}

// appendKey returns the signal to wait for if the buffer is now full, or else nil. The caller holds the mutex.
func (b *Buffer) appendKey(tx Transaction, keys *[]schema.Key, key schema.Key) notify.Signal {
	b.recordTransaction(tx)
	*keys = append(*keys, key)
	b.byteCount += len(key) + keyOverheadBytes
	if b.byteCount < maxBufferBytes {
		return nil
	}
	// The previous signal may hold a stale notification from an earlier TakeBatch.
	b.drained = notify.NewSignal()
	return b.drained
}

func (b *Buffer) waitUntilDrained(ctx context.Context, drained notify.Signal) error {
	if drained == nil {
		return nil
	}
	b.NonEmpty.Notify()
	b.FlushDue.Notify()
	select {
	case <-drained:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// AddResync records that any row of a watched table may have changed.
func (b *Buffer) AddResync(tx Transaction, watchIndex int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.recordTransaction(tx)
	b.batch.NeedsResync[watchIndex] = true
}

func (b *Buffer) recordTransaction(tx Transaction) {
	b.hasUncommittedChange = true
	if b.batch.OldestCommit.IsZero() {
		b.batch.OldestCommit = tx.CommitTime
	}
	ids := b.batch.TransactionIDs
	isRecorded := len(ids) > 0 && ids[len(ids)-1] == tx.ID
	if tx.ID != 0 && !isRecorded {
		b.batch.TransactionIDs = append(b.batch.TransactionIDs, tx.ID)
	}
}

// AdvancePosition records that every transaction before position has been added. The position never moves back.
func (b *Buffer) AdvancePosition(position Position) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.transactionKeyCount = 0
	if b.hasUncommittedChange {
		b.batch.HasCommit = true
		b.hasUncommittedChange = false
	}
	if position.Offset > b.batch.End.Offset {
		b.batch.End = position
	}
	b.NonEmpty.Notify()
	b.notifyIfFlushDue()
}

// Flush waits until the current end position is acknowledged, and returns its offset.
// An acknowledgement takes precedence over cancellation.
func (b *Buffer) Flush(ctx context.Context) (uint64, error) {
	b.mutex.Lock()
	endOffset := b.batch.End.Offset
	b.batch.AwaitsAcknowledgement = true
	b.mutex.Unlock()
	b.NonEmpty.Notify()
	b.FlushDue.Notify()

	isAcknowledged := func() bool { return b.Acknowledged.Load() >= endOffset }
	err := retry.Poll(ctx, maxFlushPollInterval, func() (bool, error) { return isAcknowledged(), nil })
	if isAcknowledged() {
		return endOffset, nil
	}
	return 0, err
}

// RequestFlushAt notifies FlushDue once, when the end position reaches offset. It replaces an earlier request.
func (b *Buffer) RequestFlushAt(offset uint64) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.flushOffset = offset
	b.notifyIfFlushDue()
}

func (b *Buffer) notifyIfFlushDue() {
	if b.flushOffset != 0 && b.batch.End.Offset >= b.flushOffset {
		b.flushOffset = 0
		b.FlushDue.Notify()
	}
}

// TakeBatch returns the buffered changes, empties the buffer and unblocks the producer.
func (b *Buffer) TakeBatch() *Batch {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	batch := b.batch
	b.batch = newBatch(len(batch.Keys), batch.End)
	b.byteCount = 0
	b.drained.Notify()
	return batch
}
