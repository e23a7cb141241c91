package e2e

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

// In these schemas 2 orders match a customer, 7 would after trimming and folding case, 2 have an unknown code, and
// 1 has a NULL code.
const (
	codedCustomerSchema = `
		CREATE TABLE customer (code text PRIMARY KEY, name text);
		INSERT INTO customer VALUES ('AA', 'Ann'), ('BB', 'Bob'), ('CC', 'Cy');`
	codedOrdersSchema = `
		CREATE TABLE orders (id int PRIMARY KEY, customer_code varchar(9), customer_name text DEFAULT 'old');
		CREATE INDEX ON orders (customer_code);
		INSERT INTO orders SELECT id, code FROM unnest(
		    ARRAY['AA', 'BB', 'aa', 'aa', 'aa', 'aa', ' BB', ' BB', ' cc ', 'ZZ', 'ZZ', NULL]
		) WITH ORDINALITY codes (code, id);`
)

func formatCodedPipeline(matchLine string) string {
	return `tables:
  - db: erp
    table: orders
    masters:
      - db: mdm
        table: customer
        ` + matchLine + `
        set: {customer_name: name}
`
}

// coverageOutput is the JSON of one pipeline or target.
type coverageOutput struct {
	Coverage []struct {
		Master, Match      string
		Matched, Unmatched int
		NullCode           int `json:"null_code"`
	}
}

// readStatusCoverage returns the coverage that status gives for the first pipeline, in the format of fmt.Sprint.
func (f *fixture) readStatusCoverage() string {
	f.T.Helper()
	type statusOutput struct {
		Databases []struct{ Entries []coverageOutput }
	}
	output := testenv.DecodeOutput[statusOutput](f.MustRun("status --json"))
	return fmt.Sprint(output.Databases[0].Entries[0].Coverage)
}

// scrapeMetrics returns the metrics of a stream that was started with --listen 127.0.0.1:0.
func scrapeMetrics(t *testing.T, stream *testenv.Process) string {
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(stream.Stderr())
	response, err := http.Get("http://" + address + "/metrics")
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(body)
}

func TestCoverage_IsReportedEverywhereAndSuggestedMatchRaisesIt(t *testing.T) {
	f := newCustomFixture(t, codedOrdersSchema, codedCustomerSchema)
	f.WriteJob(formatCodedPipeline("match: {customer_code: code}"))
	const matchLine = `match: {"upper(trim(customer_code))": code}`
	warnings := f.MustRun("check").CombinedOutput()
	assert.Contains(t, warnings, "customer_code matches no row of mdm.customer in 9 of 12 sampled rows")
	assert.Contains(t, warnings, matchLine)

	const coverage = "[{mdm.customer customer_code 2 9 1}]"
	preview := testenv.DecodeOutput[struct{ Entries []coverageOutput }](f.MustRun("preview --json"))
	assert.Equal(t, coverage, fmt.Sprint(preview.Entries[0].Coverage))
	assert.Equal(t, `erp.orders: customer_code has no row of mdm.customer for
        ROWS  CODE
           4  "aa"  would match after folding case
           2  " BB"  would match after trimming
           2  "ZZ"
           1  " cc "  would match after trimming and folding case
erp.orders: coverage by mdm.customer on customer_code is 16.6%: 2 matched, 9 unmatched, 1 with a NULL code
  7 of the unmatched rows would match after trimming and folding case. For that, write:
    `+matchLine+"\n", f.RequireExit(3, "unmatched").Stdout())
	f.requireNoObjects()

	f.MustRun("backfill")
	assert.Equal(t, coverage, f.readStatusCoverage())
	f.erp.Exec("INSERT INTO orders VALUES (13, 'CC')")
	assert.Contains(t, f.MustRun("verify --report report.html").Stdout(), "3 matched, 9 unmatched, 1 with a NULL code")
	verdict := regexp.MustCompile(`(?s)<p class="summary .*?</p>`).FindString(f.ReadFile("report.html"))
	assert.Contains(t, verdict, `"summary warn"`)
	assert.Contains(t, verdict, "Unmatched rows, which were not corrected: 9.")
	assert.Contains(t, verdict, "by mdm.customer: 23.0%, 3 of 13 rows.")
	assert.Regexp(t, `mdm\.customer +customer_code +3 +9 +1 +23\.0%`, f.MustRun("status").Stdout())
	stream := f.StartStream("--listen", "127.0.0.1:0")
	metrics := scrapeMetrics(t, stream)
	const series = `onesource_coverage_rows{db="erp",master="mdm.customer",match="customer_code",` +
		`state=%q,table="erp.orders"} %d` + "\n"
	for state, rowCount := range map[string]int{"matched": 3, "unmatched": 9, "null_code": 1} {
		assert.Contains(t, metrics, fmt.Sprintf(series, state, rowCount))
	}
	stream.Stop()

	f.WriteJob(formatCodedPipeline(matchLine))
	f.MustRun("backfill")
	f.erp.RequireRows("SELECT string_agg(customer_name, ' ' ORDER BY id) FROM orders_new",
		"Ann Bob Ann Ann Ann Ann Bob Bob Cy old old old Cy")
	assert.Equal(t, "[{mdm.customer upper(trim(customer_code)) 10 2 1}]", f.readStatusCoverage())
	f.mdm.Exec("INSERT INTO customer VALUES ('ZZ', 'Zoe')")
	assert.Contains(t, f.MustRun("unmatched").Stdout(), "No unmatched codes.")
}

func TestUnmatched_HandlesNestedMastersCompositeCodesAndFilters(t *testing.T) {
	f := newCustomFixture(t, `
		CREATE TABLE orders (id int PRIMARY KEY, tenant int, "Code" text, name text, region text);
		INSERT INTO orders VALUES (1, 1, 'a'), (2, 1, 'b'), (3, 1, 'B'), (4, 2, 'a'), (5, NULL, 'a'), (6, 1, 'dup'),
		    (7, 1, 'c'), (99, 1, 'excluded')`, `
		CREATE TABLE customer (tenant int, code text, name text, region_code text, PRIMARY KEY (tenant, code));
		CREATE TABLE region (code text PRIMARY KEY, name text);
		INSERT INTO customer VALUES (1, 'a', 'Ann', 'N'), (1, 'b', 'Bob', 's '), (1, 'c', 'Cy', NULL),
		    (1, 'Dup', 'D1', 'N'), (1, 'DUP', 'D2', 'N');
		INSERT INTO region VALUES ('N', 'North'), ('S', 'South')`)
	const pipeline = `tables:
  - db: erp
    table: orders
    cutover: in_place
    where: id < 99
    masters:
      - db: mdm
        table: customer
        %s
        set: {name: name}
        masters:
          - db: mdm
            table: region
            %s
            set: {region: name}
`
	f.WriteJob(fmt.Sprintf(pipeline, "match: {tenant: tenant, Code: code}", "match: {region_code: code}"))
	type unmatchedOutput struct {
		Unmatched []struct {
			Master, Code, Fix string
			Rows              int
		}
		Masters []struct {
			Matched, Unmatched int
			NullCode           int    `json:"null_code"`
			MatchLine          string `json:"match_line"`
		}
	}
	output := testenv.DecodeOutput[unmatchedOutput](f.RequireExit(3, "unmatched", "--json"))
	var codes, counts []string
	for _, code := range output.Unmatched {
		codes = append(codes, strings.Join([]string{code.Master, code.Code, fmt.Sprint(code.Rows), code.Fix}, "|"))
	}
	// Folding case would match dup with two master rows, so it is no fix.
	assert.Equal(t, []string{
		"mdm.customer|1,B|1|case", "mdm.customer|1,dup|1|", "mdm.customer|2,a|1|", "mdm.region|s |1|trim and case",
	}, codes)
	for _, master := range output.Masters {
		counts = append(counts, fmt.Sprint(master.Matched, master.Unmatched, master.NullCode))
	}
	require.Equal(t, []string{"3 3 1", "1 1 1"}, counts)

	f.mdm.Exec("DELETE FROM customer WHERE name = 'D2'")
	f.WriteJob(fmt.Sprintf(pipeline, output.Masters[0].MatchLine, output.Masters[1].MatchLine))
	assert.Contains(t, f.MustRun("backfill", "verify").Stdout(), "5 matched, 1 unmatched, 1 with a NULL code")
	f.MustRun("cutover")
	f.erp.RequireRows("SELECT id, name, region FROM orders WHERE name IS NOT NULL ORDER BY id",
		"1|Ann|North", "2|Bob|South", "3|Bob|South", "6|D1|North", "7|Cy|NULL")
}

func TestUnmatched_SuggestsValidMatchForCitextAndReservedWord(t *testing.T) {
	f := newCustomFixture(t, `
		CREATE EXTENSION citext;
		CREATE TABLE orders (id int PRIMARY KEY, code citext, "user" text, by_code text, by_user text)
		    PARTITION BY RANGE (id);
		CREATE TABLE orders_default PARTITION OF orders DEFAULT;
		INSERT INTO orders VALUES (1, ' AA', 'aa'), (2, 'bb', 'bb'), (3, 'CC ', 'CC')`, codedCustomerSchema)
	const pipeline = `tables:
  - db: erp
    table: orders
    cutover: in_place
    masters:
      - {db: mdm, table: customer, %s, set: {by_code: name}}
      - {db: mdm, table: customer, %s, set: {by_user: name}}
`
	f.WriteJob(fmt.Sprintf(pipeline, "match: {code: code}", "match: {user: code}"))
	matchLines := regexp.MustCompile(`match: \{.*\}`).FindAllString(f.MustRun("check").CombinedOutput(), -1)
	require.Equal(t, []string{`match: {"upper(trim(code))": code}`, `match: {"upper(\"user\")": code}`}, matchLines)
	f.WriteJob(fmt.Sprintf(pipeline, matchLines[0], matchLines[1]))
	f.MustRun("backfill", "cutover")
	f.erp.RequireRows("SELECT by_code, by_user FROM orders ORDER BY id", "Ann|Ann", "Bob|Bob", "Cy|Cy")
}
