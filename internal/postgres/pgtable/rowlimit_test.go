package pgtable

import (
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"

	"onesource/internal/postgres"
)

var errStatementTimeout = &pgconn.PgError{Code: postgres.QueryCanceled}

func TestRowLimit_ShrinksOnlyOnStatementTimeout(t *testing.T) {
	var limit rowLimit
	limit.recordWrite(1000, 10*writeTimeout, nil)
	limit.recordWrite(1000, writeTimeout, &pgconn.PgError{Code: postgres.LockNotAvailable})
	assert.Equal(t, 1000, limit.getLimit())

	limit.recordWrite(1000, writeTimeout, errStatementTimeout)
	assert.Equal(t, 250, limit.getLimit())

	limit.recordWrite(2, writeTimeout, errStatementTimeout)
	assert.Equal(t, 1, limit.getLimit())
}

func TestRowLimit_DoublesAfterFastFullWrite(t *testing.T) {
	limit := rowLimit{limit: 300}
	limit.recordWrite(299, 0, nil)
	assert.Equal(t, 300, limit.getLimit())

	limit.recordWrite(300, 0, nil)
	assert.Equal(t, 600, limit.getLimit())

	limit.recordWrite(600, 0, nil)
	assert.Equal(t, maxRowsPerWrite, limit.getLimit())
}

func TestRowLimit_GrowsSlowlyNearTimeout(t *testing.T) {
	limit := rowLimit{limit: 100}
	for range 20 {
		limit.recordWrite(100, writeTimeout/2, nil)
	}
	assert.Equal(t, 100, limit.getLimit())

	limit.recordWrite(100, writeTimeout/2, nil)
	assert.Equal(t, 126, limit.getLimit())
}
