package status

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/health"
	"onesource/internal/plan"
	"onesource/internal/state"
)

// newPageDatabase returns a current database with one pipeline: a mirror, a shadow table and a staging table.
func newPageDatabase(name string) Database {
	targets := []Target{
		{ID: "m", Target: "mdm.customer", Kind: plan.KindMirror, Sources: []string{"mdm"}},
		{
			ID: "n", Target: name + ".orders_new", Kind: plan.KindShadowTable,
			Sources: []string{name}, Dependencies: []string{"m"},
		},
		{ID: "s", Target: "tidb.orders", Kind: plan.KindStaging, Dependencies: []string{"n"}},
	}
	for i := range targets {
		targets[i].Progress = 1
		targets[i].LagSeconds = 0.5
	}
	return Database{
		DB:      name,
		Leader:  "onesource stream app1:4117",
		IsReady: true,
		Sources: []Source{{DB: name, RetainedBytes: 1 << 20}, {DB: "mdm", RetainedBytes: 4096}},
		Pipelines: []Pipeline{{
			Table: name + ".orders", Phase: state.BeforeCutover, Targets: targets, NextCommand: "onesource cutover",
		}},
	}
}

func newTestPage(databases ...Database) *statusPage {
	return &statusPage{getDatabases: func() []Database { return databases }, maxLag: 30 * time.Second}
}

func requestPage(page *statusPage, address string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	page.ServeHTTP(response, httptest.NewRequest(http.MethodGet, address, nil))
	return response
}

func findSubmatches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestPage_ShowsPipeline(t *testing.T) {
	database := newPageDatabase("erp")
	database.Pipelines[0].Targets[1].QueuedCount = 1200
	database.Pipelines[0].Targets[2].QueuedCount = 34
	database.Pipelines[0].IsAbsent = true
	body := requestPage(newTestPage(database, newPageDatabase("crm")), "/").Body.String()
	for _, expected := range []string{"All current", "erp.orders", "before cutover", "onesource cutover", "1,234"} {
		assert.Contains(t, body, expected)
	}
	assert.Equal(t, 1, strings.Count(body, "absent from the job file"))
	var stages []string
	for _, stage := range findSubmatches(`(?s)<li>(.*?)</li>`, body)[3:] {
		stages = append(stages, strings.Join(findSubmatches(`title="(.*?)"`, stage), ", "))
	}
	expected := []string{"source erp, mirror mdm.customer", "new table erp.orders_new", "staging tidb.orders"}
	assert.Equal(t, expected, stages)
}

func TestPage_SelectsDatabase(t *testing.T) {
	page := newTestPage(newPageDatabase("erp"), newPageDatabase("crm"))
	assert.NotContains(t, requestPage(page, "/").Body.String(), `<tr class="target">`)
	body := requestPage(page, "/?db=crm").Body.String()
	assert.Equal(t, 3, strings.Count(body, `<tr class="target">`))
	assert.NotContains(t, body, "erp.orders")
	assert.Equal(t, http.StatusNotFound, requestPage(page, "/?db=other").Code)
}

func TestPage_ListsProblemsFirst(t *testing.T) {
	var databases []Database
	for i := range 30 {
		databases = append(databases, newPageDatabase(fmt.Sprintf("db%02d", i)))
	}
	databases[5].Pipelines[0].Targets[1].Progress = 0.4
	databases[9].Pipelines[0].Targets[1].RejectedCount = 1
	databases[20].Pipelines[0].Targets[2].LagSeconds = 31
	databases[29].Leader = ""
	body := requestPage(newTestPage(databases...), "/").Body.String()
	assert.Contains(t, body, "<title>2 failing, 1 with warnings · onesource</title>")
	names := findSubmatches(`<h2><a href="\?db=(\w+)"`, body)
	require.Len(t, names, 30)
	assert.Equal(t, []string{"db20", "db29", "db09", "db05", "db00"}, names[:5])
}

func TestPage_ClassifiesDatabase(t *testing.T) {
	stallTarget := func(lagSeconds float64, code health.Code) func(*Database) {
		return func(d *Database) {
			d.Pipelines[0].Targets[1].LagSeconds = lagSeconds
			d.Pipelines[0].Targets[1].Stall.Code = code
		}
	}
	resetProgress := func(d *Database) { d.Pipelines[0].Targets[1].Progress = 0 }
	for expected, edit := range map[condition]func(*Database){
		{severityCurrent, "Current", ""}:                      func(*Database) {},
		{severityPending, "Backfill", ""}:                     resetProgress,
		{severityWarning, "Paused", ""}:                       stallTarget(900, health.Paused),
		{severityWarning, "Lagging", health.QueueBacklog}:     stallTarget(6, health.QueueBacklog),
		{severityFailing, "Stalled", health.RowsLocked}:       stallTarget(31, health.RowsLocked),
		{severityFailing, "Stalled", ""}:                      stallTarget(31, "a code from a later version"),
		{severityFailing, "Stalled", health.LeaderFrozen}:     func(d *Database) { d.Stall.Code = health.LeaderFrozen },
		{severityFailing, "Failing", health.StateUnavailable}: func(d *Database) { d.Error = "error" },
		{severityFailing, "Failing", health.SourceFailing}:    func(d *Database) { d.Sources[1].Error = "error" },
		{severityFailing, "Stopped", health.PipelineStopped}:  func(d *Database) { d.Pipelines[0].Error = "error" },
	} {
		database := newPageDatabase("erp")
		edit(&database)
		assert.Equal(t, expected, viewBuilder{maxLag: 30 * time.Second}.buildDatabase(database).Condition)
	}
}

func TestPage_OmitsErrorText(t *testing.T) {
	const rowData = "110101199003071234"
	for _, code := range []health.Code{health.TargetFailing, rowData} {
		stall := health.Stall{Code: code, Detail: rowData}
		database := newPageDatabase("erp")
		database.Error = rowData
		database.Stall = stall
		database.Sources[0].Error = rowData
		database.Sources[0].Stall = stall
		database.Pipelines[0].Error = rowData
		database.Pipelines[0].Targets[1].Error = rowData
		database.Pipelines[0].Targets[1].Stall = stall
		body := requestPage(newTestPage(database), "/").Body.String()
		assert.NotContains(t, body, rowData)
		assert.Contains(t, body, "pipeline_stopped")
	}
}

func TestPage_EscapesNames(t *testing.T) {
	const name = "\"'></title></svg><script>x</script>&\x1b\u202e\xff"
	database := newPageDatabase(name)
	database.Leader = name
	database.Pipelines[0].NextCommand = name
	for _, page := range []*statusPage{newTestPage(database), newTestPage(database, newPageDatabase("erp"))} {
		body := requestPage(page, "/").Body.String()
		assert.Contains(t, body, "&lt;script&gt;x&lt;/script&gt;&amp;")
		for _, unexpected := range []string{"<script", `"'`, "\x1b", "\u202e", "\xff"} {
			assert.False(t, strings.Contains(body, unexpected), "the page contains %q", unexpected)
		}
	}
}

func TestPage_PolicyAllowsOnlyItsStylesheet(t *testing.T) {
	response := requestPage(newTestPage(newPageDatabase("erp")), "/")
	body := response.Body.String()
	hash := sha256.Sum256([]byte(findSubmatches(`(?s)<style>(.*)</style>`, body)[0]))
	assert.Contains(t, response.Header().Get("Content-Security-Policy"),
		"default-src 'none'; style-src 'sha256-"+base64.StdEncoding.EncodeToString(hash[:])+"';")
	assert.NotRegexp(t, `style=|src=|url\(|://|<form`, body)
}

func TestPage_SamplesLagWithoutRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		startTime := time.Now()
		page := newTestPage()
		page.getDatabases = func() []Database {
			database := newPageDatabase("erp")
			database.Pipelines[0].Targets[1].LagSeconds = time.Since(startTime).Seconds()
			return []Database{database}
		}
		go page.sampleLag(t.Context())
		time.Sleep(100*time.Minute + time.Second)
		samples := page.history.listSamples()
		require.Len(t, samples, 120)
		for i, sample := range samples {
			assert.InDelta(t, 70*60+15*(i+1), sample.seconds[seriesKey{db: "erp", pipeline: "erp.orders"}], 0)
		}
	})
}

func TestBuildPlot_ScalesAndLeavesGaps(t *testing.T) {
	key := seriesKey{db: "erp"}
	builder := viewBuilder{now: time.Now(), maxLag: 50 * time.Second}
	for _, sample := range []struct {
		age     time.Duration
		seconds float64
	}{{31 * time.Minute, 900}, {15 * time.Minute, 0}, {14*time.Minute + 30*time.Second, 100}, {15 * time.Second, 0}} {
		seconds := map[seriesKey]float64{key: sample.seconds}
		builder.samples = append(builder.samples, lagSample{takenAt: builder.now.Add(-sample.age), seconds: seconds})
	}
	assert.Equal(t, lagPlot{
		Line:        "M300,100 310,14 h0M595,100 600,57 h0",
		Area:        "M300,100 310,14 V100H300ZM595,100 600,57 V100H595Z",
		LimitY:      57,
		PeakSeconds: 100,
	}, builder.buildPlot(key, 50))
}

func TestFormatShortDuration(t *testing.T) {
	for seconds, expected := range map[float64]string{
		0.04: "0.0 s", 9.5: "9.5 s", 59.9: "59 s", 61: "1 min 1 s", 3725: "1 h 2 min", 400 * 86400: "400 d 0 h",
	} {
		assert.Equal(t, expected, formatShortDuration(seconds))
	}
}
