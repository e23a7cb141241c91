package e2e

import (
	"encoding/csv"
	"encoding/json/jsontext"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
	"onesource/internal/testenv/golden"
)

const goldenDirectory = "../../testdata/golden/"

const (
	goldenBusinessSchema = ordersSchema + `
		CREATE TABLE invoice (year int, number int, customer_id bigint, region_name text, PRIMARY KEY (year, number));
		CREATE INDEX ON invoice (customer_id);
		INSERT INTO invoice VALUES (2020, 1, 1, 'stale'), (2020, 2, 2, NULL);
		CREATE FUNCTION keep_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
		CREATE TRIGGER keep_row BEFORE UPDATE ON invoice FOR EACH ROW EXECUTE FUNCTION keep_row();`
	goldenMasterSchema = customerSchema + `
		ALTER TABLE customer ADD region_id int DEFAULT 1;
		CREATE TABLE region (id int PRIMARY KEY, name text);
		INSERT INTO region VALUES (1, 'North');`
	goldenInvoicePipeline = `  - db: erp
    table: invoice
    cutover: in_place
    where: year > 2000
    masters:
      - db: mdm
        table: customer
        match: {customer_id: id}
        masters: [{db: mdm, table: region, match: {region_id: id}, set: {region_name: upper(name)}}]
`
	goldenDocumentPipeline = `documents:
  - db: erp
    table: orders
    index: {db: search, name: golden-orders}
    fields: {id: id, amount: amount}
    lookups: [{db: mdm, table: customer, match: {customer_id: id}, fields: {customer: name}}]
    nested: [{field: invoices, table: invoice, match: {customer_id: customer_id}, fields: {number: number}}]
`
)

// A change to one of these ids would orphan the queues, mirrors or reverse index entries of a running job.
func TestGolden_StoredIDs(t *testing.T) {
	f := newCustomFixture(t, goldenBusinessSchema, goldenMasterSchema)
	f.addStaging()
	f.addIndex().Name = "golden-orders"
	f.WriteJob(ordersPipeline + withStaging + goldenInvoicePipeline + goldenDocumentPipeline)
	f.MustRun("backfill", "cutover --all", "stream --until-caught-up")
	f.erp.Exec(`CREATE TABLE queued (target text, input int);
		CREATE FUNCTION record_queued() RETURNS trigger LANGUAGE plpgsql
			AS 'BEGIN INSERT INTO public.queued VALUES (NEW.target, NEW.input); RETURN NEW; END';
		CREATE TRIGGER record_queued AFTER INSERT ON ` + f.formatStateTable("queued_keys") + `
			FOR EACH ROW EXECUTE FUNCTION record_queued()`)
	f.mdm.Exec("UPDATE customer SET name = 'renamed'; UPDATE region SET name = 'South'")
	f.erp.Exec("UPDATE invoice SET number = number + 10")
	f.CatchUp()

	actual := f.erp.QueryValue(`
		SELECT 'pipeline ' || id FROM `+f.formatStateTable("pipelines")+`
		UNION SELECT 'target ' || id FROM `+f.formatStateTable("target_status")+`
		UNION SELECT 'input ' || target || ' ' || input FROM queued WHERE input > 0
		UNION SELECT 'reverse index ' || index_id FROM `+f.formatStateTable("reverse_index")+`
		UNION SELECT 'slot ' || left(replace(slot_name, $1, 'JOB'), -8) FROM pg_replication_slots
			WHERE database = current_database()
		UNION SELECT 'mirror ' || replace(table_name, $1, 'JOB') || ' '
			|| string_agg(column_name || ' ' || data_type, ', ' ORDER BY ordinal_position)
			FROM information_schema.columns WHERE table_name LIKE $1 || '\_m%' GROUP BY table_name`, f.JobName)
	lines := strings.Split(actual, "\n")
	slices.Sort(lines)
	actual = strings.Join(lines, "\n") + "\n"
	golden.AssertEqual(t, goldenDirectory+"stored_ids.txt", actual)
}

var volatileJSONField = regexp.MustCompile(
	`"(\w*bytes|lag_seconds|pause_ms|verified_at|coverage_at|last_at|time|leader)": .*?(,?)\n`)

func TestGolden_JSONOutput(t *testing.T) {
	f := newFixture(t)
	f.mdm.Exec("INSERT INTO customer VALUES (9, 'a name that is too long to fit', NULL, '')")
	var actual strings.Builder
	record := func(commandLine string) {
		process := f.StartCommand(strings.Fields(commandLine + " --json")...)
		process.Wait()
		output := jsontext.Value(process.Stdout())
		require.NoError(t, output.Indent(jsontext.WithIndent("  ")), process.CombinedOutput())
		actual.WriteString("$ onesource " + commandLine + " --json\n" + string(output) + "\n")
	}
	for _, commandLine := range []string{"status", "verify", "check", "preview", "backfill"} {
		record(commandLine)
	}
	f.erp.Exec("UPDATE orders_new SET tax_no = 'wrong' WHERE id = 1")
	commandLines := []string{
		"verify", "verify --repair", "rejected", "cutover --accept-rejected", "stream --until-caught-up", "status",
		"history --key 1", "undo --since 1h", "rollback --accept-rejected", "finish", "teardown",
	}
	for _, commandLine := range commandLines {
		record(commandLine)
	}
	text := volatileJSONField.ReplaceAllString(actual.String(), "\"$1\": \"...\"$2\n")
	text = strings.ReplaceAll(text, f.JobName, "JOB")
	text = regexp.MustCompile(`(JOB_erp_(erp|mdm))_\w{8}`).ReplaceAllString(text, "${1}_INSTANCE")
	golden.AssertEqual(t, goldenDirectory+"json_output.txt", text)
}

var (
	loggedStatement = regexp.MustCompile(`(?s)^(?:statement|execute [^:]*): (.*)`)
	// A statement is of interest if it reads or writes the rows of a business table, a mirror or the history.
	rowStatement = regexp.MustCompile(
		`(?i)\b(FROM|JOIN|INTO|UPDATE|COPY) "?(public|onesource)"?\."?(orders|invoice|onesource_golden_(m|history))`)
	volatileNumber = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ][\d:.]+Z|last_value = \d+|\b\d{2,}\b`)
	sqlLayout      = regexp.MustCompile(`(?s)\s+|/\*.*?\*/|-- [^\n]*`)
)

// The statements are those that the server logged. Retries may add others, depending on timing.
func TestGolden_SQL(t *testing.T) {
	t.Parallel()
	settings := []string{
		"logging_collector = on", "log_destination = csvlog", "log_directory = 'csv'", "log_statement = 'all'",
	}
	server := testenv.StartServer(t, testenv.NewPostgresVersionStarter("18", settings...))
	f := newFixtureOn(t, server.URL(""), goldenBusinessSchema, server.URL(""), goldenMasterSchema)
	f.JobName = "golden"
	f.WriteJob(ordersPipeline + goldenInvoicePipeline)
	f.MustRun("preview", "backfill")
	for _, command := range []string{"verify", "cutover --all", "undo --all --since 1h", "rollback --all"} {
		f.mdm.Exec("UPDATE customer SET name = name || '.'; UPDATE region SET name = name || '.'")
		f.erp.Exec("UPDATE orders SET tax_no = 'typed'; INSERT INTO orders (customer_id) VALUES (1)")
		f.MustRun("stream --until-caught-up", command)
	}
	f.MustRun("history")
	server.Stop()

	actual := readRowStatements(t, filepath.Join(server.Dir, "data", "csv"))
	const separator = "\n----\n"
	expected := golden.Read(t, goldenDirectory+"statements.sql", strings.Join(actual, separator)+"\n")
	executed := map[string]bool{}
	for _, statement := range actual {
		executed[sqlLayout.ReplaceAllString(statement, "")] = true
	}
	for statement := range strings.SplitSeq(expected, separator) {
		assert.True(t, executed[sqlLayout.ReplaceAllString(statement, "")], "not executed:\n%s", statement)
	}
}

// readRowStatements returns onesource's distinct statements from a server's CSV log, with N for each long number.
func readRowStatements(t *testing.T, logDirectory string) []string {
	const messageField = 13

	const applicationField = 22
	paths, err := filepath.Glob(logDirectory + "/*.csv")
	require.NoError(t, err)
	var statements []string
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		records, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
		require.NoError(t, err)
		for _, record := range records {
			match := loggedStatement.FindStringSubmatch(record[messageField])
			isOnesource := strings.HasPrefix(record[applicationField], "onesource")
			if match != nil && isOnesource && rowStatement.MatchString(match[1]) {
				statements = append(statements, strings.TrimSpace(volatileNumber.ReplaceAllString(match[1], "N")))
			}
		}
	}
	require.NotEmpty(t, statements)
	slices.Sort(statements)
	return slices.Compact(statements)
}
