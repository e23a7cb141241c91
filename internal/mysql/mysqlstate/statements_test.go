package mysqlstate

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/state"
	"onesource/internal/testenv/golden"
)

// recordingQuerier records statements, and has no rows.
type recordingQuerier struct {
	statements []string
}

func (q *recordingQuerier) Exec(_ context.Context, statement string, _ ...any) error {
	q.statements = append(q.statements, statement)
	return nil
}

func (q *recordingQuerier) Query(ctx context.Context, _ func(state.ScanFunc) error, query string, _ ...any) error {
	return q.Exec(ctx, query)
}

func TestInsertReverseIndexRows_SplitsStatements(t *testing.T) {
	rows := make([]state.ReverseIndexRow, 2001)
	rows[2000] = state.ReverseIndexRow{IndexID: 1, Bucket: 2, Digest: -3, Entries: []byte("'\x00")}
	tx := &recordingQuerier{}
	require.NoError(t, New(nil, "job").InsertReverseIndexRows(t.Context(), tx, rows))

	require.Len(t, tx.statements, 2)
	assert.Equal(t, 2000, strings.Count(tx.statements[0], "(0, 0, 0, X'')"))
	expected := "INSERT IGNORE INTO onesource.job_" + state.ReverseIndexTable + " VALUES (1, 2, -3, X'2700')"
	assert.Equal(t, expected, tx.statements[1])
}

func TestIgnoreDuplicates_ChangesOnlyFirstKeyword(t *testing.T) {
	actual := New(nil, "job").IgnoreDuplicates("INSERT INTO t VALUES ('INSERT')")
	assert.Equal(t, "INSERT IGNORE INTO t VALUES ('INSERT')", actual)
}

func TestFormatLockName_MatchesEarlierReleases(t *testing.T) {
	backend := New(nil, "job")
	assert.Equal(t, "onesource.job_1", backend.formatLockName(state.LeaderLock))
	assert.Equal(t, "onesource.job_2", backend.formatLockName(state.CommandLock))
}

func TestDDL_MatchesGoldenFile(t *testing.T) {
	backend := New(nil, "job")
	statements := []string{
		backend.renderDDL("create_state_database"),
		backend.renderDDL("create_epoch_table"),
		completeDefinition("CREATE TABLE t (a $bytes, b $text)"),
		backend.renderDDL("drop_epoch_table"),
		backend.renderDDL("drop_state_database"),
	}
	golden.AssertEqual(t, "testdata/ddl.sql", strings.Join(statements, ";\n\n")+";\n")
}
