package poll

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func runAttempt(t *testing.T, s *schedule) attempt {
	next, err := s.beginAttempt(t.Context())
	require.NoError(t, err)
	s.recordSuccess(next)
	return next
}

func TestSchedule_ComparesInFullAtEveryTenthPoll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSchedule(time.Minute)
		s.resume(1)
		startTime := time.Now()
		for i := range 21 {
			next := runAttempt(t, s)
			assert.Equal(t, time.Duration(i)*time.Minute, next.startTime.Sub(startTime))
			assert.Equal(t, i%10 == 0, next.isFull, i)
			assert.Equal(t, time.Duration(i/10*10)*time.Minute, s.getStatus().ComparedAt.Sub(startTime))
		}
	})
}

func TestSchedule_RequestNeedsPollThatBeginsLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSchedule(time.Hour)
		s.resume(1)
		running, err := s.beginAttempt(t.Context())
		require.NoError(t, err)
		requestedTable := &table{}
		offset := s.requestPoll([]*table{requestedTable})
		s.recordSuccess(running)
		assert.Less(t, s.getSettledOffset(), offset)

		requested := runAttempt(t, s)
		assert.True(t, requested.requestedTables[requestedTable])
		assert.False(t, requested.isDue)
		assert.Equal(t, running.startTime, requested.startTime)
		assert.Equal(t, offset, s.getSettledOffset())
		assert.Equal(t, time.Hour, runAttempt(t, s).startTime.Sub(running.startTime))
	})
}

func TestSchedule_FailedPollKeepsItsNumberAndWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSchedule(time.Hour)
		s.resume(7)
		failed, err := s.beginAttempt(t.Context())
		require.NoError(t, err)
		time.Sleep(time.Second)
		s.recordFailure(failed)
		s.restart()
		s.requestPoll(nil)

		retried := runAttempt(t, s)
		assert.Equal(t, failed.pollNumber, retried.pollNumber)
		assert.Equal(t, 5*time.Second, retried.startTime.Sub(failed.startTime))
	})
}
