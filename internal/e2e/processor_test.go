package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

func TestProcessor_RunsMaskExample(t *testing.T) {
	f := newCustomFixture(t, `CREATE TABLE t (id int PRIMARY KEY, tax_no text, total numeric, name text);
		INSERT INTO t VALUES (1, '9131000012345678', 9007199254740993.10, '安'), (2, NULL, 1, '')`, "")
	index := f.addIndex()
	example, err := filepath.Abs("../../docs/examples/mask.py")
	require.NoError(t, err)
	f.WriteJob("documents: [{db: erp, table: t, index: {db: search, name: " + index.Name + "}, processor: [python3, " +
		example + "]}]")
	f.MustRun("backfill", "verify")
	index.RequireDocuments("1", `{"id": 1, "tax_no": "************5678", "total": 9007199254740993.10, "name": "安"}`,
		"2", `{"id": 2, "tax_no": null, "total": 1, "name": ""}`)
}

func TestProcessor_SplitExampleLeavesNoStaleDocument(t *testing.T) {
	f := newDocumentFixture(t)
	build := exec.Command("go", "build", "-buildvcs=false", "-o", f.Dir, "onesource/docs/examples/split")
	output, err := build.CombinedOutput()
	require.NoError(t, err, string(output))
	f.WriteJob(f.formatPipeline("    processor: [./split]\n"))
	f.MustRun("backfill")
	f.index.RequireDocuments("1$orders/1", `{"order_id": 1, "line_no": 1, "product": "pen"}`,
		"1$orders/2", `{"order_id": 1, "line_no": 2, "product": null}`)
	f.erp.Exec("DELETE FROM line WHERE id = 2")
	f.MustRun("verify")
	assert.Len(t, f.index.ReadDocuments(), 1)
	f.erp.Exec("DELETE FROM orders")
	f.MustRun("verify")
	f.index.RequireDocuments()
}

func TestProcessor_KeepsDocumentWhoseIDMovesBetweenRows(t *testing.T) {
	f := newDocumentFixture(t)
	f.writeProcessor("out = [{'id': 'total-%d' % doc['total'], 'doc': {'order': doc['id']}}]")
	f.erp.Exec("UPDATE orders SET total = id")
	f.MustRun("backfill")
	writes := []string{"UPDATE orders SET total = 1 WHERE id = 2", "UPDATE orders SET total = 2 WHERE id = 1"}
	for _, write := range writes {
		f.erp.Exec(write)
		f.CatchUp()
	}
	f.MustRun("verify")
	f.index.RequireDocuments("total-1", `{"order": 2}`, "total-2", `{"order": 1}`)
}

func TestProcessor_ReportsFailureWithoutDataLoss(t *testing.T) {
	f := newDocumentFixture(t)
	f.EnableRaceDetector()
	const validCode = "out = [{'id': id, 'doc': {'total': int(doc['total'])}}]"
	f.erp.Exec("UPDATE orders SET total = 0")
	f.writeProcessor(validCode)
	f.MustRun("backfill")
	failures := map[string]string{
		"sys.exit('gave up')":              "ended with exit status 1",
		"time.sleep(60)":                   "gave no answer in 2s",
		"print('debugging'); " + validCode: `wrote "debugging"`,
		"out = [{'id': id, 'doc': None}]":  "not a JSON array",
		"out = ['x' * 40000000]":           "more than 32 MiB",
	}
	for code, failure := range failures {
		f.writeProcessor(code)
		timeout := "0"
		if strings.Contains(code, "sleep") {
			timeout = "2s"
		}
		output := f.RequireExit(1, "preview", "--key", "2", "--processor-timeout", timeout).Stderr()
		assert.Contains(t, output, failure)
		assert.Contains(t, output, "2$orders")
	}

	f.writeProcessor("sys.exit('gave up')")
	stream := f.StartStream()
	f.erp.Exec("UPDATE orders SET total = 1")
	stream.WaitForLog("gave up")
	f.index.RequireDocuments("1$orders", `{"total": 0}`, "2$orders", `{"total": 0}`)
	f.writeProcessor(validCode)
	testenv.WaitUntil(t, "the fixed code runs", func() bool {
		return f.index.ReadDocuments()["2$orders"] == `{"total":1}`
	})

	f.writeProcessor(strings.Replace(validCode, "'total':", "'sum':", 1))
	stream.Signal(syscall.SIGHUP)
	stream.WaitForLog("restarting processors")
	f.erp.Exec("UPDATE orders SET total = 2 WHERE id = 2")
	testenv.WaitUntil(t, "the new code runs", func() bool { return f.index.ReadDocuments()["2$orders"] == `{"sum":2}` })
	f.MustRun("backfill --rebuild")
	f.index.RequireDocuments("1$orders", `{"sum": 1}`, "2$orders", `{"sum": 2}`)
	stream.Stop()
}

func TestRun_StreamsAfterProcessorCodeChanges(t *testing.T) {
	f := newDocumentFixture(t)
	f.writeProcessor("out = [{'id': id, 'doc': {'version': 1}}]")
	f.MustRun("backfill")
	f.writeProcessor("out = [{'id': id, 'doc': {'version': 2}}]")
	stream := f.StartCommand("run").WaitForLog("streaming")
	assert.Contains(t, stream.Stderr(), "differences=2")
	f.erp.Exec("UPDATE orders SET total = 1 WHERE id = 2")
	testenv.WaitUntil(t, "the new code runs", func() bool {
		return f.index.ReadDocuments()["2$orders"] == `{"version":2}`
	})
	stream.Stop()
}
