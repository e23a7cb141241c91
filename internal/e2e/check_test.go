package e2e

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

func TestCheck_ListsEveryProblemWithHint(t *testing.T) {
	t.Parallel()
	start := testenv.NewPostgresStarter("wal_level = replica", "max_replication_slots = 0")
	server := testenv.StartServer(t, start).URL("")
	f := newFixtureOn(t, server, ordersSchema+`
		CREATE TABLE keyless (n int); CREATE TABLE anonymous (id int NOT NULL UNIQUE, customer_id bigint, name text)`,
		testenv.GetMasterURL(t), customerSchema)
	const invalidSet = "amount: name, tax_nr: tax_no, customer_id: id, tax_no: now()::text"
	f.WriteJob(strings.Replace(ordersPipeline, "tax_no: tax_no", invalidSet, 1) + `
  - {db: erp, table: keyless, masters: [{db: mdm, table: customer, match: {n: id}, set: {n: id}}]}
  - {db: erp, table: anonymous, masters: [{db: mdm, table: customer, match: {customer_id: id}, set: {name: name}}]}
`)
	for _, command := range []string{"check", "backfill", "run"} {
		output := f.RequireExit(2, command).CombinedOutput()
		expectedFragments := []string{
			"ALTER SYSTEM SET wal_level = logical;",
			"no replication slot is free",
			"keyless has no key",
			"REPLICA IDENTITY USING INDEX anonymous_id_key",
			"column amount is integer, and cannot be assigned name",
			`there is no column "tax_nr"`,
			"customer_id is part of the key or of a match",
			"must depend on the row alone",
		}
		for _, expected := range expectedFragments {
			assert.Contains(t, output, expected)
		}
	}
	f.requireNoObjects()
}

func TestInvalidJob_ReportsOneErrorWithoutPassword(t *testing.T) {
	f := newFixture(t)
	const secret = "s3cr3t-pw"
	withSecret := func(edit func(*url.URL)) string {
		return testenv.EditURL(f.mdm.URL, func(u *url.URL) {
			u.User = url.UserPassword(u.User.Username(), secret)
			edit(u)
		})
	}
	closed := testenv.NewProxy(t, f.mdm.URL)
	closed.Down.Store(true)
	cases := []struct {
		mdm, pipeline, expected string
		exitCode                int
	}{
		{mdm: withSecret(func(*url.URL) {}), pipeline: ordersPipeline, expected: "authentication failed", exitCode: 4},
		{
			mdm:      testenv.EditURL(closed.URL, func(u *url.URL) { u.User = url.UserPassword("u", secret) }),
			pipeline: ordersPipeline,
			expected: "mdm: cannot connect",
			exitCode: 2,
		},
		{
			mdm:      withSecret(func(u *url.URL) { u.RawQuery = "sslmode=sometimes" }),
			pipeline: ordersPipeline,
			expected: "sslmode is invalid",
			exitCode: 2,
		},
		{
			mdm:      "postgres://u:" + secret + "/x@127.0.0.1/db",
			pipeline: ordersPipeline,
			expected: "percent-encode",
			exitCode: 2,
		},
		{
			mdm:      "oracle://u:" + secret + "@127.0.0.1/db",
			pipeline: ordersPipeline,
			expected: "must start with postgres://",
			exitCode: 2,
		},
		{mdm: "${NOT_SET_ANYWHERE}", pipeline: ordersPipeline, expected: "NOT_SET_ANYWHERE is not set", exitCode: 2},
		{
			mdm:      testenv.EditURL(f.mdm.URL, func(u *url.URL) { u.Path = "/absent" }),
			pipeline: ordersPipeline,
			expected: `"absent" does not exist`,
			exitCode: 2,
		},
		{
			mdm:      f.mdm.URL,
			pipeline: strings.Replace(ordersPipeline, "customer\n", "custmer\n", 1),
			expected: `did you mean "customer"?`,
			exitCode: 2,
		},
		{
			mdm:      f.mdm.URL,
			pipeline: strings.Replace(ordersPipeline, ": name", ": nam", 1),
			expected: `did you mean "name"?`,
			exitCode: 2,
		},
		{
			mdm:      f.mdm.URL,
			pipeline: strings.Replace(ordersPipeline, "match", "mach", 1),
			expected: `"match"`,
			exitCode: 2,
		},
		{mdm: f.mdm.URL, pipeline: ordersPipeline + "    where: amount >\n", expected: "syntax error", exitCode: 2},
		{
			mdm:      f.mdm.URL,
			pipeline: ordersPipeline + "    where: true); DROP TABLE orders; SELECT (true\n",
			expected: "Correct the job file",
			exitCode: 2,
		},
	}
	for _, tc := range cases {
		f.Databases["mdm"] = tc.mdm
		f.WriteJob(tc.pipeline)
		process := f.RequireExit(tc.exitCode, "backfill", "--json")
		assert.Contains(t, process.Stderr(), tc.expected)
		assert.Equal(t, 1, strings.Count(process.Stderr(), "onesource: "), process.Stderr())
		assert.NotContains(t, process.CombinedOutput(), secret)
		assert.False(t, testenv.DecodeOutput[struct{ OK bool }](process).OK)
	}
	assert.NotContains(t, f.RequireExit(2, "init", withSecret(func(*url.URL) {})).CombinedOutput(), secret)
	assert.Contains(t, f.RequireExit(2, "check", "-c", "absent.yaml").Stderr(), "onesource init")
	f.requireNoObjects()
}

func TestCheck_RefusesWildcardSynchronousStandby(t *testing.T) {
	f := newIsolatedFixture(t, "synchronous_commit = local", "synchronous_standby_names = '*'")
	assert.Contains(t, f.RequireExit(2, "backfill").Stderr(), "List the standbys by name")
	f.requireNoObjects()
}

func TestCheck_RefusesTwoNamesForOneBusinessDatabase(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+"CREATE TABLE invoice (LIKE orders INCLUDING ALL)", customerSchema)
	f.MustRun("backfill")
	f.Databases["crm"] = f.erp.URL
	f.WriteJob(ordersPipeline +
		strings.NewReplacer("tables:\n", "", "erp", "crm", "orders", "invoice").Replace(ordersPipeline))
	assert.Contains(t, f.RequireExit(2, "backfill").Stderr(), "knows this database as erp")
}

func TestCheck_RefusesCutoverThatBreaksSubscriber(t *testing.T) {
	server := startPostgres18(t)
	f := newFixtureOn(t, server, ordersSchema+`ALTER TABLE orders REPLICA IDENTITY FULL;
		CREATE PUBLICATION warehouse FOR TABLE orders WHERE (tax_no <> '')`, server, customerSchema)
	f.erp.Exec("SELECT pg_create_logical_replication_slot('warehouse', 'pgoutput')")
	f.WriteJob(ordersPipeline + withMode("redirect"))
	output := f.RequireExit(2, "backfill").Stderr()
	for _, expected := range []string{"under another name", "by the owned column tax_no", "has REPLICA IDENTITY FULL"} {
		assert.Contains(t, output, expected)
	}
	f.WriteJob(ordersPipeline + inPlace)
	f.MustRun("check")
}

func TestCheck_ReportsUnknownSearchPathWithHint(t *testing.T) {
	f := newIsolatedFixture(t)
	f.erp.Exec("SET search_path = public, lib;" + applicationSchema + "; RESET search_path")
	output := f.RequireExit(2, "check").Stderr()
	assert.Contains(t, output, "function lib.is_name uses is_short with no schema")
	assert.Contains(t, output, "function lib.audit uses audit with no schema")
	f.applyCheckSQL(map[string]*testenv.DB{"erp": f.erp})
	f.MustRun("backfill", "cutover")
	f.mdm.Exec("UPDATE customer SET name = 'Al' WHERE id = 1")
	f.CatchUp()
	f.erp.RequireRows("TABLE lib.audit", "1")
}

func TestCheck_ReportsSubscriberOfSchemaPublication(t *testing.T) {
	t.Parallel()
	server := testenv.StartServer(t, testenv.NewPostgresVersionStarter("18")).URL("")
	f := newFixtureOn(t, server, ordersSchema+"CREATE PUBLICATION everything FOR TABLES IN SCHEMA public",
		server, customerSchema)
	f.erp.Exec("SELECT pg_create_logical_replication_slot('warehouse', 'pgoutput')")
	assert.Contains(t, f.RequireExit(2, "backfill").Stderr(), "orders_new to the subscriber behind slot warehouse")
	f.WriteJob(ordersPipeline + inPlace)
	f.MustRun("check")
}
