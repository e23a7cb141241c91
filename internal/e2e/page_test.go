package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

func TestStatusPage_ShowsFailureWithoutRowData(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+`ALTER TABLE orders RENAME TO "<b>orders"`, customerSchema)
	f.WriteJob(strings.Replace(ordersPipeline, "table: orders", `table: "<b>orders"`, 1) + inPlace)
	f.MustRun("backfill", "cutover")
	stream := f.StartStream("--listen", "127.0.0.1:0")
	address := listenAddressPattern.FindStringSubmatch(stream.Stderr())[1]
	waitForPage := func(expected string) (page string) {
		testenv.WaitUntil(t, "the page contains "+expected, func() bool {
			status, body, err := fetchURL("http://" + address + "/")
			require.NoError(t, err)
			require.Equal(t, http.StatusOK, status)
			page = body
			return strings.Contains(page, expected)
		})
		return page
	}
	page := waitForPage("All current")
	for _, expected := range []string{"after cutover", `"mirror mdm.customer"`, `"source erp"`, "&lt;b&gt;"} {
		assert.Contains(t, page, expected)
	}
	assert.NotContains(t, page, "<b>orders")

	// The server's error quotes the row, and its SQLSTATE makes it a failure of the target.
	f.erp.Exec(`CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS
		$$ BEGIN RAISE 'no space for %', NEW.customer_name USING ERRCODE = 'disk_full'; END $$;
		CREATE TRIGGER refuse BEFORE UPDATE ON "<b>orders" FOR EACH ROW EXECUTE FUNCTION refuse()`)
	f.mdm.Exec("UPDATE customer SET name = 'Confidential' WHERE id = 1")
	assert.NotContains(t, waitForPage("target_failing"), "Confidential")
	assert.Contains(t, f.MustRun("status").Stdout(), "Confidential")
}

func TestStatusPage_BlamesOnlyTheMasterThatIsDown(t *testing.T) {
	f := newFixture(t)
	proxy := testenv.NewProxy(t, f.mdm.URL)
	f.Databases["mdm"] = proxy.URL
	f.WriteJob(ordersPipeline)
	f.MustRun("backfill")
	stream := startMonitoredStream(t, f)
	f.requireCorrection("orders_new", "Al")
	proxy.Down.Store(true)
	proxy.CloseConnections()
	stream.waitForStalls(map[string]string{"mdm.customer": "source_failing", "erp.orders_new": "source_failing"})
	_, page := stream.fetchPath("/")
	assert.Contains(t, page, "source_failing")
	assert.NotContains(t, page, "pipeline_stopped")
}
