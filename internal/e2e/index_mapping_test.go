package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

func TestJobMappings_OverrideGeneratedMappings(t *testing.T) {
	f := newItemFixture(t)
	f.writeJob(`, mappings: {properties: {type: {type: keyword}, properties: {type: keyword}, size.cm: {type: short},
  extra: {properties: {color: {type: keyword}, type: {type: long}}}}}`,
		", fields: {type: name, properties: name, extra: extra, size.cm: price}")
	f.MustRun("backfill", "verify", "backfill --rebuild")
	f.requireHitCount(`{"term": {"type": "Red Pens"}}`, 1)
	f.requireHitCount(`{"term": {"properties": "Red Pens"}}`, 1)
	f.requireHitCount(`{"term": {"extra.color": "red"}}`, 1)
	assert.Contains(t, f.getMappings(), `"cm":{"type":"short"}`)
}

func TestIndexCreation_AvoidsDataStreamTemplate(t *testing.T) {
	f := newItemFixture(t)
	t.Cleanup(func() {
		prefixed := *f.index
		prefixed.Name = "onesource-" + f.index.Name
		prefixed.Request(http.MethodDelete, "*", "")
	})
	f.putClusterObject("_index_template", `{"index_patterns": ["`+f.index.Name+`-*-*"], "data_stream": {}}`)
	f.MustRun("backfill", "backfill --rebuild", "verify")
	assert.Len(t, f.index.ReadDocuments(), 2)
}

// The proxy returns the errors that are reported for Elastic's serverless edition and for OpenSearch before 2.8.
func TestIndexCreation_OmitsUnsupportedFeatures(t *testing.T) {
	t.Parallel()
	f := &itemFixture{fixture: &fixture{Workspace: testenv.NewWorkspace(t)}}
	f.erp = f.AddDatabase("erp",
		testenv.NewDB(t, testenv.GetMariaDBURL(t), `CREATE TABLE item (id int PRIMARY KEY, n bigint unsigned);
		INSERT INTO item VALUES (1, 5), (2, 18446744073709551615)`))
	f.index = f.addIndex()
	proxy := newInterceptingProxy(t, f.index.URL, func(w http.ResponseWriter, _ *http.Request, body []byte) bool {
		reasons := map[string]string{
			"gc_deletes":    "Settings [index.gc_deletes] are not available when running in serverless mode",
			"unsigned_long": "No handler for type [unsigned_long] declared on field [n]",
		}
		for text, reason := range reasons {
			if strings.Contains(string(body), text) {
				w.WriteHeader(http.StatusBadRequest)
				fmt.Fprintf(w, `{"error": {"type": "illegal_argument_exception", "reason": %q}}`, reason)
				return true
			}
		}
		return false
	})
	proxy.Start()
	f.Databases["search"] = proxy.URL
	f.writeJob("", "")
	f.MustRun("backfill")
	f.erp.Exec("ALTER TABLE item ADD m bigint unsigned")
	f.CatchUp()
	f.index.RequireDocuments("1", `{"id": 1, "n": 5, "m": null}`)
	assert.Contains(t, f.listRejectedRows()["index 2"], "out of range")
}

func TestMappingEdit_NeverStallsLiveIndex(t *testing.T) {
	f := newItemFixture(t)
	var blocked atomic.Bool
	blockedRequests := make(chan struct{}, 1)
	proxy := newInterceptingProxy(t, f.index.URL, func(w http.ResponseWriter, r *http.Request, _ []byte) bool {
		if !blocked.Load() || !strings.Contains(r.URL.Path, "-onesource-") || !strings.HasSuffix(r.URL.Path, "/_bulk") {
			return false
		}
		select {
		case blockedRequests <- struct{}{}:
		default:
		}
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	proxy.Start()
	f.Databases["search"] = proxy.URL
	f.writeJob("", "")
	f.MustRun("backfill")
	for _, mapping := range []string{"{type: text, analyzer: english}", "{type: keyword}"} {
		f.writeJob(", mappings: {properties: {name: "+mapping+"}}", "")
		assert.Contains(t, f.RequireExit(2, "backfill").Stderr(), "--rebuild")
	}
	assert.Contains(t, f.MustRun("check").CombinedOutput(), "field name is mapped as text, and cannot become keyword")
	f.writeJob("", "")
	f.CatchUp()

	f.writeJob(", mappings: {properties: {name: {type: keyword}}}", "")
	blocked.Store(true)
	rebuild := f.StartCommand("backfill", "--rebuild")
	testenv.WaitUntil(t, "the rebuild writes to the new index", func() bool { return len(blockedRequests) > 0 })
	f.erp.Exec("UPDATE item SET name = 'Blue Ink' WHERE id = 2")
	f.waitForDocument("2", "Blue Ink")
	assert.Contains(t, f.getMappings(), `"name":{"type":"text"`)
	rebuild.Kill()
	blocked.Store(false)
	f.MustRun("backfill")
	f.requireHitCount(`{"term": {"name": "Blue Ink"}}`, 1)

	f.writeJob("", "")
	f.MustRun("backfill --rebuild")
	f.requireHitCount(`{"match": {"name": "ink"}}`, 1)
}

func TestColumnRetype_StopsUntilRebuild(t *testing.T) {
	f := newItemFixture(t)
	f.MustRun("backfill")
	f.erp.Exec("ALTER TABLE item ALTER price TYPE bigint, ALTER name TYPE varchar(50)")
	f.CatchUp()
	steps := []struct{ statements, reason, query string }{
		{statements: "ALTER TABLE item ALTER price TYPE numeric(9, 2); UPDATE item SET price = 10.75 WHERE id = 1",
			reason: "field price is mapped as long", query: `{"range": {"price": {"gt": 10.5, "lt": 11}}}`},
		{statements: "ALTER TABLE item ALTER name TYPE int USING id * 9",
			reason: "field name is mapped as text", query: `{"range": {"name": {"gt": 10}}}`},
	}
	for _, step := range steps {
		before := f.index.ReadDocuments()
		f.erp.Exec(step.statements)
		assert.Contains(t, f.RequireExit(1, "stream", "--until-caught-up").Stderr(), "backfill --rebuild")
		assert.Contains(t, f.MustRun("check").CombinedOutput(), step.reason)
		status := f.StartCommand("status")
		status.Wait()
		assert.Contains(t, status.CombinedOutput(), step.reason)
		assert.Equal(t, before, f.index.ReadDocuments())
		f.MustRun("backfill --rebuild")
		f.requireHitCount(step.query, 1)
	}
}
