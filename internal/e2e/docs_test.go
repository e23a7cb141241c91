package e2e

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

func TestHelp_HasExamplesAndMatchesManual(t *testing.T) {
	t.Parallel()
	workspace := testenv.NewWorkspace(t)
	manual, err := os.ReadFile("../../docs/commands.md")
	require.NoError(t, err)
	commands := []string{
		"demo", "init", "check", "preview", "backfill", "stream", "verify", "run", "cutover", "rollback", "finish",
		"status", "rejected", "history", "undo", "rebind", "teardown", "unmatched", "pending", "approve",
	}
	for _, command := range commands {
		help := workspace.MustRun(command + " --help").Stdout()
		assert.Contains(t, help, "Examples:\n  onesource "+command)
		for _, flag := range regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z-]+)`).FindAllStringSubmatch(help, -1) {
			assert.Contains(t, string(manual), flag[1])
		}
	}
	assert.Contains(t, workspace.MustRun("--version").Stdout(), "onesource version")
	assert.Contains(t, workspace.MustRun("completion bash").Stdout(), "complete")
}

var fencedCodeBlock = regexp.MustCompile("(?s)```(sh|yaml|sql)\n(.*?)```")

// runDocPage executes the code blocks of a documentation page: it saves yaml as the job file, and runs sql and sh.
func (f *fixture) runDocPage(page string, programDirectories ...string) {
	f.T.Helper()
	text, err := os.ReadFile("../../" + page)
	require.NoError(f.T, err)
	blocks := fencedCodeBlock.FindAllStringSubmatch(string(text), -1)
	require.NotEmpty(f.T, blocks, page)
	directories := append([]string{filepath.Dir(testenv.GetProgramPath())}, programDirectories...)
	f.Env = append(f.Env, "PATH="+strings.Join(directories, ":")+":"+os.Getenv("PATH"))
	for _, block := range blocks {
		language := block[1]
		code := block[2]
		switch language {
		case "yaml":
			f.WriteFile("onesource.yaml", code)
		case "sql":
			f.erp.Exec(code)
		default:
			f.runShellLines(code)
		}
	}
}

// runShellLines runs each line in its own shell. A line that ends with & must start a stream.
func (f *fixture) runShellLines(code string) {
	f.T.Helper()
	for line := range strings.Lines(code) {
		command, isBackground := strings.CutSuffix(strings.TrimSpace(line), "&")
		if isBackground {
			f.StartProgram("sh", "-c", "exec "+command).WaitForLog("streaming")
		} else {
			f.StartProgram("sh", "-ec", line).RequireExit(0)
		}
	}
}

func TestDocs_RunbooksSucceed(t *testing.T) {
	t.Parallel()
	pagesByName := map[string][]string{
		"runbooks": {
			"runbooks/prepare", "runbooks/migrate", "runbooks/cutover", "runbooks/rollback", "runbooks/alerts",
			"runbooks/upgrade", "runbooks/remove",
		},
		"flink": {"from-flink"}, "quick start": {"quickstart"}, "Chinese": {"quickstart.zh"},
	}
	for name, pages := range pagesByName {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testenv.StartServer(t, testenv.NewPostgresStarter()).URL("")
			f := newFixtureOn(t, server, smallWorkload.RenderBusinessSQL(), server, smallWorkload.RenderMasterSQL())
			f.Env = []string{
				"ERP_URL=" + f.erp.URL, "MDM_URL=" + f.mdm.URL, "BUSINESS_URL=" + f.erp.URL, "MASTER_URL=" + f.mdm.URL,
				"TIDB_URL=" + f.addStaging().URL,
			}
			require.NoError(t, os.Remove(filepath.Join(f.Dir, "onesource.yaml")))
			for _, page := range pages {
				f.runDocPage("docs/" + page + ".md")
			}
			f.erp.RequireRows("SELECT count(*) FROM orders WHERE customer_name LIKE 'old name%' AND customer_id <= 200",
				"0")
		})
	}
}

func TestDocs_AddingBusinessSystemSucceeds(t *testing.T) {
	f := newFixture(t)
	crm := testenv.NewDB(t, testenv.GetBusinessURL(t), `
		CREATE TABLE contract (id int PRIMARY KEY, customer_id bigint, customer_name text);
		INSERT INTO contract VALUES (1, 1, 'stale')`)
	address, err := url.Parse(crm.URL)
	require.NoError(t, err)
	password, _ := address.User.Password()
	f.WriteFile("crm.secret", password)
	f.Env = []string{"ERP_URL=" + f.erp.URL, "MDM_URL=" + f.mdm.URL, "CRM_URL=" + crm.URL}
	f.JobName = "erp"
	f.WriteJob(ordersPipeline)
	f.MustRun("backfill")
	stream := f.StartStream()
	f.Env = append(f.Env, "STREAM_PID="+strconv.Itoa(stream.PID()))

	f.runDocPage("docs/runbooks/add-system.md")

	f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
	crm.WaitForRows("SELECT customer_name FROM contract_new", "Al")
	f.erp.WaitForRows("SELECT customer_name FROM orders_new WHERE id = 1", "Al")
	stream.Stop()
}

func TestDocs_RehearsalAndMoveSucceed(t *testing.T) {
	t.Parallel()
	server := testenv.StartServer(t, testenv.NewPostgresStarter())
	f := newFixtureOn(t, server.URL(""), ordersSchema, server.URL(""), customerSchema)
	rehearsal := testenv.NewDB(t, server.URL(""), "")
	newERP := testenv.NewDB(t, server.URL(""), "")
	newMDM := testenv.NewDB(t, server.URL(""), "")
	staging := f.addStaging()
	rehearsalStaging := f.addStaging()
	f.Env = []string{
		"ERP_URL=" + f.erp.URL, "COPY_URL=" + rehearsal.URL, "NEW_ERP_URL=" + newERP.URL,
		"MDM_URL=" + f.mdm.URL, "NEW_MDM_URL=" + newMDM.URL,
		"TIDB_URL=" + staging.URL, "COPY_TIDB_URL=" + rehearsalStaging.URL,
	}
	f.runDocPage("docs/runbooks/prepare.md")
	f.MustRun("backfill")

	f.runDocPage("docs/runbooks/rehearse.md", server.Bin)
	rehearsalStaging.RequireRows(selectOwnedValues("orders_c"), correctedRows...)
	rehearsal.RequireRows("SELECT count(*) FROM pg_publication", "0")
	assert.Equal(t, "1", f.countSlots(f.mdm))
	assert.NotContains(t, f.MustRun("cutover").Stderr(), "cannot be resumed")

	f.runDocPage("docs/runbooks/move.md", server.Bin)
	newMDM.Exec("UPDATE customer SET name = 'moved' WHERE id = 1")
	f.CatchUp()
	newERP.RequireRows("SELECT customer_name FROM orders WHERE id = 1", "moved")
	staging.RequireRows("SELECT customer_name FROM orders_c WHERE id = 1", "moved")

	const restoreInPlace = `pg_dump -Fc -f again.dump "$NEW_ERP_URL" && pg_restore --clean -d "$NEW_ERP_URL" again.dump`
	f.runShellLines(restoreInPlace)
	f.MustRun("rebind --db erp", "rollback")
	newERP.RequireRows(selectOwnedValues("orders"), originalRows...)
}

func TestDocs_MySQLTutorialSucceeds(t *testing.T) {
	t.Parallel()
	f := &fixture{Workspace: testenv.NewWorkspace(t), erp: testenv.NewDB(t, testenv.GetMariaDBURL(t), "")}
	index := f.addIndex()
	index.Name = "shop-orders"
	f.Env = []string{"SHOP_URL=" + f.erp.URL, "SEARCH_URL=" + index.URL}
	f.runDocPage("docs/mysql-to-search.md")
	index.RequireDocuments("1$orders",
		`{"id": 1, "total": 19.90, "customer_name": "Northwind Ltd.", "lines": [{"item": "pen", "quantity": 2}]}`)
}
