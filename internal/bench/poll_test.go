//go:build bench

package bench

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

// pollEngine is a server with a master of half as many rows as the workload has orders.
type pollEngine struct {
	name  string
	start testenv.Starter
	// fillSQL takes the row count.
	fillSQL string
}

const createPolledMaster = `
	CREATE TABLE customer (id bigint PRIMARY KEY, name varchar(255), tax_no varchar(32), region varchar(9) NOT NULL,
		remarks varchar(255), changed timestamp(6) NULL);
	CREATE INDEX customer_changed ON customer (changed);`

const fillMySQLMaster = `
	CREATE TABLE digit (d int);
	INSERT INTO digit VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
	INSERT INTO customer
	SELECT i, concat('客户 ', i, ' Trading Co.'), concat('91', lpad(i, 16, '0')), '华东', left(sha2(i, 256), 32),
		timestamp '2020-01-01 00:00:00' + interval i second
	FROM (SELECT 1 + a.d + 10 * b.d + 100 * c.d + 1000 * d.d + 10000 * e.d + 100000 * f.d AS i
		FROM digit a, digit b, digit c, digit d, digit e, digit f) numbers
	WHERE i <= %d ORDER BY i`

var pollEngines = []pollEngine{
	{name: "PostgreSQL", start: startPostgres, fillSQL: `
		INSERT INTO customer
		SELECT i, '客户 ' || i || ' Trading Co.', '91' || lpad(i::text, 16, '0'), '华东', md5(i::text),
			timestamp '2020-01-01' + i * interval '1 second'
		FROM generate_series(1, %d) i`},
	{name: "MariaDB", start: testenv.NewMariaDBStarter("--innodb-buffer-pool-size=1G"), fillSQL: fillMySQLMaster},
	{name: "MySQL", start: testenv.NewMySQLStarter("--innodb-buffer-pool-size=1G"), fillSQL: fillMySQLMaster},
}

// meter is a proxy that counts the bytes between onesource and a server, in both directions.
type meter struct {
	url       string
	byteCount atomic.Int64
}

func newMeter(t *testing.T, address string) *meter {
	m := &meter{}
	m.url = testenv.EditURL(address, func(u *url.URL) {
		serverHost := u.Host
		u.Host = testenv.Listen(t, func(client net.Conn) {
			server, err := net.Dial("tcp", serverHost)
			if err != nil {
				return
			}
			go func() {
				defer server.Close()
				_, _ = io.Copy(server, io.TeeReader(client, m)) // either side may disconnect
			}()
			_, _ = io.Copy(client, io.TeeReader(server, m))
		})
	})
	return m
}

func (m *meter) Write(data []byte) (int, error) {
	m.byteCount.Add(int64(len(data)))
	return len(data), nil
}

func (m *meter) measureBytes(report *results, name string, work func()) {
	before := m.byteCount.Load()
	work()
	report.addSample(name+", kB", float64(m.byteCount.Load()-before)/1000)
}

// selectEveryRow reads the master and discards its rows.
func selectEveryRow(t *testing.T, db *testenv.DB) {
	rows, err := db.Pool.QueryContext(t.Context(), "SELECT * FROM customer")
	require.NoError(t, err)
	defer rows.Close()
	rowCount := 0
	for rows.Next() {
		rowCount++
	}
	require.NoError(t, rows.Err())
	require.Positive(t, rowCount)
}

var pollDurationPattern = regexp.MustCompile(`msg="poll ended".* duration=(\S+)`)

// parsePollSeconds returns the duration of the first poll that a process has logged.
func parsePollSeconds(t *testing.T, process *testenv.Process) float64 {
	match := pollDurationPattern.FindStringSubmatch(process.Stderr())
	require.NotNil(t, match, process.Stderr())
	duration, err := time.ParseDuration(match[1])
	require.NoError(t, err)
	return duration.Seconds()
}
func TestPoll(t *testing.T) {
	testenv.GetProgramPath()
	business := testenv.StartServer(t, startPostgres)
	for _, engine := range pollEngines {
		t.Run(engine.name, func(t *testing.T) { measurePolls(t, business.URL(""), engine) })
	}
}

func measurePolls(t *testing.T, businessURL string, engine pollEngine) {
	const pipeline = `tables:
  - db: erp
    table: orders
    masters:
      - {db: mdm, table: customer, updated_at: changed, match: {customer_id: id},
         set: {customer_name: name, tax_no: tax_no}}`
	report := newResults(t)
	rowCount := min(*orderCount/2, 1_000_000)
	masterURL := testenv.StartServer(t, engine.start).URL("")
	mdm := testenv.NewDB(t, masterURL, createPolledMaster+fmt.Sprintf(engine.fillSQL, rowCount))
	if !mdm.IsMySQL() {
		mdm.Exec("VACUUM (FREEZE, ANALYZE)")
	}
	w := testenv.NewWorkspace(t)
	erp := w.AddDatabase("erp", testenv.NewDB(t, businessURL, `
		CREATE TABLE orders (id bigint PRIMARY KEY, customer_id bigint, customer_name text, tax_no text);
		CREATE INDEX ON orders (customer_id);
		INSERT INTO orders SELECT i, i FROM generate_series(1, 100) i`))
	writeJob := func(address, interval string) {
		w.Databases["mdm"] = fmt.Sprintf("{url: %q, poll: %s}", address, interval)
		w.WriteJob(pipeline)
	}
	update := func(name string) {
		mdm.Exec("UPDATE customer SET name = '" + name + "', changed = current_timestamp(6) WHERE id <= 100")
	}
	const countNames = "SELECT count(*) FROM orders_new WHERE customer_name = '%s'"

	writeJob(mdm.URL, "1h")
	report.measureCommands("backfill", w, "backfill")
	w.CatchUp()
	for run := range *runCount {
		report.measureDuration("peer: SELECT *", func() { selectEveryRow(t, mdm) })
		report.measureCommands("unchanged poll, whole command", w, "stream --until-caught-up")
		report.addSample("unchanged poll, s", parsePollSeconds(t, w.MustRun("stream --until-caught-up --verbose")))
		name := fmt.Sprint("full ", run)
		update(name)
		report.measureCommands("poll with 100 changes", w, "stream --until-caught-up")
		erp.RequireRows(fmt.Sprintf(countNames, name), "100")
	}

	// The proxy would slow the peer down, so bytes are counted apart from time.
	m := newMeter(t, mdm.URL)
	writeJob(m.url, "1h")
	m.measureBytes(report, "peer: SELECT *", func() { selectEveryRow(t, testenv.OpenDB(t, m.url)) })
	m.measureBytes(report, "unchanged poll", w.CatchUp)

	writeJob(m.url, "3s")
	w.StartStream()
	w.CatchUp()
	m.measureBytes(report, "updated_at: 100 changes", func() {
		update("newer")
		erp.WaitForRows(fmt.Sprintf(countNames, "newer"), "100")
	})
}
