package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	"onesource/internal/source"
	"onesource/internal/state"
)

// probeTimeout is how long a server may take to answer a query of the monitor.
const probeTimeout = 4 * time.Second

// sourceProver shows up to which time a reader has queued every change of its source.
type sourceProver struct {
	reader   *reader
	isPolled bool

	// mutex guards the fields that a probe sets.
	mutex     sync.Mutex
	isProbing bool
	probeErr  error
	// offsets holds the server's answers, from the latest one that the reader has reached.
	offsets timeline[uint64]

	// watermarks holds, for each time that was proven, a sequence that follows the queue entries of its changes.
	// Only the monitor's goroutine uses it and currentAt.
	watermarks timeline[int64]
	currentAt  time.Time
	// comparisons and comparedAt are the same for the full comparisons of a polled source.
	comparisons timeline[int64]
	comparedAt  time.Time
}

// startProbe asks the server for its offset in the background, so that a slow server delays no other.
func (p *sourceProver) startProbe() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.isPolled || p.isProbing {
		return
	}
	p.isProbing = true
	readOffset := p.reader.source.Changes.ReadCurrentOffset
	// A peek writes nothing, but an offset in WAL that is not flushed is reached only after ReadCurrentOffset.
	inspector, canPeek := p.reader.source.Changes.(source.StreamInspector)
	if canPeek && p.hasReachedLastOffset() {
		readOffset = inspector.PeekCurrentOffset
	}
	go p.probe(p.reader.runner.ctx, readOffset)
}

func (p *sourceProver) probe(ctx context.Context, readOffset func(context.Context) (uint64, error)) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	// The time precedes the query, so the offset follows every change that was committed before it.
	startTime := time.Now()
	offset, err := readOffset(ctx)
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("no answer to a query within %s", probeTimeout)
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.isProbing = false
	p.probeErr = err
	if err == nil {
		p.offsets.add(startTime, offset)
	}
}

// hasReachedLastOffset needs mutex to be held.
func (p *sourceProver) hasReachedLastOffset() bool {
	return p.offsets.findLatest(p.reader.queuedOffset.Load()) == len(p.offsets)-1
}

// isSettled reports whether waiting longer could not improve the proof.
func (p *sourceProver) isSettled() bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return !p.isProbing && p.hasReachedLastOffset()
}

// advance records the latest time whose changes are all queued.
func (p *sourceProver) advance(store *state.Store) {
	if p.isPolled {
		p.advancePolled(store, p.reader.poller.GetPollStatus())
		return
	}
	// An offset proves nothing about the time since the stream last delivered: it may be connected to a former primary.
	// The reader stores this time after queuedOffset, so it is loaded first.
	deliveredAt := p.reader.getDeliveryTime()
	queuedOffset := p.reader.queuedOffset.Load()
	p.mutex.Lock()
	p.offsets.trim(queuedOffset)
	sampledAt := p.offsets.findTime(queuedOffset)
	p.mutex.Unlock()

	currentAt := getEarlier(sampledAt, deliveredAt)
	if currentAt.After(p.currentAt) {
		p.currentAt = currentAt
		p.watermarks.add(currentAt, store.NewWatermark(currentAt).Sequence)
	}
}

// getProbeResult returns the last probe's error, and how far the reader is from the last offset.
func (p *sourceProver) getProbeResult() (unreadBytes uint64, err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	queuedOffset := p.reader.queuedOffset.Load()
	if len(p.offsets) > 0 {
		unreadBytes = max(p.offsets[len(p.offsets)-1].position, queuedOffset) - queuedOffset
	}
	return unreadBytes, p.probeErr
}

func getEarlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
