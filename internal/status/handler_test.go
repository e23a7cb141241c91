package status

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"onesource/internal/health"
	"onesource/internal/plan"
	"onesource/internal/state"
	"onesource/internal/testenv/golden"
)

func newHealthyDatabase() Database {
	mirror := Target{Target: "mdm.customer", Kind: plan.KindMirror, Progress: 1}
	shadow := Target{
		Target: "erp.orders_new", Kind: plan.KindShadowTable, Progress: 1, LagSeconds: 1.5, QueuedCount: 1200,
		RejectedCount: 3, DifferenceCount: 4, VerifiedAt: time.Date(1999, 12, 31, 23, 0, 0, 0, time.UTC),
	}
	return Database{
		DB:      "erp",
		Leader:  "host:1",
		Sources: []Source{{DB: "mdm", RetainedBytes: 4096, UnreadBytes: 100}},
		Pipelines: []Pipeline{{
			Table: "erp.orders", Phase: state.BeforeCutover, Targets: []Target{mirror, mirror, shadow},
		}},
	}
}

func requestPath(database Database, runtime *plan.Runtime, path string) *httptest.ResponseRecorder {
	cache := newFakeCache(func(string) (Database, error) { return database, nil }, database.DB)
	response := httptest.NewRecorder()
	newHandler(cache, runtime).ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
	return response
}

func TestHandler_MetricsWithDuplicateMirror(t *testing.T) {
	runtime := &plan.Runtime{}
	runtime.AppliedCount.Store(7)
	runtime.CorrectedCount.Store(2)
	database := newHealthyDatabase()
	stalledMirror := &database.Pipelines[0].Targets[1]
	stalledMirror.LagSeconds = 7
	stalledMirror.Stall = health.Stall{Code: health.BlockedByLock, Detail: "pid 12"}
	response := requestPath(database, runtime, "/metrics")
	assert.Equal(t, http.StatusOK, response.Code)
	var actual strings.Builder
	for line := range strings.Lines(response.Body.String()) {
		if strings.Contains(line, "onesource_") {
			actual.WriteString(line)
		}
	}
	golden.AssertEqual(t, "testdata/metrics.txt", actual.String())
}

func TestHandler_MetricsOfHoldsCoverageAndCorrections(t *testing.T) {
	database := newHealthyDatabase()
	database.HoldCount = 2
	database.HeldRowCount = 900
	pipeline := &database.Pipelines[0]
	pipeline.Targets[2].AcknowledgedCount = 5
	pipeline.Coverage = []state.Coverage{
		{Master: "mdm.customer", Match: "code", MatchedCount: 664, UnmatchedCount: 166, NullCodeCount: 8},
	}
	pipeline.Corrections = []state.CorrectionCount{{Column: "name", Reason: state.ReasonUndo, ValueCount: 7}}
	lines := strings.Split(requestPath(database, &plan.Runtime{}, "/metrics").Body.String(), "\n")
	assert.Subset(t, lines, []string{
		`onesource_pending_changes{db="erp"} 2`,
		`onesource_held_rows{db="erp"} 900`,
		`onesource_acknowledged_rows{db="erp",kind="new table",table="erp.orders",target="erp.orders_new"} 5`,
		`onesource_coverage_rows{db="erp",master="mdm.customer",match="code",state="matched",table="erp.orders"} 664`,
		`onesource_coverage_rows{db="erp",master="mdm.customer",match="code",state="unmatched",table="erp.orders"} 166`,
		`onesource_coverage_rows{db="erp",master="mdm.customer",match="code",state="null_code",table="erp.orders"} 8`,
		`# TYPE onesource_corrections_total counter`,
		`onesource_corrections_total{column="name",db="erp",reason="undo",table="erp.orders"} 7`,
	})
}

func TestHandler_Readiness(t *testing.T) {
	assert.Equal(t, http.StatusOK, requestPath(newHealthyDatabase(), &plan.Runtime{}, "/readyz").Code)
	for name, makeUnhealthy := range map[string]func(*Database){
		"no leader":           func(d *Database) { d.Leader = "" },
		"failing source":      func(d *Database) { d.Sources[0].Error = "error" },
		"stopped pipeline":    func(d *Database) { d.Pipelines[0].Error = "error" },
		"failing target":      func(d *Database) { d.Pipelines[0].Targets[2].Error = "error" },
		"incomplete backfill": func(d *Database) { d.Pipelines[0].Targets[2].Progress = 0.5 },
		"lagging target":      func(d *Database) { d.Pipelines[0].Targets[2].LagSeconds = 31 },
		"lagging source":      func(d *Database) { d.Sources[0].LagSeconds = 31 },
		"lagging mirror of a paused pipeline": func(d *Database) {
			d.Pipelines[0].IsPaused = true
			d.Pipelines[0].Targets[0].LagSeconds = 31
		},
	} {
		database := newHealthyDatabase()
		makeUnhealthy(&database)
		assert.Equal(t, http.StatusServiceUnavailable, requestPath(database, &plan.Runtime{}, "/readyz").Code, name)
		assert.Equal(t, http.StatusOK, requestPath(database, &plan.Runtime{}, "/healthz").Code, name)
	}
}

func TestHandler_IsReadyWhilePaused(t *testing.T) {
	database := newHealthyDatabase()
	database.Pipelines[0].IsPaused = true
	database.Pipelines[0].Targets[2].LagSeconds = 3600
	assert.Equal(t, http.StatusOK, requestPath(database, &plan.Runtime{}, "/readyz").Code)
}
