//go:build bench

package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/servers"
	"onesource/internal/testenv"
	"onesource/internal/workload"
)

const documentPipeline = `documents:
  - db: erp
    table: orders
    index: {db: search, name: %s, settings: {number_of_replicas: 0}}
    fields: {id: id, total: amount, status: status, note: note, created_at: created_at}
    lookups: [{db: %s, table: customer, match: {customer_id: id}, fields: {customer_name: name, region: region}}]
    nested:
      - {field: lines, table: order_line, match: {id: order_id}, order_by: line_no,
         fields: {line_no: line_no, quantity: quantity},
         lookups: [{db: %[2]s, table: product, match: {product_id: id}, fields: {product: name}}]}
`

func formatMariaDBWorkload(count int) string {
	return fmt.Sprintf(`
		CREATE TABLE customer (id bigint PRIMARY KEY, name varchar(255), region text)
		    SELECT seq AS id, concat('客户 ', seq, ' Trading Co.') AS name, '华北' AS region FROM seq_1_to_%d;
		CREATE TABLE product (id bigint PRIMARY KEY, name text)
		    SELECT seq AS id, concat('Product ', seq) AS name FROM seq_1_to_10000;
		CREATE TABLE orders (id bigint PRIMARY KEY, customer_id bigint, amount decimal(12, 2), status varchar(20),
		        note text, created_at timestamp, INDEX (customer_id))
		    SELECT seq AS id, 1 + crc32(seq) %% %[1]d AS customer_id, seq %% 100000 / 100 AS amount, 'new' AS status,
		        md5(seq) AS note, from_unixtime(1600000000 + seq) AS created_at FROM seq_1_to_%d;
		CREATE TABLE order_line (id bigint PRIMARY KEY, order_id bigint, line_no int, product_id bigint, quantity int,
		        INDEX (order_id))
		    SELECT seq AS id, (seq + 2) DIV 3 AS order_id, 1 + seq %% 3 AS line_no,
		        1 + seq * 31 %% 10000 AS product_id, 1 + seq %% 3 AS quantity FROM seq_1_to_%d`,
		count/10, count, 3*count)
}

// exportBulkRequests reads an index back as bulk requests of 1,000 documents.
func exportBulkRequests(t *testing.T, index *testenv.Index) (requests []string, count int) {
	lastID := -1.0
	for {
		var page struct {
			Hits struct {
				Hits []struct {
					ID     string          `json:"_id"`
					Source json.RawMessage `json:"_source"`
					Sort   []float64
				}
			}
		}
		query := fmt.Sprintf(`{"size": 1000, "sort": ["id"], "search_after": [%.0f]}`, lastID)
		reply := index.Request(http.MethodPost, "/_search", query)
		require.NoError(t, json.Unmarshal([]byte(reply), &page))
		var body strings.Builder
		for _, hit := range page.Hits.Hits {
			fmt.Fprintf(&body, "{\"index\":{\"_id\":%q}}\n%s\n", hit.ID, hit.Source)
			lastID = hit.Sort[0]
			count++
		}
		if body.Len() == 0 {
			return requests, count
		}
		requests = append(requests, body.String())
	}
}

// measureBulkPeer sends requests to a new index with the mappings of model, over as many connections as onesource uses.
func measureBulkPeer(t *testing.T, report *results, model *testenv.Index, requests []string) {
	var indexes map[string]struct{ Mappings json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(model.Request(http.MethodGet, "/_mapping", "")), &indexes))
	peer := testenv.NewIndex(t, model.URL)
	model.Request(http.MethodDelete, "*", "")
	for _, index := range indexes {
		peer.Request(http.MethodPut, "",
			`{"settings": {"number_of_replicas": 0}, "mappings": `+string(index.Mappings)+"}")
	}
	report.measureDuration("peer: ready-made documents to _bulk", func() {
		var next atomic.Int64
		var senders sync.WaitGroup
		for range 2 * min(max(runtime.NumCPU(), 2), 4) {
			senders.Go(func() {
				for i := next.Add(1); i <= int64(len(requests)); i = next.Add(1) {
					_, reply, _ := peer.TryRequest(http.MethodPost, "/_bulk?filter_path=errors", requests[i-1])
					assert.Equal(t, `{"errors":false}`, reply)
				}
			})
		}
		senders.Wait()
		peer.Request(http.MethodPost, "/_refresh", "")
	})
	peer.Request(http.MethodDelete, "", "")
}

func measureDocuments(t *testing.T, r *testenv.Workspace, erp *testenv.DB, lookupDB string, count int) {
	report := newResults(t)
	cluster := testenv.StartServer(t, func(ctx context.Context) (*servers.Server, error) {
		return servers.StartOpenSearch(ctx, "-Xms2g", "-Xmx2g", "-XX:+UseG1GC")
	})
	index := testenv.NewIndex(t, cluster.URL(""))
	r.Databases["search"] = index.URL
	pipeline := fmt.Sprintf(documentPipeline, index.Name, lookupDB)
	r.WriteJob(pipeline)
	// The first backfill warms the JVM up, and is not counted.
	r.MustRun("backfill")
	requests, documentCount := exportBulkRequests(t, index)
	require.Equal(t, count, documentCount)
	for range *runCount {
		r.MustRun("teardown")
		measureBulkPeer(t, report, index, requests)
		report.measureCommands("backfill", r, "backfill")
		require.Contains(t, index.Request(http.MethodGet, "/_count", ""), fmt.Sprint(`"count":`, count, ","))
	}
	measureStream(t, report, r, erp, index, pipeline, count)
	report.measureCommands("verify", r, "verify")
	report.measureCommands("preview", r, "preview")
	report.measureCommands("status", r, "status")
}

func TestDocumentsFromPostgres(t *testing.T) {
	count := *orderCount / 4
	size := workload.Size{Orders: count, OrdersWithLines: count, Customers: count / 10}
	newBench(t, size, "").runOnCopy("", func(j *job) { measureDocuments(t, j.Workspace, j.erp, "mdm", count) })
}

var startDurableMariaDB = testenv.NewMariaDBStarter("--innodb-buffer-pool-size=2G", "--innodb-log-file-size=1G")

func TestDocumentsFromMariaDB(t *testing.T) {
	r := testenv.NewWorkspace(t)
	count := *orderCount / 4
	server := testenv.StartServer(t, startDurableMariaDB)
	erp := r.AddDatabase("erp", testenv.NewDB(t, server.URL(""), formatMariaDBWorkload(count)))
	measureDocuments(t, r, erp, "erp", count)
}
