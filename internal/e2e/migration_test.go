package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

// format1Commit is the release that wrote state of format 1.
const format1Commit = "b8313fd"

// buildRelease builds a commit from the repository's history, and returns the program's path.
func buildRelease(t *testing.T, commit string) string {
	directory := t.TempDir()
	const script = `git -C ../.. archive --output="$1/source.tar" "$2" &&
		cd "$1" && tar xf source.tar && go build -buildvcs=false $3 ./cmd/onesource`
	build := exec.Command("sh", "-c", script, "sh", directory, commit, strings.Join(getBuildFlags(), " "))
	output, err := build.CombinedOutput()
	require.NoError(t, err, "building %s needs the full git history:\n%s", commit, output)
	return filepath.Join(directory, "onesource")
}

func (f *fixture) runRelease(program string, commands ...string) (last *testenv.Process) {
	f.T.Helper()
	for _, command := range commands {
		last = f.StartProgram(program, strings.Fields(command)...).RequireExit(0)
	}
	return last
}

// queueWork leaves the changes that write makes in the queues of targets that the release cannot reach.
func (f *fixture) queueWork(program string, proxy *testenv.Proxy, write func()) {
	f.T.Helper()
	proxy.Down.Store(true)
	stream := f.StartProgram(program, "stream").WaitForLog("streaming")
	write()
	trueText := "true"
	if f.erp.IsMySQL() {
		trueText = "1"
	}
	isQueued := "SELECT count(*) > 0 FROM " + f.formatStateTable("queue") + " WHERE node >= 0 AND target LIKE 'd%'"
	f.erp.WaitForRows(isQueued, trueText)
	stream.Kill()
	proxy.Down.Store(false)
}

// requireReadOnly runs the commands that must work on format 1 and leave it as it is.
func (f *fixture) requireReadOnly() {
	f.T.Helper()
	readState := func() (rows []string) {
		for _, table := range []string{"format", "entries", "targets", "queue", "sources"} {
			rows = append(rows, f.erp.QueryRows("SELECT * FROM "+f.formatStateTable(table)+" ORDER BY 1, 2")...)
		}
		return rows
	}
	expected := readState()
	f.MustRun("check", "status", "preview", "rejected", "history")
	require.Equal(f.T, expected, readState())
	f.erp.RequireRows("SELECT version FROM "+f.formatStateTable("format"), "1")
}

func TestMigration_FromFormat1(t *testing.T) {
	t.Parallel()
	release := buildRelease(t, format1Commit)
	scenarios := []struct {
		mode     string
		commands []string
	}{
		{mode: "swap", commands: []string{"backfill"}},
		{mode: "swap", commands: []string{"backfill", "cutover"}},
		{mode: "redirect", commands: []string{"backfill", "cutover"}},
		{mode: "in_place", commands: []string{"backfill", "cutover"}},
		{mode: "swap", commands: []string{"backfill", "cutover", "finish"}},
	}
	for _, scenario := range scenarios {
		phase := scenario.commands[len(scenario.commands)-1]
		t.Run("PostgreSQL "+scenario.mode+" after "+phase, func(t *testing.T) {
			f := newFixture(t)
			staging := f.addStaging()
			index := f.addIndex()
			proxy := testenv.NewProxy(t, index.URL)
			f.Databases["search"] = proxy.URL
			f.WriteJob(ordersPipeline + withStaging + withMode(scenario.mode) +
				"documents: [{db: erp, table: orders, where: id = 4, fields: {amount: amount}, " +
				"index: {db: search, name: " + index.Name + "}}]\n")
			f.runRelease(release, scenario.commands...)
			live := "orders"
			if phase != "backfill" {
				live = getLiveTableName(scenario.mode)
			}
			f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
			f.runRelease(release, "stream --until-caught-up")
			f.queueWork(release, proxy, func() { f.erp.Exec("UPDATE " + live + " SET amount = 7 WHERE id = 4") })
			history := f.runRelease(release, "history").Stdout()
			const mirrors = "SELECT oid::text FROM pg_class WHERE relname ~ '_m[0-9a-f]{10}$'"
			mirrorIDs := f.erp.QueryRows(mirrors)
			f.mdm.Exec("UPDATE customer SET name = 'Bo' WHERE id = 2")

			f.requireReadOnly()
			assert.Equal(t, history, f.MustRun("history").Stdout())
			f.CatchUp()
			f.erp.RequireRows("SELECT version FROM "+f.formatStateTable("format"), "2")
			f.erp.RequireRows(mirrors, mirrorIDs...)
			expected := append([]string{"1|Al|T1", "2|Bo|own"}, correctedRows[2:]...)
			staging.RequireRows(selectOwnedValues("orders_c"), expected...)
			index.RequireDocuments("4", `{"amount": 7}`)
			assert.True(t, strings.HasPrefix(f.MustRun("history").Stdout(), history))
			assert.Contains(t, f.StartProgram(release, "status").RequireExit(2).Stderr(), "has format 2")

			if phase == "backfill" {
				f.MustRun("cutover")
			}
			f.erp.RequireRows(selectOwnedValues(live), expected...)
			if phase == "finish" {
				f.mdm.Exec("DELETE FROM customer")
				f.MustRun("undo --since 1h")
			} else {
				f.MustRun("rollback")
			}
			f.erp.RequireRows(selectOwnedValues("orders"), originalRows...)
		})
	}
	t.Run("copies and second jobs are refused", func(t *testing.T) {
		f := newFixture(t)
		f.runRelease(release, "backfill")
		f.writeVariant("copy.yaml", f.erp.URL, f.copyBusinessDatabase().URL)
		assert.Contains(t, f.RequireExit(2, "teardown", "-c", "copy.yaml").Stderr(), "rebind --db erp")
		f.writeVariant("second.yaml", "name: "+f.JobName, "name: second", "    masters:", inPlace+"    masters:")
		assert.Contains(t, f.RequireExit(2, "backfill", "-c", "second.yaml").Stderr(), "is set by job "+f.JobName)
		f.MustRun("rebind --db erp --fork -c copy.yaml", "teardown -c copy.yaml")
		assert.Equal(t, "1", f.countSlots(f.erp))
	})

	t.Run("cutover killed before its history", func(t *testing.T) {
		f := newFixture(t)
		f.erp.Exec("CREATE TABLE invoices (LIKE orders INCLUDING ALL)")
		f.WriteJob(ordersPipeline + formatExtraPipeline("invoices"))
		f.runRelease(release, "backfill")
		historyLock := f.erp.OpenSession("BEGIN; LOCK " + f.formatStateTable("history") + " IN SHARE MODE")
		cutover := f.StartProgram(release, "cutover", "--only", "erp.orders")
		f.erp.WaitForRows("SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = '"+
			f.formatStateTable("history")+"'::regclass", "1")
		cutover.Kill()
		historyLock.Exec("COMMIT")
		f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
		f.CatchUp()
		f.erp.RequireRows(f.selectCutoverHistory(), "1|customer_name|stale|Ann", "1|tax_no|x|T1",
			"2|customer_name|NULL|客户乙", "3|customer_name|old|", "3|tax_no|NULL|T3")
		f.erp.RequireRows("SELECT customer_name FROM orders WHERE id = 1", "Al")
		f.MustRun("rollback --only erp.orders")
		f.erp.RequireRows(selectOwnedValues("orders"), originalRows...)
	})
	t.Run("removed pipeline stays stopped", func(t *testing.T) {
		f := newFixture(t)
		f.addInvoices()
		f.WriteJob(ordersPipeline + formatExtraPipeline("invoices"))
		f.runRelease(release, "backfill", "cutover --all")
		f.WriteJob(ordersPipeline)
		f.runRelease(release, "stream --until-caught-up")
		f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
		f.CatchUp()
		f.erp.RequireRows("SELECT customer_name FROM orders WHERE id = 1", "Al")
		f.erp.RequireRows(selectOwnedValues("invoices"), correctedRows...)

		f.WriteJob(ordersPipeline + formatExtraPipeline("invoices"))
		f.MustRun("resume", "stream --until-caught-up")
		f.erp.RequireRows("SELECT customer_name FROM invoices WHERE id = 1", "Al")
	})
	t.Run("history retained after teardown", func(t *testing.T) {
		f := newFixture(t)
		history := f.runRelease(release, "backfill", "cutover", "teardown", "history").Stdout()
		f.MustRun("backfill", "cutover", "rollback")
		assert.Equal(t, history, f.MustRun("history").Stdout())
	})
	for _, name := range []string{"MariaDB", "MySQL"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newDocumentFixtureOn(t, sourceURLGetters[name](t))
			proxy := testenv.NewProxy(t, f.index.URL)
			f.Databases["search"] = proxy.URL
			f.WriteJob(f.formatPipeline(""))
			f.runRelease(release, "backfill")
			f.queueWork(release, proxy, func() { f.erp.Exec("UPDATE line SET order_id = 2 WHERE id = 1") })
			f.erp.Exec("UPDATE product SET name = 'ink'")
			f.requireReadOnly()
			f.CatchUp()
			f.erp.RequireRows("SELECT version FROM "+f.formatStateTable("format"), "2")
			f.erp.Exec("DELETE FROM line WHERE id = 2")
			f.CatchUp()
			require.Equal(t, buildExpectedDocuments(f.erp), f.index.ReadDocuments())
		})
	}
}

func TestState_RefusesNewerFormat(t *testing.T) {
	f := newFixture(t)
	f.MustRun("backfill")
	f.erp.Exec("UPDATE " + f.formatStateTable("format") + " SET version = version + 1")
	for _, command := range []string{"status", "stream", "backfill", "verify", "teardown"} {
		assert.Contains(t, f.RequireExit(2, command).Stderr(), "saved state has format 3")
	}
}
