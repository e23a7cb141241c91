package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
)

func TestPrintScripts_GroupsByDatabaseAndCommentsOutWarnings(t *testing.T) {
	captured := newTextOutput()
	a := &app{out: captured.out}
	a.printScripts([]*errs.Problem{
		{DB: "mdm", Message: "no privilege on a", Hint: "Grant it.", SQL: "GRANT reader TO cdc;"},
		{DB: "erp", Message: "no index on\nx", Hint: "Create it.", SQL: "CREATE INDEX\nON t (\rx);", IsWarning: true},
		{DB: "mdm", Message: "no privilege on b", Hint: "Grant it.", SQL: "GRANT reader TO cdc;"},
		{DB: "erp", Message: "no privilege on c", Hint: "Grant it.", SQL: "GRANT reader TO cdc;"},
		{DB: "erp", Message: "no privilege on d", Hint: "Grant it.", SQL: "GRANT SELECT ON d TO cdc;"},
	})
	require.NoError(t, captured.out.writer.Flush())
	assert.Equal(t, `-- Database erp
-- no privilege on d. Grant it.
GRANT SELECT ON d TO cdc;
-- no privilege on c. Grant it.
GRANT reader TO cdc;
-- no index on\nx. Create it.
-- CREATE INDEX
-- ON t (\rx);
-- Database mdm
-- no privilege on a. Grant it.
-- no privilege on b. Grant it.
GRANT reader TO cdc;
`, captured.stdout.String())
}
