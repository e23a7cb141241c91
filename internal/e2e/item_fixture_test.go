package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

// itemFixture is a job that indexes one flat document for each row of the table item.
type itemFixture struct {
	*fixture
	index *testenv.Index
}

func newItemFixture(t *testing.T) *itemFixture {
	t.Parallel()
	j := &itemFixture{fixture: &fixture{Workspace: testenv.NewWorkspace(t)}}
	j.erp = j.AddDatabase("erp", testenv.NewDB(t, testenv.GetBusinessURL(t), `
		CREATE TABLE item (id int PRIMARY KEY, name text, price int, extra jsonb);
		INSERT INTO item VALUES (1, 'Red Pens', 10, '{"color": "red"}'), (2, '7', 20, NULL)`))
	j.index = j.addIndex()
	j.writeJob("", "")
	return j
}

// writeJob writes the job file. indexKeys and pipelineKeys are extra YAML keys, each with a leading comma.
func (f *itemFixture) writeJob(indexKeys, pipelineKeys string) {
	const format = "documents: [{db: erp, table: item, index: {db: search, name: %s%s}%s}]\n"
	f.WriteJob(fmt.Sprintf(format, f.index.Name, indexKeys, pipelineKeys))
}

// listIndexes returns the physical indexes that a suffix of the name resolves to.
func (f *itemFixture) listIndexes(suffix string) []string {
	var indexes map[string]json.RawMessage
	reply := f.index.Request(http.MethodGet, suffix+"/_alias", "")
	require.NoError(f.T, json.Unmarshal([]byte(reply), &indexes))
	return slices.Sorted(maps.Keys(indexes))
}

func (f *itemFixture) getMappings() string { return f.index.Request(http.MethodGet, "/_mapping", "") }

func (f *itemFixture) requireHitCount(query string, count int) {
	f.T.Helper()
	f.index.Request(http.MethodPost, "/_refresh", "")
	reply := f.index.Request(http.MethodPost, "/_count", `{"query": `+query+`}`)
	require.Contains(f.T, reply, fmt.Sprintf(`"count":%d,`, count))
}

func (f *itemFixture) waitForDocument(id, text string) {
	f.T.Helper()
	testenv.WaitUntil(f.T, "document "+id+" has "+text, func() bool {
		return strings.Contains(f.index.ReadDocuments()[id], text)
	})
}

// putClusterObject creates an ingest pipeline or an index template that has the index's name.
func (f *itemFixture) putClusterObject(api, body string) {
	object := testenv.NewIndex(f.T, f.index.URL)
	object.Name = api + "/" + f.index.Name
	object.Request(http.MethodPut, "", body)
}

const numericName = ", mappings: {properties: {name: {type: long}}}"
