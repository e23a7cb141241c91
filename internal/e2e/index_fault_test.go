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

func TestIndexFault_KeepsQueueAndAppearsInStatus(t *testing.T) {
	f := newItemFixture(t)
	f.MustRun("backfill")
	f.putClusterObject("_ingest/pipeline", `{"processors": [{"pipeline": {"name": "absent-inner"}}]}`)
	stream := f.StartStream()
	newSettingUpdate := func(name, value string) func() {
		return func() { f.index.Request(http.MethodPut, "/_settings", `{"index.`+name+`": `+value+`}`) }
	}
	newPostRequest := func(path string) func() { return func() { f.index.Request(http.MethodPost, path, "") } }
	faults := []struct {
		reason     string
		begin, end func()
	}{
		{
			reason: "[absent] does not exist",
			begin:  newSettingUpdate("default_pipeline", `"absent"`),
			end:    newSettingUpdate("default_pipeline", "null"),
		},
		{
			reason: "absent-inner",
			begin:  newSettingUpdate("final_pipeline", `"`+f.index.Name+`"`),
			end:    newSettingUpdate("final_pipeline", "null"),
		},
		{
			reason: "cluster_block_exception",
			begin:  newSettingUpdate("blocks.write", "true"),
			end:    newSettingUpdate("blocks.write", "null"),
		},
		{reason: "index_closed_exception", begin: newPostRequest("/_close"), end: newPostRequest("/_open")},
	}
	for i, fault := range faults {
		before := f.index.ReadDocuments()
		fault.begin()
		f.erp.Exec(fmt.Sprintf("UPDATE item SET price = %d", 100+i))
		testenv.WaitUntil(t, "status reports "+fault.reason, func() bool {
			status := f.StartCommand("status")
			status.Wait()
			return strings.Contains(status.CombinedOutput(), fault.reason)
		})
		assert.Empty(t, f.listRejectedRows())
		if i == 0 {
			assert.Equal(t, before, f.index.ReadDocuments())
		}
		fault.end()
		f.waitForDocument("1", fmt.Sprintf(`"price":%d`, 100+i))
		f.waitForDocument("2", fmt.Sprintf(`"price":%d`, 100+i))
	}
	stream.Stop()
}

func TestRejectedRow_KeepsEarlierDocuments(t *testing.T) {
	f := newItemFixture(t)
	f.erp.Exec(`CREATE TABLE label (id int PRIMARY KEY, item_id int, weight float8);
		INSERT INTO item SELECT n, n, n FROM generate_series(3, 5) n; UPDATE item SET name = id;
		INSERT INTO label SELECT n, n, 1 FROM generate_series(1, 5) n`)
	// Each row gives two documents, and the id of the second follows the name.
	f.WriteFile("split.py", `import json, sys
for line in sys.stdin:
    row = json.loads(line)
    part = {'id': row['id'] + '/' + row['doc']['name'], 'doc': {'name': row['doc']['name']}}
    print(json.dumps([{'id': row['id'], 'doc': row['doc']}, part]), flush=True)
`)
	f.putClusterObject("_ingest/pipeline",
		`{"processors": [{"fail": {"if": "ctx.share == 0", "message": "no share"}}]}`)
	f.writeJob(numericName+", settings: {default_pipeline: "+f.index.Name+"}",
		", processor: [python3, split.py], fields: {name: name, share: 100 / price}"+
			", lookups: [{table: label, match: {id: item_id}, fields: {weight: weight}}]")
	f.MustRun("backfill")
	before := f.index.ReadDocuments()
	assert.Len(t, before, 10)
	f.erp.Exec(`UPDATE item SET name = 'text' WHERE id = 1; UPDATE item SET price = 0 WHERE id = 2;
		UPDATE label SET weight = 'NaN' WHERE id = 3; INSERT INTO label VALUES (9, 4, 1);
		UPDATE item SET price = 1000 WHERE id = 5`)
	f.CatchUp()
	reasons := f.listRejectedRows()
	for i, reason := range []string{"mapper_parsing_exception", "division by zero", "NaN", "several rows", "no share"} {
		assert.Contains(t, reasons[fmt.Sprint("index ", i+1)], reason)
	}
	assert.NotContains(t, f.RequireExit(3, "rejected", "--json").Stdout(), `"absent":true`)
	f.erp.Exec("ALTER TABLE item ADD unused int") // queues a full resync
	assert.NotContains(t, f.RequireExit(3, "verify").Stderr(), "--repair")
	f.RequireExit(3, "verify", "--repair")
	assert.Equal(t, before, f.index.ReadDocuments())

	f.erp.Exec("UPDATE item SET name = '8' WHERE id = 1; DELETE FROM item WHERE id > 1")
	f.MustRun("verify")
	f.index.RequireDocuments("1", `{"name": "8", "share": 10, "weight": 1}`, "1/8", `{"name": "8"}`)
}

func TestDocuments_ReportInvalidInput(t *testing.T) {
	f := newDocumentFixture(t)
	f.WriteJob(strings.Replace(f.formatPipeline(""), "{id: id,", "{_id: id,", 1))
	assert.Contains(t, f.RequireExit(2, "check").Stderr(), "the field name _id is reserved")
	f.writeProcessor("out = [{'id': id, 'doc': doc, 'routing': 'a'}]")
	assert.Contains(t, f.RequireExit(1, "preview", "--key", "2").Stderr(), `unknown key "routing"`)
	f.writeProcessor("out = [{'id': id, 'doc': doc}] * 2")
	assert.Contains(t, f.MustRun("preview --key 2").Stdout(), "to two documents")

	var incomplete atomic.Bool
	f.useProxy(newInterceptingProxy(t, f.index.URL, func(w http.ResponseWriter, r *http.Request, _ []byte) bool {
		if !incomplete.Load() || !strings.HasSuffix(r.URL.Path, "/_search") {
			return false
		}
		fmt.Fprint(w, `{"_shards": {"total": 2, "successful": 1, "failed": 0}, "hits": {"hits": []}}`)
		return true
	}))
	f.MustRun("backfill")
	incomplete.Store(true)
	assert.Contains(t, f.RequireExit(1, "verify").Stderr(), "1 of 2 shards answered")
	assert.Contains(t, f.RequireExit(1, "backfill", "--rebuild").Stderr(), "1 of 2 shards answered")
}
