package e2e

import (
	"encoding/csv"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
)

// readWorkbook returns the cells of the only sheet, and requires each to be text without a formula.
func readWorkbook(t *testing.T, path string) [][]string {
	t.Helper()
	workbook, err := excelize.OpenFile(path)
	require.NoError(t, err)
	defer workbook.Close()
	require.Equal(t, []string{"Sheet1"}, workbook.GetSheetList())
	rows, err := workbook.GetRows("Sheet1", excelize.Options{RawCellValue: true})
	require.NoError(t, err)
	for i, row := range rows {
		for j := range row {
			cell, _ := excelize.CoordinatesToCellName(j+1, i+1)
			formula, err := workbook.GetCellFormula("Sheet1", cell)
			require.NoError(t, err)
			require.Empty(t, formula, cell)
			cellType, err := workbook.GetCellType("Sheet1", cell)
			require.NoError(t, err)
			require.Equal(t, excelize.CellTypeInlineString, cellType, cell)
		}
	}
	return rows
}

// requireExport runs command with --csv and --xlsx, and requires both to have the expected rows from firstColumn on.
// In those, "|" separates the cells, and an apostrophe marks a cell that only CSV has to escape.
func requireExport(t *testing.T, f *fixture, exitCode int, command string, firstColumn int, expected ...string) {
	t.Helper()
	joinCells := func(rows [][]string) (lines []string) {
		for _, row := range rows {
			lines = append(lines, strings.TrimRight(strings.Join(row[firstColumn:], "|"), "|"))
		}
		return lines
	}
	process := f.RequireExit(exitCode, append(strings.Fields(command), "--csv", "--xlsx", "list.xlsx")...)
	text, hasBOM := strings.CutPrefix(process.Stdout(), "\ufeff")
	require.True(t, hasBOM, text)
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	require.NoError(t, err, text)
	assert.Equal(t, expected, joinCells(records), command)
	unescaped := strings.Split(strings.ReplaceAll(strings.Join(expected, "\n"), "|'", "|"), "\n")
	assert.Equal(t, unescaped, joinCells(readWorkbook(t, filepath.Join(f.Dir, "list.xlsx"))), command)
}

func TestExport_ListsEveryRowWithoutFormulas(t *testing.T) {
	f := newCustomFixture(t, `
		CREATE TABLE orders (id bigint PRIMARY KEY, customer_code text, customer_name varchar(20));
		INSERT INTO orders VALUES (1, 'AA', '=1+1'), (2, 'AA', '=1+1'), (3, 'BB', NULL), (4, 'CC', 'old'),
		    (5, '@SUM(A1)', 'old'), (9007199254740993, 'AA', '<b>_x0041_')`, `
		CREATE TABLE customer (code text PRIMARY KEY, name text);
		INSERT INTO customer VALUES ('AA', '00123456789012345678'), ('BB', '+安,"b"'),
		    ('CC', 'longer than twenty chars')`)
	f.WriteJob(formatCodedPipeline("match: {customer_code: code}"))
	const digits = "00123456789012345678"
	const cause = `column customer_name: the master's value is too long for character varying(20) ` +
		`(mdm.customer row CC has "longer than twenty chars" for customer_name)`
	requireExport(t, f, 0, "preview --report preview.html", 0,
		"table|key|column|old|new|nulls|rejected",
		"erp.orders|1|customer_name|'=1+1|"+digits,
		"erp.orders|2|customer_name|'=1+1|"+digits,
		`erp.orders|3|customer_name||'+安,"b"|old`,
		"erp.orders|4|||||"+cause,
		"erp.orders|9007199254740993|customer_name|<b>_x0041_|"+digits)
	page := f.ReadFile("preview.html")
	assert.NotContains(t, page, "<b>")
	pageText := strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(page, " ")), " ")
	for _, expected := range []string{
		"4 of 6 rows would change, and 1 would be rejected.",
		"mdm.customer customer_code 5 1 0 83.3%",
		"Such as the row =1&#43;1 " + digits + " 2 1 &lt;b&gt;_x0041_ " + digits + " 1 9007199254740993 NULL",
		"longer than twenty chars",
		`"@SUM(A1)" 1`,
	} {
		assert.Contains(t, pageText, expected)
	}
	requireExport(t, f, 3, "unmatched", 0,
		"table|master|match|code|rows|fix", "erp.orders|mdm.customer|customer_code|'@SUM(A1)|1")
	assert.Contains(t, f.RequireExit(2, "unmatched", "--xlsx", "absent/list.xlsx").Stderr(), "create the directory")
	assert.Contains(t, f.RequireExit(2, "unmatched", "--csv", "--json").Stderr(), "choose one")

	f.MustRun("backfill", "cutover --accept-rejected")
	requireExport(t, f, 3, "rejected", 0,
		"target|kind|key|cause|absent|acknowledged", "erp.orders|live table|4|"+cause+"|false|false")
	requireExport(t, f, 0, "history --key 9007199254740993", 1,
		"table|key|column|old|new|kind|nulls|reason|master|master_key",
		"erp.public.orders|9007199254740993|customer_name|<b>_x0041_|"+digits+"|cutover||cutover|mdm.customer|AA")
}

func TestRejected_AcknowledgementHoldsUntilCauseChanges(t *testing.T) {
	t.Parallel()
	for _, mode := range swapAndInPlace {
		t.Run(mode, func(t *testing.T) {
			f := newCustomFixture(t, ordersSchema+"ALTER TABLE orders ADD CONSTRAINT not_bad CHECK (tax_no <> 'bad')",
				customerSchema+"UPDATE customer SET tax_no = 'far too long' WHERE id = 1;"+
					"UPDATE customer SET tax_no = 'bad' WHERE id = 3")
			f.WriteJob(ordersPipeline + withMode(mode))
			f.MustRun("backfill")
			listed := f.MustRun("rejected --acknowledge").Stdout()
			assert.Contains(t, listed, `mdm.customer row 1 has "far too long" for tax_no`)
			assert.Regexp(t, `not_bad.*mdm.customer row 3 has "bad" for tax_no`, listed)
			assert.Contains(t, f.MustRun("verify").Stdout(), "2 rejected rows are acknowledged")
			f.MustRun("cutover --accept-rejected", "verify")

			f.mdm.Exec("UPDATE customer SET tax_no = 'longer still' WHERE id = 1")
			f.RequireExit(3, "verify")
			listed = f.RequireExit(3, "rejected").Stdout()
			assert.Regexp(t, `(?m)row 1 has "longer still" for tax_no\)?$`, listed)
			assert.Regexp(t, `(?m)"bad".*\(acknowledged\)$`, listed)

			// A rejection that ends and then returns is reported again.
			f.mdm.Exec("UPDATE customer SET tax_no = 'T' || id WHERE id <> 2")
			f.CatchUp()
			f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)
			f.mdm.Exec("UPDATE customer SET tax_no = 'bad' WHERE id = 3")
			f.RequireExit(3, "verify")
		})
	}
}

func TestUndo_NarrowsByColumnAndTimeAndDryRunChangesNothing(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+"INSERT INTO orders VALUES (6, 8, 'six', 'T6')", customerSchema)
	f.WriteJob(ordersPipeline + inPlace)
	f.MustRun("backfill", "cutover")
	since := " --since " + time.Now().Format(time.RFC3339Nano)
	f.mdm.Exec("INSERT INTO customer VALUES (9, 'first', 'bad1')")
	f.CatchUp()
	until := " --until " + time.Now().Format(time.RFC3339Nano)
	f.mdm.Exec("INSERT INTO customer VALUES (8, 'second', 'bad2')")
	f.CatchUp()
	f.mdm.Exec("DELETE FROM customer WHERE id IN (8, 9)")
	const selectRows = "SELECT id, customer_name, tax_no FROM orders WHERE id IN (4, 6) ORDER BY id"
	f.CatchUp()

	assert.Equal(t, "erp.orders: 2 rows would be restored, and 0 could not be\n"+
		"  customer_name: 2 values\n  tax_no: 2 values\n", f.MustRun("undo --dry-run"+since).Stdout())
	assert.Contains(t, f.RequireExit(2, "undo", "--since", "1h", "--column", "amount").Stderr(),
		"customer_name, tax_no")
	assert.Contains(t, f.RequireExit(2, "undo", "--since", "1h", "--until", "2h").Stderr(), "must be later")
	f.erp.RequireRows(selectRows, "4|first|bad1", "6|second|bad2")
	assert.Contains(t, f.MustRun("undo --column tax_no"+since+until).Stdout(), "1 rows restored")
	f.erp.RequireRows(selectRows, "4|first|NULL", "6|second|bad2")
	f.MustRun("undo --column customer_name" + since)
	f.erp.RequireRows(selectRows, "4|orphan|NULL", "6|six|bad2")
}

func TestRejected_NamesTextKeysOfSeveralMasters(t *testing.T) {
	f := newCustomFixture(t, `
		CREATE TABLE orders (id text COLLATE "POSIX" PRIMARY KEY, customer_code char(5), region_id int,
		    customer_name text UNIQUE, rate numeric(3, 1) CHECK (rate > 0));
		INSERT INTO orders VALUES ('a', 'aa', 1, 'a'), ('b', 'bb', 2, 'b'), ('c', 'cc', 1, 'c'), ('d', 'dd', 1, 'd'),
		    ('e', NULL, NULL, 'taken')`, `
		CREATE TABLE customer (code text PRIMARY KEY, name text);
		INSERT INTO customer VALUES ('AA', 'Ann'), ('BB', 'Bob'), ('CC', 'Cy'), ('cc', 'Cyd'), ('DD', 'taken');
		CREATE TABLE region (id int PRIMARY KEY, rate numeric);
		INSERT INTO region VALUES (1, 1.5), (2, -1)`)
	f.WriteJob(formatCodedPipeline(`match: {"upper(customer_code)": "upper(code)"}`) +
		"      - {db: mdm, table: region, match: {region_id: id}, set: {rate: rate}}\n")
	requireCauses := func(output string) {
		t.Helper()
		assert.Regexp(t, `orders_rate_check.*mdm.customer row BB has "Bob".*mdm.region row 2 has "-1" for rate`, output)
		assert.Regexp(t, `mdm.customer.*CC.*cc`, output)
		assert.Regexp(t, `orders_customer_name_key.*mdm.customer row DD has "taken" for customer_name`, output)
	}
	requireCauses(f.MustRun("preview --report preview.html").Stdout())
	f.MustRun("backfill", "cutover --accept-rejected")
	requireCauses(f.RequireExit(3, "rejected").Stdout())
	f.erp.RequireRows("SELECT id, customer_name, rate FROM orders ORDER BY id",
		"a|Ann|1.5", "b|b|NULL", "c|c|NULL", "d|d|NULL", "e|taken|NULL")
}
