package e2e

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

func TestLifecycle_WorksWithoutSuperuserOverVerifiedTLS(t *testing.T) {
	t.Parallel()
	ca := newCertificate(t)
	server := testenv.StartServer(t, testenv.NewPostgresStarter())
	restartWithFiles(t, server, map[string]string{
		"data/server.crt":           ca.cert,
		"data/server.key":           ca.key,
		"data/postgresql.auto.conf": "ssl = on\n",
		"data/pg_hba.conf":          "hostssl all all 127.0.0.1/32 md5\n",
	})
	f := newFixtureOn(t, server.URL(""), ordersSchema+fmt.Sprintf(`
		CREATE ROLE app;
		CREATE ROLE job LOGIN PASSWORD '%s';
		CREATE ROLE reader LOGIN PASSWORD '%[1]s';
		CREATE ROLE replicator LOGIN PASSWORD '%[1]s';
		CREATE VIEW recent AS TABLE orders;
		ALTER TABLE orders OWNER TO app;
		ALTER VIEW recent OWNER TO app;
		REVOKE ALL ON SCHEMA public FROM PUBLIC;
		GRANT USAGE ON SCHEMA public TO PUBLIC;
		DO $$ BEGIN EXECUTE (
		    SELECT 'REVOKE ALL ON FUNCTION ' || string_agg(oid::regprocedure::text, ', ') || ' FROM PUBLIC'
		    FROM pg_proc WHERE proname = 'pg_logical_emit_message'); END $$`,
		password), server.URL(""), customerSchema)
	staging := f.addStaging()
	staging.Exec(fmt.Sprintf("CREATE USER %s@'%%' IDENTIFIED BY '%s'; GRANT SELECT ON %s.* TO %[1]s@'%%'",
		f.JobName, password, staging.Name))
	f.WriteFile("ca.pem", ca.cert)
	f.WriteFile("secret", password+"\r\n")
	f.Databases["erp"] = "{url: '" + withUser("job", f.erp.URL) + "', ca_file: ca.pem}"
	readerURL := testenv.EditURL(f.mdm.URL, func(u *url.URL) { u.User = url.User("reader") })
	f.Databases["mdm"] = "{url: '" + readerURL + "', password_file: secret, ca_file: ca.pem, " +
		"replication_url: '" + withUser("replicator", f.mdm.URL) + "', publication: by_owner}"
	f.Databases["staging"] = withUser(f.JobName, staging.URL)
	f.WriteJob(ordersPipeline + withStaging)
	f.RequireExit(2, "backfill")
	f.applyCheckSQL(map[string]*testenv.DB{"erp": f.erp, "mdm": f.mdm, "staging": staging})
	f.erp.RequireRows("SELECT rolname FROM pg_roles WHERE rolsuper", "postgres")
	output := ""
	commands := []string{
		"preview", "backfill -v", "verify --report page.html", "cutover", "status --json", "rollback", "cutover",
		"undo --since 1h", "finish --drop-old",
	}
	for _, command := range commands {
		f.mdm.Exec("UPDATE customer SET name = $1 WHERE id = 1", command[:4])
		output += f.MustRun(command).CombinedOutput()
	}
	f.CatchUp()
	f.erp.RequireRows("SELECT customer_name FROM recent WHERE id = 1", "fini")
	assert.NotContains(t, output+f.ReadFile("page.html")+f.runPgDump(server.Bin), password)
	f.MustRun("teardown")
	f.mdm.RequireRows("SELECT pubname FROM pg_publication", "by_owner")

	f.WriteFile("ca.pem", newCertificate(t).cert)
	assert.Contains(t, f.RequireExit(2, "check").Stderr(), "certificate")
}

func TestMySQL_WorksWithPrintedGrantsOverVerifiedTLS(t *testing.T) {
	t.Parallel()
	starters := map[string]func(...string) testenv.Starter{
		"MariaDB": testenv.NewMariaDBStarter,
		"MySQL":   testenv.NewMySQLStarter,
	}
	for name, start := range selectNamedVariants(t, starters) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ca := newCertificate(t)
			server := testenv.StartServer(t, start())
			server.AddFlags("--ssl-cert="+filepath.Join(server.Dir, "cert.pem"),
				"--ssl-key="+filepath.Join(server.Dir, "key.pem"))
			restartWithFiles(t, server, map[string]string{"cert.pem": ca.cert, "key.pem": ca.key})
			f := newDocumentFixtureOn(t, server.URL(""))
			f.erp.Exec(fmt.Sprintf(`CREATE USER job@'%%' IDENTIFIED BY '%s' REQUIRE SSL;
				GRANT SELECT ON %s.* TO job@'%%'`, password, f.erp.Name))
			f.WriteFile("ca.pem", ca.cert)
			f.Databases["erp"] = "{url: '" + withUser("job", f.erp.URL) + "', ca_file: ca.pem}"
			f.WriteJob(f.formatPipeline(""))
			f.applyCheckSQL(map[string]*testenv.DB{"erp": f.erp})
			f.MustRun("backfill")
			f.erp.Exec("UPDATE product SET name = 'quill'")
			f.MustRun("verify", "status", "teardown")
			assert.Contains(t, f.index.ReadDocuments()["1$orders"], "quill")
			f.WriteFile("ca.pem", newCertificate(t).cert)
			assert.Contains(t, f.RequireExit(2, "check").Stderr(), "certificate")
			f.Databases["erp"] = strings.Replace(withUser("job", f.erp.URL), password, "wrong", 1)
			f.WriteJob(f.formatPipeline(""))
			f.RequireExit(4, "check")
		})
	}
}

func TestRowSecurity_FailsInsteadOfFilteringRows(t *testing.T) {
	f := newFixture(t)
	f.mdm.Exec(fmt.Sprintf(`CREATE ROLE %s LOGIN REPLICATION PASSWORD '%s';
		GRANT SELECT ON customer TO %[1]s;
		CREATE PUBLICATION p FOR TABLE customer`, f.JobName, password))
	f.Databases["mdm"] = "{url: '" + withUser(f.JobName, f.mdm.URL) + "', publication: p}"
	f.WriteJob(ordersPipeline)
	f.MustRun("backfill")
	stream := f.StartStream()
	f.mdm.Exec(`ALTER TABLE customer ENABLE ROW LEVEL SECURITY;
		CREATE POLICY few ON customer USING (id = 3);
		UPDATE customer SET remarks = 'x'`)
	stream.WaitForLog("row-level security")
	f.erp.RequireRows(selectOwnedValues("orders_new"), correctedRows...)
	assert.Contains(t, f.RequireExit(2, "check").Stderr(), "row-level security")
}

func TestCreatedObjects_GrantNoPrivileges(t *testing.T) {
	f := newIsolatedFixture(t)
	f.erp.Exec(`CREATE ROLE snoop; ALTER TABLE orders ALTER tax_no TYPE name;
		ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO snoop; ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO snoop;
		ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO snoop;
		ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO snoop`)
	f.WriteJob(strings.Replace(ordersPipeline, "tax_no: tax_no", "amount: id", 1))
	f.erp.Exec("CREATE PUBLICATION everything FOR ALL TABLES")
	f.erp.Exec("SELECT pg_create_logical_replication_slot('warehouse', 'pgoutput')")
	assert.Contains(t, f.RequireExit(2, "backfill").Stderr(), "slot warehouse")
	f.erp.Exec("SELECT pg_drop_replication_slot('warehouse')")
	f.MustRun("backfill")
	requireNoPrivileges := func(functionCount string) {
		f.erp.RequireRows(`SELECT relname FROM pg_class
			WHERE relnamespace::regnamespace::text IN ('public', 'onesource')
			AND CASE relkind
			    WHEN 'S' THEN has_sequence_privilege('snoop', oid, 'USAGE, SELECT, UPDATE')
			    WHEN 'i' THEN false
			    ELSE has_table_privilege('snoop', oid, 'SELECT, INSERT') END`)
		f.erp.RequireRows(`SELECT count(*), bool_or(has_function_privilege('snoop', oid, 'EXECUTE')),
			bool_and('search_path=pg_catalog, pg_temp' = ANY (proconfig))
			FROM pg_proc WHERE pronamespace = 'onesource'::regnamespace`, functionCount+"|false|true")
	}
	old := f.erp.OpenSession("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	cutover := f.StartCommand("cutover").WaitForLog("table swap")
	requireNoPrivileges("3")
	old.Exec("COMMIT")
	cutover.RequireExit(0)
	f.MustRun("verify")
	requireNoPrivileges("2")
}

func TestHistory_RestrictsEachOwnerToItsTables(t *testing.T) {
	f := newIsolatedFixture(t)
	f.erp.Exec(`CREATE ROLE sales; CREATE ROLE billing; GRANT CREATE ON SCHEMA public TO sales, billing;
		CREATE TABLE invoice (LIKE orders INCLUDING ALL); INSERT INTO invoice VALUES (1, 1, 'secret', 'T1');
		ALTER TABLE orders OWNER TO sales; ALTER TABLE invoice OWNER TO billing`)
	f.MustRun("backfill")
	sales := f.erp.OpenSession("SET ROLE sales")
	sales.RequireRows("SELECT count(*) FROM "+f.formatStateTable("history"), "0")
	f.WriteJob(ordersPipeline + formatExtraPipeline("invoice"))
	f.MustRun("backfill", "cutover --all")
	assert.ErrorContains(t, sales.TryExec("TABLE "+f.formatStateTable("history")), "permission denied")
	sales.RequireRows("SELECT DISTINCT table_name FROM "+f.formatStateTable("own_history"), "public.orders")
	mirror := f.erp.QueryValue(`SELECT tablename FROM pg_tables
		WHERE schemaname = 'onesource' AND tablename ~ '_m[0-9a-f]{10}$'`)
	sales.RequireRows("SELECT count(*) FROM onesource."+mirror, "3")
	f.MustRun("teardown --all --drop-history")
}

func TestCheck_RefusesRoleThatCannotBecomeTheOwner(t *testing.T) {
	server := startPostgres18(t)
	f := newFixtureOn(t, server, ordersSchema+`
		CREATE ROLE app; CREATE ROLE job LOGIN REPLICATION PASSWORD '`+password+`'; GRANT app TO job WITH SET FALSE;
		ALTER TABLE orders OWNER TO app; GRANT CREATE ON SCHEMA public TO app`, server, customerSchema)
	f.Databases["erp"] = withUser("job", f.erp.URL)
	f.WriteJob(ordersPipeline)
	assert.Contains(t, f.RequireExit(2, "check").Stderr(), "role job may not SET ROLE to app")
	f.applyCheckSQL(map[string]*testenv.DB{"erp": f.erp})
	f.MustRun("backfill", "cutover")
	f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)
}

func TestCheck_RefusesTypeSchemaWithoutUsage(t *testing.T) {
	f := newCustomFixture(t, ordersSchema, userTypes+customerSchema+"ALTER TABLE customer ADD mail email")
	role := f.JobName
	f.mdm.Exec("CREATE ROLE " + role + " LOGIN REPLICATION PASSWORD 'secret'; GRANT SELECT ON customer TO " + role)
	f.Databases["mdm"] = testenv.EditURL(f.mdm.URL, func(u *url.URL) { u.User = url.UserPassword(role, "secret") })
	f.WriteJob(ordersPipeline)
	assert.Contains(t, f.RequireExit(2, "check").CombinedOutput(),
		"lacks USAGE on schema ext, which has a column type of table customer")
}

func TestCheckSQL_PrintsLeastPrivilegeThatRunsTheJob(t *testing.T) {
	f := newIsolatedFixture(t)
	f.erp.Exec(fmt.Sprintf(`CREATE ROLE app; ALTER TABLE orders OWNER TO app; GRANT CREATE ON SCHEMA public TO app;
		CREATE ROLE job LOGIN PASSWORD '%s'; CREATE ROLE reader LOGIN PASSWORD '%[1]s'`, password))
	f.Databases["erp"] = withUser("job", f.erp.URL)
	f.Databases["mdm"] = withUser("reader", f.mdm.URL)
	f.WriteJob(ordersPipeline)
	var statements []string
	for line := range strings.Lines(f.RequireExit(2, "check", "--sql").Stdout()) {
		if !strings.HasPrefix(line, "--") {
			statements = append(statements, strings.TrimSpace(line))
		}
	}
	assert.Equal(t, []string{
		"GRANT SELECT ON public.orders TO job;",
		"CREATE SCHEMA onesource AUTHORIZATION job;",
		"GRANT CREATE ON DATABASE " + f.erp.Name + " TO job;",
		"GRANT UPDATE ON public.orders TO job;",
		"GRANT CREATE ON SCHEMA public TO job;",
		"ALTER ROLE job REPLICATION;",
		"GRANT app TO job;",
		"GRANT SELECT (id, name, tax_no) ON public.customer TO reader;",
		"CREATE PUBLICATION onesource_" + f.JobName + "_erp FOR TABLE public.customer;",
		"ALTER ROLE reader REPLICATION;",
	}, statements)
	f.applyCheckSQL(map[string]*testenv.DB{"erp": f.erp, "mdm": f.mdm})
	f.mdm.RequireRows(`SELECT has_column_privilege('reader', 'customer', 'remarks', 'SELECT'),
		has_database_privilege('reader', current_database(), 'CREATE'), pg_has_role('reader', relowner, 'MEMBER')
		FROM pg_class WHERE relname = 'customer'`, "false|false|false")

	f.RequireExit(3, "unmatched")
	f.MustRun("preview", "backfill", "cutover")
	f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)
	f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
	f.MustRun("verify")
	f.erp.RequireRows("SELECT customer_name FROM orders WHERE id = 1", "Al")
	f.MustRun("finish --drop-old", "teardown")
	f.mdm.RequireRows("SELECT pubname FROM pg_publication", "onesource_"+f.JobName+"_erp")
}
