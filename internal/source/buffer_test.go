package source_test

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/schema"
	"onesource/internal/source"
)

// oversizedKey fills a buffer by itself.
var oversizedKey = schema.Key(strings.Repeat("k", 2<<20))

func TestBuffer_CollectsChangesByWatch(t *testing.T) {
	buffer := source.NewBuffer(3, source.Position{Offset: 10})
	first := source.Transaction{ID: 7, CommitTime: time.Unix(100, 0)}
	second := source.Transaction{ID: 8, CommitTime: time.Unix(200, 0)}
	event := source.RowEvent{Key: "c"}
	require.NoError(t, buffer.AddKey(t.Context(), first, 0, "a"))
	require.NoError(t, buffer.AddRowEvent(t.Context(), first, 1, event))
	require.NoError(t, buffer.AddKey(t.Context(), source.Transaction{}, 0, "b"))
	buffer.AddResync(second, 2)
	end := source.Position{Offset: 30, Token: "end"}
	buffer.AdvancePosition(end)
	buffer.AdvancePosition(source.Position{Offset: 20})

	assert.Equal(t, &source.Batch{
		Keys:           [][]schema.Key{{"a", "b"}, nil, nil},
		BulkKeys:       [][]schema.Key{nil, {event.Encode()}, nil},
		NeedsResync:    []bool{false, false, true},
		TransactionIDs: []uint64{7, 8},
		OldestCommit:   first.CommitTime,
		End:            end,
		HasCommit:      true,
	}, buffer.TakeBatch())
	assert.Equal(t, source.NewBuffer(3, end).TakeBatch(), buffer.TakeBatch())
	assert.EqualValues(t, 10, buffer.Acknowledged.Load())
}

func TestBuffer_GivesBulkPriorityToLargeTransactions(t *testing.T) {
	buffer := source.NewBuffer(1, source.Position{})
	for i := range 102 {
		require.NoError(t, buffer.AddKey(t.Context(), source.Transaction{}, 0, schema.Key(strconv.Itoa(i))))
	}
	buffer.AdvancePosition(source.Position{Offset: 1})
	require.NoError(t, buffer.AddKey(t.Context(), source.Transaction{}, 0, "next"))

	batch := buffer.TakeBatch()
	assert.Equal(t, []schema.Key{"100", "101"}, batch.BulkKeys[0])
	assert.Equal(t, []schema.Key{"99", "next"}, batch.Keys[0][99:])
}

func TestBuffer_BlocksProducerUntilTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		buffer := source.NewBuffer(1, source.Position{})
		buffer.TakeBatch() // must not unblock a later AddKey
		result := make(chan error, 1)
		go func() { result <- buffer.AddKey(t.Context(), source.Transaction{}, 0, oversizedKey) }()
		synctest.Wait()
		assert.Empty(t, result)
		assert.Len(t, buffer.NonEmpty, 1)
		assert.Len(t, buffer.FlushDue, 1)

		assert.Len(t, buffer.TakeBatch().Keys[0], 1)
		assert.NoError(t, <-result)
		assert.NoError(t, buffer.AddKey(t.Context(), source.Transaction{}, 0, "small"))
	})
}

func TestBuffer_WaitsAreCancellable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		buffer := source.NewBuffer(1, source.Position{})
		assert.ErrorIs(t, buffer.AddKey(ctx, source.Transaction{}, 0, oversizedKey), context.DeadlineExceeded)
		buffer.AdvancePosition(source.Position{Offset: 1})
		_, err := buffer.Flush(ctx)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestBufferFlush_WaitsForAcknowledgement(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		buffer := source.NewBuffer(1, source.Position{Offset: 10})
		buffer.AdvancePosition(source.Position{Offset: 20})
		flushed := make(chan uint64, 1)
		go func() {
			offset, err := buffer.Flush(t.Context())
			assert.NoError(t, err)
			flushed <- offset
		}()
		<-buffer.FlushDue
		assert.True(t, buffer.TakeBatch().AwaitsAcknowledgement)
		buffer.Acknowledged.Store(19)
		time.Sleep(time.Second)
		assert.Empty(t, flushed)
		buffer.Acknowledged.Store(20)
		assert.EqualValues(t, 20, <-flushed)
	})
}

func TestBufferRequestFlushAt_NotifiesOnce(t *testing.T) {
	buffer := source.NewBuffer(1, source.Position{})
	buffer.RequestFlushAt(20)
	buffer.AdvancePosition(source.Position{Offset: 19})
	assert.Empty(t, buffer.FlushDue)
	buffer.AdvancePosition(source.Position{Offset: 20})
	require.Len(t, buffer.FlushDue, 1)
	<-buffer.FlushDue
	buffer.AdvancePosition(source.Position{Offset: 21})
	assert.Empty(t, buffer.FlushDue)
	buffer.RequestFlushAt(5)
	assert.Len(t, buffer.FlushDue, 1, "an offset that was already reached is due at once")
}
