package status

import (
	"strings"
	"testing"
	"testing/synctest"

	"onesource/internal/health"
	"onesource/internal/testenv/golden"
)

func TestDatabase_Print(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	synctest.Test(t, func(t *testing.T) {
		database := newHealthyDatabase()
		database.Sources[0].Error = "connection refused"
		pipeline := &database.Pipelines[0]
		pipeline.Targets = pipeline.Targets[1:]
		pipeline.Targets[1].Error = "lock timeout\n  on \x1b[2Jorders_new"
		database.Sources[0].Stall = health.Stall{Code: health.SlotInUse, Detail: "pid 12 (\x1b[2J)"}
		pipeline.Targets[0].Stall = database.Sources[0].Stall
		pipeline.NextCommand = pipeline.suggestNextCommand(pipelineContext{hasLeader: true})
		var actual strings.Builder
		database.Print(&actual)
		golden.AssertEqual(t, "testdata/status.txt", actual.String())
	})
}
