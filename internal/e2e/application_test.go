package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

// applicationSchema has functions that depend on the search_path of its owner.
const applicationSchema = `
	CREATE SCHEMA lib;
	CREATE FUNCTION lib.is_short(text) RETURNS boolean IMMUTABLE LANGUAGE sql AS 'SELECT length($1) < 20';
	CREATE FUNCTION lib.is_name(text) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN is_short($1); END';
	CREATE DOMAIN public.tax_number AS text CHECK (lib.is_name(VALUE));
	CREATE TYPE public.state AS ENUM ('open', 'paid');
	CREATE TABLE lib.audit (order_id bigint);
	CREATE FUNCTION lib.audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO audit VALUES (NEW.id);
	RETURN NEW; END $$;
	CREATE TRIGGER audit BEFORE UPDATE OF customer_name ON orders FOR EACH ROW EXECUTE FUNCTION lib.audit();
	ALTER TABLE orders ADD CHECK (lib.is_name(customer_name)), ALTER tax_no TYPE tax_number,
	    ADD state state NOT NULL DEFAULT 'open';
	CREATE PUBLICATION warehouse FOR TABLE orders`

// application is a database whose owner is not a superuser, with a logical subscriber and a physical replica.
type application struct {
	*fixture
	t                          *testing.T
	bin                        string
	owner, subscriber, replica *testenv.DB
}

func newApplication(t *testing.T, version string) *application {
	server := testenv.StartServer(t, testenv.NewPostgresVersionStarter(version, "wal_retrieve_retry_interval = 200ms"))
	f := newFixtureOn(t, server.URL(""), "", server.URL(""), customerSchema)
	f.erp.Exec(fmt.Sprintf(`
		CREATE ROLE app LOGIN PASSWORD '%[1]s';
		CREATE ROLE job LOGIN REPLICATION PASSWORD '%[1]s' IN ROLE app;
		CREATE ROLE analyst;
		ALTER DATABASE %[2]s OWNER TO app;
		ALTER SCHEMA public OWNER TO app;
		ALTER ROLE app SET search_path = public, lib`, password, f.erp.Name))
	a := &application{fixture: f, t: t, bin: server.Bin, owner: testenv.OpenDB(t, withUser("app", f.erp.URL))}
	a.owner.Exec(ordersSchema + applicationSchema)
	f.Databases["erp"] = withUser("job", f.erp.URL)
	f.WriteJob(ordersPipeline)

	a.subscriber = testenv.NewDB(t, server.URL(""), `CREATE TABLE orders (
		id bigint PRIMARY KEY, customer_id bigint, customer_name text, tax_no text, amount int, state text)`)
	f.erp.Exec("SELECT pg_create_logical_replication_slot('warehouse', 'pgoutput')")
	a.subscriber.Exec("CREATE SUBSCRIPTION warehouse CONNECTION '" + f.erp.URL +
		"' PUBLICATION warehouse WITH (create_slot = false)")
	a.replica = startReplica(t, server, "replica", f.erp.Name, "hot_standby_feedback = on",
		"wal_receiver_status_interval = 1s")
	return a
}

// runProcedures runs the SQL of the schema change runbook. companionTable is the shadow or retired table of orders.
func (a *application) runProcedures(companionTable string) {
	page, err := os.ReadFile("../../docs/runbooks/schema-changes.md")
	require.NoError(a.t, err)
	procedures := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	require.Len(a.t, procedures, 2)
	for _, procedure := range procedures {
		a.owner.Exec(strings.ReplaceAll(procedure[1], "orders_new", companionTable))
	}
}

// runApplicationWorkload runs the application's writes, a dump, grants and migrations, and requires the subscriber
// and the replica to follow. expected holds the owned values of the first five orders.
func (a *application) runApplicationWorkload(companionTable string, expected []string) {
	a.t.Helper()
	a.owner.Exec(`INSERT INTO orders (id, customer_id, customer_name, tax_no) VALUES (50, 9, 'new', 'N');
		UPDATE orders SET amount = amount + 1 WHERE id >= 4; DELETE FROM orders WHERE id = 50`)
	a.owner.RequireRows(selectOwnedValues("orders"), expected...)
	a.StartProgram(filepath.Join(a.bin, "pg_dump"), "--file=backup.sql", a.owner.URL).RequireExit(0)
	a.owner.Exec(`GRANT SELECT ON ALL TABLES IN SCHEMA public TO analyst;
		REVOKE SELECT ON ALL TABLES IN SCHEMA public FROM analyst`)
	const selectOrders = "SELECT id, customer_name, tax_no, amount, state::text FROM orders ORDER BY id"
	// The procedures update every row, which would hide a subscriber's stale values.
	a.subscriber.WaitForRows(selectOrders, a.owner.QueryRows(selectOrders)...)
	a.runProcedures(companionTable)
	a.subscriber.WaitForRows(selectOrders, a.owner.QueryRows(selectOrders)...)
	a.replica.WaitForRows(selectOrders, a.owner.QueryRows(selectOrders)...)
}

func TestApplication_IsUnaffectedInEveryPhase(t *testing.T) {
	t.Parallel()
	for _, version := range selectVariants(t, "12", "15", "18") {
		t.Run("PostgreSQL "+version, func(t *testing.T) {
			t.Parallel()
			a := newApplication(t, version)
			a.runApplicationWorkload("absent", originalRows)
			assert.Contains(t, a.MustRun("check").Stdout(),
				"orders_new depends on function lib.is_name(text), type public.state")
			a.MustRun("backfill")
			stream := a.StartStream()
			a.runApplicationWorkload("orders_new", originalRows)
			a.owner.RequireRows("SELECT tableowner FROM pg_tables WHERE tablename = 'orders_new'", "app")

			reader := a.replica.OpenSession("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM lib.audit")
			a.replica.WaitForRows("SELECT count(backend_xmin) > 1 FROM pg_stat_activity", "true")
			stopWrites := startBackgroundLoad(t, func(int) error {
				return a.owner.TryExec("UPDATE orders SET amount = amount + 1 WHERE id = 4")
			})
			cutover := a.StartCommand("cutover").WaitForLog("an older snapshot on the physical replica")
			reader.RequireRows(selectOwnedValues("orders"), originalRows...)
			reader.Exec("COMMIT")
			cutover.RequireExit(0)
			stopWrites()
			a.runApplicationWorkload("orders_old", correctedRows)
			a.owner.RequireRows("SELECT count(*) FROM "+a.formatStateTable("history"), "5")
			a.owner.RequireRows("SELECT count(*) FROM lib.audit", "0")

			a.MustRun("rollback")
			a.runApplicationWorkload("orders_new", originalRows)
			a.MustRun("cutover", "finish")
			a.runApplicationWorkload("orders_old", correctedRows)
			a.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
			a.subscriber.WaitForRows("SELECT customer_name FROM orders WHERE id = 1", "Al")
			a.owner.RequireRows("TABLE lib.audit", "1")
			a.mdm.Exec("UPDATE customer SET name = 'Ann' WHERE id = 1")
			a.CatchUp()
			stream.Stop()
			a.MustRun("teardown")
			a.runApplicationWorkload("orders_old", correctedRows)
		})
	}
}
