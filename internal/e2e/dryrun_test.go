package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

// dryRunSchema adds a view, a foreign key, and a log of each top-level statement that alters a table.
const dryRunSchema = ordersSchema + `
	CREATE VIEW recent AS SELECT id, customer_name FROM orders;
	CREATE TABLE payment (order_id bigint CONSTRAINT payment_order REFERENCES orders);
	CREATE TABLE ddl_log (statement text);
	CREATE FUNCTION log_ddl() RETURNS event_trigger LANGUAGE plpgsql
		AS 'BEGIN INSERT INTO public.ddl_log VALUES (current_query()); END';
	CREATE EVENT TRIGGER log_ddl ON ddl_command_end WHEN TAG IN ('ALTER TABLE') EXECUTE FUNCTION log_ddl();`

type dryRunOutput struct {
	Databases []struct {
		Tables []struct {
			Phase string
			Rows  *struct{ Changed, Rejected int }
		}
		Statements []struct{ Comment, SQL string }
	}
}

var renameStatement = regexp.MustCompile(`ALTER (TABLE|INDEX|SEQUENCE) \S+ RENAME TO [\w"]+`)

func TestDryRun_PrintsStatementsOfRealRunAndChangesNothing(t *testing.T) {
	t.Parallel()
	server := testenv.StartServer(t, testenv.NewPostgresStarter())
	// The modes share a server, as pg_dump must have its version, and run in turn, as a cutover waits for transactions.
	for _, mode := range selectVariants(t, cutoverModes...) {
		t.Run(mode, func(t *testing.T) {
			f := newFixtureOn(t, server.URL(""), dryRunSchema, server.URL(""), customerSchema)
			f.WriteJob(ordersPipeline + withMode(mode))
			f.MustRun("backfill")
			for _, command := range []string{"cutover", "rollback"} {
				// A full dump has the schema, the rows, the job's state and the epoch that each lease advances.
				dumpBefore := f.runPgDump(server.Bin)
				text := f.MustRun(command + " --dry-run").Stdout()
				output := testenv.DecodeOutput[dryRunOutput](f.MustRun(command + " --dry-run --json"))
				require.Equal(t, dumpBefore, f.runPgDump(server.Bin))
				require.Len(t, output.Databases, 1)
				var script strings.Builder
				for _, statement := range output.Databases[0].Statements {
					assert.NotEmpty(t, statement.Comment)
					script.WriteString(statement.SQL + "\n")
				}

				f.erp.Exec("TRUNCATE ddl_log")
				f.MustRun(command)
				executedDDL := f.erp.QueryValue("SELECT string_agg(DISTINCT statement, ';') FROM ddl_log")
				executedRenames := renameStatement.FindAllString(executedDDL, -1)
				assert.Equal(t, executedRenames, renameStatement.FindAllString(text, -1), command)
				assert.Equal(t, executedRenames, renameStatement.FindAllString(script.String(), -1), command)
				if mode == "in_place" {
					assert.Contains(t, text, ` 3 rows of erp.orders in place`)
					assert.Contains(t, text, `UPDATE "public"."orders"`)
					assert.Equal(t, 3, output.Databases[0].Tables[0].Rows.Changed)
					assert.NotContains(t, text, "ACCESS EXCLUSIVE")
					continue
				}
				assert.NotEmpty(t, executedRenames)
				for _, expected := range []string{
					"CREATE TRIGGER onesource_" + f.JobName + "_sync", "IN SHARE ROW EXCLUSIVE MODE",
					"LOCK public.payment IN ACCESS EXCLUSIVE MODE", "CREATE OR REPLACE VIEW public.recent",
					"ADD CONSTRAINT payment_order", "VALIDATE CONSTRAINT payment_order",
				} {
					assert.Contains(t, text, expected, command)
				}
				assert.Equal(t, mode == "redirect", strings.Contains(text, "repoint the application"))
			}
			f.erp.RequireRows(selectOwnedValues("orders"), originalRows...)
		})
	}
}

func TestDryRun_ReportsRefusalsAndLeavesStreamRunning(t *testing.T) {
	f := newFixture(t)
	assert.Contains(t, f.RequireExit(2, "cutover", "--dry-run").Stderr(), "has not been backfilled")
	f.MustRun("backfill")
	f.StartStream()
	f.mdm.Exec("UPDATE customer SET name = 'Anna' WHERE id = 1")
	f.erp.WaitForRows("SELECT customer_name FROM orders_new WHERE id = 1", "Anna")
	selectEpoch := "SELECT last_value FROM " + f.formatStateTable("epoch")
	epoch := f.erp.QueryValue(selectEpoch)

	assert.Contains(t, f.MustRun("cutover --dry-run").Stdout(), "orders becomes orders_old")
	assert.Contains(t, f.MustRun("rollback --dry-run").Stdout(), "erp.orders is already in phase before_cutover")
	f.erp.Exec("CREATE TABLE archive (was orders)")
	refused := f.RequireExit(2, "cutover", "--dry-run")
	assert.Contains(t, refused.Stderr(), `cutover mode "swap" cannot move column was of table public.archive`)
	assert.Empty(t, refused.Stdout())
	f.erp.RequireRows(selectEpoch, epoch)

	f.erp.Exec("DROP TABLE archive")
	f.MustRun("cutover", "finish")
	assert.Contains(t, f.RequireExit(2, "rollback", "--dry-run").Stderr(), "the rollback window of orders is closed")
}
