package poll

import (
	"cmp"
	"context"
	"sync"
	"time"

	"onesource/internal/notify"
	"onesource/internal/source"
)

const (
	// fullComparisonPeriod makes every tenth poll of a table with updated_at a full comparison.
	fullComparisonPeriod = 10
	// retryDelayFactor bounds the share of time in which a failing poll loads the server.
	retryDelayFactor = 4
	maxRetryDelay    = 10 * time.Second
)

// schedule numbers the polls, and decides when each begins. It is safe for concurrent use.
type schedule struct {
	interval  time.Duration
	requested notify.Signal

	mutex sync.Mutex
	// pollNumber is that of the running poll, or else of the next. It is zero until resume.
	pollNumber uint64
	// isStarted is set from the first attempt of that poll on.
	isStarted bool
	// requestedNumber is the highest number that a caller waits for. Polls up to it are due at once.
	requestedNumber uint64
	// requestedTables holds the tables that were requested since the last attempt began.
	requestedTables map[*table]bool
	// incrementalCount is the number of polls that may still precede the next full comparison.
	incrementalCount int
	dueTime          time.Time
	// retryTime delays even a requested poll, after a failure.
	retryTime time.Time
	// fullDuration is how long the last full comparison took.
	fullDuration time.Duration
	status       source.PollStatus
}

// attempt is one try of a poll.
type attempt struct {
	pollNumber uint64
	startTime  time.Time
	// isDue is false if the poll was only requested. It then reads no table but the requested ones.
	isDue bool
	// requestedTables holds tables that must be compared in full.
	requestedTables map[*table]bool
	// isFull is set if every table is compared in full.
	isFull bool
}

func newSchedule(interval time.Duration) *schedule {
	return &schedule{interval: interval, requested: notify.NewSignal(), requestedTables: map[*table]bool{}}
}

// resume raises the poll number to savedNumber, and returns it. With no saved number it takes the clock's, so that
// no hold of an earlier stream has the id of a new poll.
func (s *schedule) resume(savedNumber uint64) uint64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.pollNumber = max(s.pollNumber, cmp.Or(savedNumber, uint64(time.Now().UnixMilli())))
	return s.pollNumber
}

func (s *schedule) isResumed() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.pollNumber != 0
}

// requestPoll returns the offset that follows a full comparison of tables which begins after the call.
func (s *schedule) requestPoll(tables []*table) uint64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, t := range tables {
		s.requestedTables[t] = true
	}
	s.requestedNumber = s.pollNumber
	if s.isStarted {
		s.requestedNumber++
	}
	s.requested.Notify()
	return computeOffset(s.requestedNumber + 1)
}

// getSettledOffset returns the offset that follows every poll that has begun.
func (s *schedule) getSettledOffset() uint64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.isStarted {
		return computeOffset(s.pollNumber + 1)
	}
	return computeOffset(s.pollNumber)
}

// restart makes the next poll a full comparison that is due at once.
func (s *schedule) restart() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.incrementalCount = 0
	s.dueTime = time.Time{}
}

// beginAttempt waits until a poll is due.
func (s *schedule) beginAttempt(ctx context.Context) (attempt, error) {
	for {
		next, delay := s.tryBeginAttempt()
		if delay <= 0 {
			return next, nil
		}
		select {
		case <-ctx.Done():
			return attempt{}, context.Cause(ctx)
		case <-s.requested:
		case <-time.After(delay):
		}
	}
}

// tryBeginAttempt returns a positive delay if no poll is due.
func (s *schedule) tryBeginAttempt() (attempt, time.Duration) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	isRequested := s.pollNumber <= s.requestedNumber
	delay := time.Until(s.retryTime)
	if !isRequested {
		delay = max(delay, time.Until(s.dueTime))
	}
	if delay > 0 {
		return attempt{}, delay
	}
	s.isStarted = true
	next := attempt{pollNumber: s.pollNumber, startTime: time.Now(), requestedTables: s.requestedTables}
	next.isDue = !next.startTime.Before(s.dueTime)
	next.isFull = next.isDue && s.incrementalCount == 0
	s.requestedTables = map[*table]bool{}
	return next, 0
}

func (s *schedule) recordFailure(failed attempt) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.retryTime = time.Now().Add(min(retryDelayFactor*time.Since(failed.startTime), maxRetryDelay))
}

// recordSuccess schedules the next poll one interval after the start of completed, so that a slow poll adds no lag.
func (s *schedule) recordSuccess(completed attempt) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.pollNumber++
	s.isStarted = false
	if !completed.isDue && !completed.isFull {
		return
	}
	s.incrementalCount--
	if completed.isFull {
		s.incrementalCount = fullComparisonPeriod - 1
		s.fullDuration = time.Since(completed.startTime)
		s.status.ComparedAt = completed.startTime
	}
	s.dueTime = completed.startTime.Add(s.interval)
	// A poll that finds changes scans a table three times, and an unchanged one once.
	const slowdownFactor = 4
	s.status.Deadline = time.Now().Add(max(time.Until(s.dueTime), 0) + slowdownFactor*s.fullDuration)
}

func (s *schedule) getStatus() source.PollStatus {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.status
}
