package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

// tidbStandIn is a MariaDB or MySQL server that onesource takes for TiDB.
type tidbStandIn struct {
	t     *testing.T
	admin *testenv.DB
}

// tidbUser is onesource's account, by which the general log tells its statements from the test's.
const tidbUser = "cdc"

// addDatabase creates a database, and adds it to the job with a tidb URL, as polled. The account gets privileges on it.
func (s tidbStandIn) addDatabase(f *fixture, name, schema, privileges string) *testenv.DB {
	db := testenv.NewDB(f.T, s.admin.URL, schema)
	s.admin.Exec(fmt.Sprintf("GRANT %s ON %s.* TO %s", privileges, db.Name, tidbUser))
	f.Databases[name] = formatPolled(formatTiDBURL(db), "200ms")
	return db
}

func formatTiDBURL(db *testenv.DB) string {
	return strings.Replace(withUser(tidbUser, db.URL), "mysql://", "tidb://", 1)
}

func (s tidbStandIn) addStaging(f *fixture) *testenv.DB {
	staging := s.addDatabase(f, "staging", "", "CREATE, ALTER, DROP, SELECT, INSERT, DELETE")
	f.Databases["staging"] = formatTiDBURL(staging)
	return staging
}

// listStatements returns the distinct statements of onesource in the general log, for a list of command types.
func (s tidbStandIn) listStatements(commandTypes string) []string {
	query := "SELECT DISTINCT cast(argument AS binary) FROM mysql.general_log " +
		"WHERE user_host LIKE '" + tidbUser + "[%' AND command_type IN (" + commandTypes + ")"
	statements := s.admin.QueryRows(query)
	require.NotEmpty(s.t, statements)
	return statements
}

// assertStatementsAreSupported checks and then empties the general log.
func (s tidbStandIn) assertStatementsAreSupported() {
	assertTiDBAccepts(s.t, s.listStatements("'Query', 'Prepare'"))
	s.admin.Exec("TRUNCATE mysql.general_log")
}

// assertWritesNothing runs commands, which may write only to temporary tables.
func (s tidbStandIn) assertWritesNothing(f *fixture, commands ...string) {
	s.admin.Exec("TRUNCATE mysql.general_log")
	f.MustRun(commands...)
	const writePattern = `(?s)^(/\*.*?\*/\s*)?(INSERT|REPLACE|UPDATE|DELETE|CREATE|ALTER|DROP)\b`
	for _, statement := range s.listStatements("'Query'") {
		if !strings.Contains(statement, " onesource_preview") {
			assert.NotRegexp(s.t, writePattern, statement)
		}
	}
	s.assertStatementsAreSupported()
}

func (s tidbStandIn) requireNoState() {
	s.admin.RequireRows("SELECT count(*) FROM information_schema.schemata WHERE schema_name = 'onesource'", "0")
}

func TestTiDB_CodePathsOnStandInServers(t *testing.T) {
	t.Parallel()
	starters := map[string]func(testenv.TestingT) string{
		"MariaDB": testenv.StartMariaDBAsTiDB,
		"MySQL":   testenv.StartMySQLAsTiDB,
	}
	for name, start := range selectNamedVariants(t, starters) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			admin := testenv.OpenDB(t, start(t))
			admin.Exec(fmt.Sprintf("CREATE USER %s IDENTIFIED BY '%s'", tidbUser, password))
			admin.Exec("GRANT CREATE, DROP, SELECT, INSERT, UPDATE, DELETE ON onesource.* TO " + tidbUser)
			// The parts share the general log, and so run one after another.
			t.Run("BusinessTable", func(t *testing.T) { testTiDBBusinessTable(t, tidbStandIn{t, admin}) })
			t.Run("Constraints", func(t *testing.T) { testTiDBConstraints(t, tidbStandIn{t, admin}) })
			t.Run("FlinkSetUp", func(t *testing.T) { testTiDBFlinkSetUp(t, tidbStandIn{t, admin}) })
		})
	}
}

func newTiDBFixture(t *testing.T, tidb tidbStandIn, extraSQL string) *fixture {
	const masterSchema = `
		CREATE TABLE customer (id bigint PRIMARY KEY, name varchar(50), tax_no varchar(20)) CHARSET utf8mb4;
		INSERT INTO customer VALUES (1, 'Ann', 'T1'), (2, '客户乙', NULL), (3, '', 'T3');`
	f := &fixture{Workspace: testenv.NewWorkspace(t)}
	f.erp = tidb.addDatabase(f, "erp", mysqlOrdersSchema+extraSQL, "SELECT, UPDATE, CREATE TEMPORARY TABLES")
	f.mdm = tidb.addDatabase(f, "mdm", masterSchema, "SELECT")
	return f
}

func testTiDBBusinessTable(t *testing.T, tidb tidbStandIn) {
	f := newTiDBFixture(t, tidb, "CREATE INDEX by_name ON orders (customer_name)")
	staging := tidb.addStaging(f)
	f.WriteJob(ordersPipeline + withStaging + "approval: {max_rows: 2, window: 1h}\n")
	tidb.assertWritesNothing(f, "check", "preview", "preview --report report.html")
	f.RequireExit(3, "unmatched")
	tidb.requireNoState()

	f.MustRun("backfill", "verify")
	f.erp.RequireRows(selectOwnedValues("orders"), originalRows...)
	staging.RequireRows(selectOwnedValues("orders_c"), correctedRows...)
	tidb.assertStatementsAreSupported()
	tidb.assertWritesNothing(f, "check", "cutover --dry-run")

	leader := f.StartStream()
	leaderNameSuffix := fmt.Sprintf(`:%d"`, leader.PID())
	standby := f.StartCommand("stream").WaitForLog("standing by")
	assert.Contains(t, standby.Stderr(), leaderNameSuffix)
	f.MustRun("cutover")
	f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)
	f.erp.RequireRows("SELECT DISTINCT year(updated_at) FROM orders", "2001")
	assert.Contains(t, f.MustRun("status --json").Stdout(), leaderNameSuffix)

	// The standby instance takes over once the lease has expired.
	leader.Kill()
	f.erp.Exec("UPDATE orders SET customer_name = 'typo' WHERE id = 1")
	standby.WaitForLog("streaming")
	f.erp.WaitForRows(selectOwnedValues("orders"), correctedRows...)

	f.mdm.Exec("UPDATE customer SET name = concat('new', id)")
	f.CatchUp()
	require.Len(t, f.readPending().Pending, 1)
	f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)
	f.MustRun("approve --all", "pause", "resume", "verify", "history --key 1")
	approvedRows := []string{"1|new1|T1", "2|new2|own", "3|new3|T3", "4|orphan|NULL", "5|walk-in|NULL"}
	f.erp.RequireRows(selectOwnedValues("orders"), approvedRows...)
	staging.WaitForRows(selectOwnedValues("orders_c"), approvedRows...)
	standby.Stop()
	f.erp.RequireRows("SELECT count(*) FROM "+f.formatStateTable("leases"), "0")
	tidb.assertStatementsAreSupported()
	tidb.assertWritesNothing(f, "status", "rollback --dry-run", "undo --since 1h --dry-run", "pending", "rejected")

	service := f.StartStream()
	f.MustRun("rollback")
	f.erp.RequireRows(selectOwnedValues("orders"), append([]string{"1|typo|x"}, originalRows[1:]...)...)
	f.MustRun("teardown --drop-history")
	service.Wait()
	tidb.requireNoState()
	tidb.assertStatementsAreSupported()
}

func testTiDBConstraints(t *testing.T, tidb tidbStandIn) {
	f := newTiDBFixture(t, tidb, "CREATE UNIQUE INDEX one_tax_no ON orders (tax_no)")
	f.WriteJob(ordersPipeline)
	assert.Contains(t, f.RequireExit(2, "backfill").CombinedOutput(), "unique index one_tax_no")
	f.erp.Exec(`DROP INDEX one_tax_no ON orders;
		CREATE TABLE taxpayer (tax_no varchar(8) PRIMARY KEY) CHARSET utf8mb4;
		INSERT INTO taxpayer VALUES ('x'), ('own');
		ALTER TABLE orders ADD CONSTRAINT known_taxpayer FOREIGN KEY (tax_no) REFERENCES taxpayer (tax_no)`)
	assert.Contains(t, f.RequireExit(2, "check").CombinedOutput(), "foreign key known_taxpayer")
	tidb.requireNoState()
	tidb.assertStatementsAreSupported()
}

// A PostgreSQL table is staged in TiDB, and the staging table is polled for documents, whose state is in TiDB too.
func testTiDBFlinkSetUp(t *testing.T, tidb tidbStandIn) {
	f := newFixtureOn(t, testenv.GetBusinessURL(t), ordersSchema, testenv.GetMasterURL(t), customerSchema)
	staging := tidb.addStaging(f)
	f.WriteJob(ordersPipeline + withStaging)
	f.MustRun("backfill")

	reader := &fixture{Workspace: testenv.NewWorkspace(t)}
	reader.Databases["staging"] = formatPolled(formatTiDBURL(staging), "200ms")
	index := reader.addIndex()
	reader.WriteJob(`documents:
  - db: staging
    table: orders_c
    index: {db: search, name: ` + index.Name + `}
    fields: {name: customer_name}
    where: id <= 2
`)
	reader.MustRun("backfill")
	index.RequireDocuments("1", `{"name": "Ann"}`, "2", `{"name": "客户乙"}`)

	f.mdm.Exec("UPDATE customer SET name = 'Anne' WHERE id = 1")
	f.erp.Exec("DELETE FROM orders WHERE id = 2")
	f.CatchUp()
	reader.CatchUp()
	index.RequireDocuments("1", `{"name": "Anne"}`)
	reader.MustRun("verify", "teardown --drop-history")
	f.MustRun("verify", "teardown --drop-history")
	tidb.requireNoState()
	tidb.assertStatementsAreSupported()
}
