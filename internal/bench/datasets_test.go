//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"onesource/internal/testenv"
	"onesource/internal/workload"
)

// dataset is an input that differs from the reference workload. In its SQL, n is the row's number.
type dataset struct {
	name                              string
	rowCount, masterCount, tableCount int
	key, keyValue                     string
	extraColumns, extraValues         string
	delay                             time.Duration
}

// TestShapes takes each input through every command, once. Every fifth row needs a correction.
func TestShapes(t *testing.T) {
	rows := *orderCount / 4
	var wide, wideValues string
	for i := range 38 {
		wide += fmt.Sprintf(", t%d text, i%[1]d int", i)
		wideValues += ", 'text ' || n, n"
	}
	datasets := []dataset{
		{name: "tiny", rowCount: 1000},
		{name: "plain", rowCount: rows},
		{name: "huge", rowCount: *orderCount * 10},
		{name: "uuid", rowCount: rows, key: "id uuid PRIMARY KEY", keyValue: "md5(n::text)::uuid"},
		{name: "text", rowCount: rows, key: "id text PRIMARY KEY", keyValue: "'订单-' || md5(n::text)"},
		{
			name:     "composite",
			rowCount: rows,
			key:      "site text, id int, PRIMARY KEY (site, id)",
			keyValue: "'s' || n % 97, n",
		},
		{name: "wide", rowCount: rows, extraColumns: wide, extraValues: wideValues},
		{
			name:         "toasted",
			rowCount:     rows / 10,
			extraColumns: ", body text",
			extraValues:  ", (SELECT string_agg(md5((n + i)::text), '') FROM generate_series(1, 200) i)",
		},
		{
			name:        "large_master",
			rowCount:    rows,
			masterCount: rows,
		},
		{name: "fifty_tables", rowCount: rows / 50, tableCount: 50},
		{name: "delayed", rowCount: rows, delay: 5 * time.Millisecond},
	}
	for _, d := range datasets {
		t.Run(d.name, d.measure)
	}
}

func (d dataset) measure(t *testing.T) {
	if d.key == "" {
		d.key = "id bigint PRIMARY KEY"
		d.keyValue = "n"
	}
	if d.masterCount == 0 {
		d.masterCount = d.rowCount / 10
	}
	report := newResults(t)
	r := testenv.NewWorkspace(t)
	mdm := testenv.NewDB(t, testenv.StartServer(t, startPostgres).URL(""),
		fmt.Sprintf(`CREATE TABLE customer (id bigint PRIMARY KEY, name text, tax_no text);
		INSERT INTO customer SELECT n, 'name ' || n, NULL FROM generate_series(0, %d) n`, d.masterCount))
	erp := testenv.NewDB(t, testenv.StartServer(t, startPostgres).URL(""), "")
	pipelines := "tables:\n"
	for i := range max(d.tableCount, 1) {
		erp.Exec(fmt.Sprintf(`CREATE TABLE t%d (%s, customer_id bigint, customer_name varchar(99), tax_no text,
			amount int %s);
			INSERT INTO t%[1]d SELECT %[4]s, c, CASE WHEN n %% 5 > 0 THEN 'name ' || c END, 'tax', 0 %s
			    FROM generate_series(1, %d) n, abs(hashint4(n) %% %d) c;
			CREATE INDEX ON t%[1]d (customer_id)`,
			i, d.key, d.extraColumns, d.keyValue, d.extraValues, d.rowCount, d.masterCount))
		pipelines += strings.NewReplacer("tables:\n", "", "orders", fmt.Sprint("t", i)).Replace(workload.OrdersPipeline)
	}
	for name, db := range map[string]*testenv.DB{"erp": erp, "mdm": mdm} {
		db.Exec("VACUUM (FREEZE, ANALYZE)")
		r.AddDatabase(name, db)
		if d.delay > 0 {
			proxy := testenv.NewProxy(t, db.URL)
			proxy.Delay.Store(int64(d.delay))
			r.Databases[name] = proxy.URL
		}
	}
	r.WriteJob(pipelines)
	commands := []string{
		"check", "preview", "backfill", "stream --until-caught-up", "verify", "status", "cutover --all",
		"history --key 1,1", "rollback --all",
	}
	for _, command := range commands {
		name := strings.Fields(command)[0]
		if name == "stream" {
			erp.Exec("UPDATE t0 SET amount = 1 WHERE customer_id % 4 = 0")
		}
		report.measureCommands(name, r, command)
		if name == "cutover" {
			erp.RequireRows("SELECT count(*) FROM t0 WHERE customer_name IS DISTINCT FROM 'name ' || customer_id", "0")
		}
	}
}
