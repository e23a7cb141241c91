package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestProperty_DocumentsMatchNestedLoopJoin(t *testing.T) {
	t.Parallel()
	for name, getURL := range selectNamedVariants(t, sourceURLGetters) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rapid.Check(t, func(t *rapid.T) {
				f := newDocumentFixtureOn(t, getURL(t))
				drawNumber := func() int { return 1 + percentGenerator.Draw(t, "number")%5 }
				command := f.StartCommand("backfill")
				for range 5 {
					for range 40 {
						statement := documentWrites[percentGenerator.Draw(t, "write")%len(documentWrites)]
						_ = f.erp.TryExec(fillPlaceholders(statement, drawNumber))
					}
					command.Kill()
					f.MustRun("backfill", "stream --until-caught-up")
					require.Equal(t, buildExpectedDocuments(f.erp), f.index.ReadDocuments())
					command = f.StartCommand("stream")
					if percentGenerator.Draw(t, "running") < 60 {
						command.WaitForLog("streaming")
					}
				}
			})
		})
	}
}
