package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
	"onesource/internal/workload"
)

var smallWorkload = workload.Size{Customers: 200, Orders: 1000, OrdersWithLines: 10}

func TestInit_GeneratesWorkingJobWithoutPasswords(t *testing.T) {
	f := newCustomFixture(t, smallWorkload.RenderBusinessSQL(), smallWorkload.RenderMasterSQL())
	args := []string{
		"init", "-c", "new.yaml",
		"--business", f.erp.URL, "--table", "orders",
		"--master", f.mdm.URL, "--master-table", "customer",
	}
	f.RequireExit(0, args...)
	text := f.ReadFile("new.yaml")
	var pairs []string
	pairPattern := regexp.MustCompile(`(?m)^ {10}(\w+: \w+)`)
	for _, pair := range pairPattern.FindAllStringSubmatch(text, -1) {
		pairs = append(pairs, pair[1])
	}
	assert.Equal(t, []string{"customer_id: id", "customer_name: name", "tax_no: tax_no"}, pairs)
	for _, db := range []*testenv.DB{f.erp, f.mdm} {
		assert.NotContains(t, text, regexp.MustCompile(`:(\w+)@`).FindString(db.URL))
	}
	assert.Contains(t, f.RequireExit(2, args...).Stderr(), "exists already")
	f.Env = []string{"BUSINESS_URL=" + f.erp.URL, "MASTER_URL=" + f.mdm.URL}
	f.MustRun("run -c new.yaml --until-caught-up")
}

func TestStatus_ShowsNextCommandInEveryPhase(t *testing.T) {
	f := newFixture(t)
	type status struct {
		Databases []struct {
			Leader  string
			Entries []struct{ Phase, Next string }
		}
	}
	assertNextStep := func(expected string) {
		t.Helper()
		output := testenv.DecodeOutput[status](f.MustRun("status --json"))
		assert.Equal(t, expected, fmt.Sprint(output.Databases[0].Entries))
	}
	assertNextStep("[{not_started onesource backfill}]")
	f.MustRun("backfill")
	assertNextStep("[{before_cutover onesource stream}]")
	stream := f.StartStream()
	steps := []struct{ command, expected string }{
		{command: "verify", expected: "[{before_cutover onesource cutover}]"},
		{command: "cutover", expected: "[{after_cutover onesource finish}]"},
		{command: "finish", expected: "[{finished }]"},
	}
	for _, step := range steps {
		f.MustRun(step.command)
		testenv.WaitUntil(t, "the stream is the leader again", func() bool {
			return strings.Contains(f.MustRun("status").Stdout(), fmt.Sprint(":", stream.PID()))
		})
		assertNextStep(step.expected)
	}
	watch := f.StartCommand("status", "--watch")
	testenv.WaitUntil(t, "the status is printed twice", func() bool {
		return strings.Count(watch.Stdout(), "RETAINED WAL") > 1
	})
	watch.Stop()
}

func TestStream_ServesMetricsAndVerifiesOnSchedule(t *testing.T) {
	f := newFixture(t)
	f.MustRun("backfill")
	f.erp.Exec("DELETE FROM orders_new WHERE id = 1")
	f.mdm.Exec("UPDATE customer SET tax_no = 'far too long' WHERE id = 2")
	stream := f.StartStream("--listen", "127.0.0.1:0", "--verify-every", "200ms", "--log-format", "json")
	stream.WaitForLog(`"differences":1`)
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(stream.Stderr())
	httpGet := func(path string) string {
		response, err := http.Get("http://" + address + path)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return response.Status + "\n" + string(body)
	}
	assert.Contains(t, httpGet("/healthz"), "200")
	assert.Contains(t, httpGet("/readyz"), "200")
	metrics := httpGet("/metrics")
	for _, name := range []string{"rejected_rows", "differences"} {
		assert.Contains(t, metrics,
			"onesource_"+name+`{db="erp",kind="new table",table="erp.orders",target="erp.orders_new"} 1`)
	}
	rules, err := os.ReadFile("../../docs/deploy/alerts.yml")
	require.NoError(t, err)
	for _, name := range regexp.MustCompile(`onesource_\w+`).FindAllString(string(rules), -1) {
		// That series exists only during a stall, so the health tests cover it.
		if name != "onesource_stalled" {
			assert.Contains(t, metrics, "\n"+name+"{")
		}
	}
	f.erp.Exec("ALTER TABLE orders DROP tax_no")
	testenv.WaitUntil(t, "/readyz returns 503", func() bool { return strings.HasPrefix(httpGet("/readyz"), "503") })
}

func TestExitCode_IsTwoOnlyIfNothingChanged(t *testing.T) {
	f := newFixture(t)
	crm := f.AddDatabase("crm", testenv.NewDB(t, testenv.GetBusinessURL(t), ordersSchema))
	f.WriteJob(ordersPipeline + strings.NewReplacer("tables:\n", "", "erp", "crm").Replace(ordersPipeline))
	f.MustRun("backfill")
	f.erp.Exec("CREATE VIEW shadow AS TABLE orders_new")
	assert.Contains(t, f.RequireExit(2, "teardown", "--only", "erp").Stderr(), "view shadow depends on")
	f.erp.Exec("DROP VIEW shadow")

	f.MustRun("cutover --all")
	f.erp.Exec("CREATE VIEW retired AS TABLE orders_old")
	assert.Contains(t, f.RequireExit(2, "finish", "--drop-old", "--only", "erp").Stderr(), "view retired depends on")
	f.RequireExit(1, "finish", "--drop-old", "--all")
	crm.RequireRows("SELECT to_regclass('orders_old') IS NULL", "true")
	f.erp.Exec("DROP VIEW retired")
	f.MustRun("rollback --only erp")
	f.erp.RequireRows(selectOwnedValues("orders"), originalRows...)
}

func TestOnlyFlag_SelectsTablesAndDatabases(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+`CREATE TABLE invoice (LIKE orders INCLUDING ALL);
		INSERT INTO invoice TABLE orders`, customerSchema)
	crm := f.AddDatabase("crm", testenv.NewDB(t, testenv.GetBusinessURL(t), ordersSchema))
	pipeline := strings.TrimPrefix(ordersPipeline, "tables:\n")
	f.WriteJob(ordersPipeline + formatExtraPipeline("invoice") + strings.Replace(pipeline, "erp", "crm", 1))
	f.MustRun("backfill --only erp.invoice --only crm")
	f.erp.RequireRows("SELECT to_regclass('orders_new') IS NULL", "true")
	assert.Contains(t, f.RequireExit(2, "verify").Stderr(), "orders has not been backfilled")
	assert.Contains(t, f.RequireExit(2, "verify", "--only", "erp.order").Stderr(), `did you mean "erp.orders"`)
	f.MustRun("backfill")
	for _, command := range []string{"cutover", "rollback", "finish", "teardown"} {
		assert.Contains(t, f.RequireExit(2, command).Stderr(), "--all")
	}
	f.MustRun("cutover --only erp.invoice")
	f.erp.RequireRows(selectOwnedValues("invoice"), correctedRows...)
	f.erp.RequireRows(selectOwnedValues("orders"), originalRows...)
	f.MustRun("teardown --only erp.orders", "cutover --only crm")
	f.erp.RequireRows("SELECT to_regclass('orders_new') IS NULL", "true")
	f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
	f.MustRun("stream --until-caught-up --only erp.invoice --only crm")
	f.erp.RequireRows("SELECT customer_name FROM invoice WHERE id = 1", "Al")
	crm.RequireRows("SELECT customer_name FROM orders WHERE id = 1", "Al")
	f.MustRun("teardown --all")
	assert.Equal(t, "0", f.countSlots(f.mdm))
}

func TestDemo_CorrectsEveryValue(t *testing.T) {
	t.Parallel()
	type demoOutput struct {
		Demo struct {
			Before int `json:"wrong_before"`
			After  int `json:"wrong_after"`
			Writes int `json:"application_writes"`
		}
	}
	process := testenv.NewWorkspace(t).MustRun("demo --json")
	result := testenv.DecodeOutput[demoOutput](process).Demo
	require.Positive(t, result.Before)
	require.Positive(t, result.Writes)
	require.Zero(t, result.After)
}

func TestRun_StreamsAndStopsOnSIGINTOrSIGTERM(t *testing.T) {
	f := newFixture(t)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		run := f.StartCommand("run").WaitForLog("streaming")
		f.mdm.Exec("UPDATE customer SET name = $1 WHERE id = 1", signal.String())
		f.erp.WaitForRows("SELECT customer_name FROM orders_new WHERE id = 1", signal.String())
		run.Signal(signal)
		run.RequireExit(0)
	}
}
