package postgres

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/schema"
)

func TestRetryRecoveryConflicts_RepeatsOnlyConflictsWithoutEffect(t *testing.T) {
	conflict := &pgconn.PgError{Code: SerializationFailure}
	for name, test := range map[string]struct {
		isReplica     bool
		hasEffect     bool
		err           error
		expectedCalls int
	}{
		"conflict":     {isReplica: true, err: conflict, expectedCalls: 2},
		"visited rows": {isReplica: true, hasEffect: true, err: conflict, expectedCalls: 1},
		"other error":  {isReplica: true, err: errors.New("connection reset"), expectedCalls: 1},
		"primary":      {err: conflict, expectedCalls: 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			db := &DB{shared: &sharedState{}}
			db.shared.cluster.Store(&clusterIdentity{process: serverProcess{isInRecovery: test.isReplica}})
			callCount := 0
			err := db.retryRecoveryConflicts(t.Context(), func() (bool, error) {
				callCount++
				if callCount > 1 {
					return true, nil
				}
				return test.hasEffect, test.err
			})
			assert.Equal(t, test.expectedCalls, callCount, name)
			assert.Equal(t, test.expectedCalls == 1, err != nil, name)
		})
	}
}

func TestRowBuffer_WithholdsRowsUpToItsLimit(t *testing.T) {
	var firstValues []string
	buffer := rowBuffer{visit: func(row schema.Row) error {
		firstValues = append(firstValues, string(row[0]))
		return nil
	}}
	reused := schema.Row{[]byte("a")}
	require.NoError(t, buffer.addRow(reused))
	assert.Empty(t, firstValues)

	reused[0][0] = 'b'
	require.NoError(t, buffer.addRow(schema.Row{reused[0], make([]byte, maxBufferedBytes)}))
	require.NoError(t, buffer.addRow(schema.Row{[]byte("c")}))
	require.NoError(t, buffer.flush())
	assert.Equal(t, []string{"a", "b", "c"}, firstValues)
}
