//go:build bench

package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"onesource/internal/servers"
	"onesource/internal/testenv"
	"onesource/internal/workload"
)

// bench is a master server and a business server, with templates of the workload.
type bench struct {
	t                        *testing.T
	size                     workload.Size
	business, master         *servers.Server
	erpTemplate, mdmTemplate string
}

func startPostgres(ctx context.Context) (*servers.Server, error) {
	return servers.StartPostgres(ctx, os.Getenv("ONESOURCE_TEST_PG"), "shared_buffers = 1GB", "max_wal_size = 16GB",
		"checkpoint_timeout = 30min", "wal_retrieve_retry_interval = 10ms")
}

func getStandardSize() workload.Size {
	return workload.Size{Orders: *orderCount, Customers: *orderCount / 10}
}

func newBench(t *testing.T, size workload.Size, extraSQL string) *bench {
	testenv.GetProgramPath() // keeps the build out of the first measurement
	b := &bench{
		t:        t,
		size:     size,
		business: testenv.StartServer(t, startPostgres),
		master:   testenv.StartServer(t, startPostgres),
	}
	createTemplate := func(server *servers.Server, schema string) string {
		db := testenv.NewDB(t, server.URL(""), schema)
		db.Exec("VACUUM (FREEZE, ANALYZE)")
		require.NoError(t, db.Pool.Close())
		return db.Name
	}
	b.erpTemplate = createTemplate(b.business, size.RenderBusinessSQL()+extraSQL)
	b.mdmTemplate = createTemplate(b.master, size.RenderMasterSQL())
	return b
}

// job is a workspace with a new copy of the workload's databases.
type job struct {
	*testenv.Workspace
	*bench
	erp, mdm *testenv.DB
}

// runOnCopy runs work on new copies of the databases, and drops them after it.
func (b *bench) runOnCopy(pipelines string, work func(*job)) {
	b.t.Run("run", func(t *testing.T) {
		j := &job{Workspace: testenv.NewWorkspace(t), bench: b}
		j.erp = j.AddDatabase("erp", testenv.NewDB(t, b.business.URL(""), "", "TEMPLATE", b.erpTemplate))
		j.mdm = j.AddDatabase("mdm", testenv.NewDB(t, b.master.URL(""), "", "TEMPLATE", b.mdmTemplate))
		j.WriteJob(pipelines)
		j.erp.Exec("CHECKPOINT")
		work(j)
	})
}

// importMaster imports the master's table into the business database by postgres_fdw, for peers and for checking
// results.
func (j *job) importMaster() {
	password := regexp.MustCompile(`:(\w+)@`).FindStringSubmatch(j.mdm.URL)[1]
	j.erp.Exec(fmt.Sprintf(`CREATE EXTENSION postgres_fdw;
		CREATE SERVER mdm FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '%d', dbname '%s',
		    fetch_size '10000');
		CREATE USER MAPPING FOR CURRENT_USER SERVER mdm OPTIONS (user 'postgres', password '%s');
		IMPORT FOREIGN SCHEMA public LIMIT TO (customer) FROM SERVER mdm INTO public; ANALYZE customer`,
		j.master.Port, j.mdm.Name, password))
}

const selectExpectedRows = `
	SELECT o.id, o.customer_id,
	    coalesce(c.name, o.customer_name)::varchar(255) AS customer_name,
	    coalesce(c.tax_no, o.tax_no)::varchar(32) AS tax_no,
	    o.amount, o.status, o.note, o.created_at
	FROM orders o LEFT JOIN customer c ON c.id = o.customer_id`

func computeChecksum(db *testenv.DB, rows string) string {
	return db.QueryValue("SELECT count(*), sum(hashtextextended(t::text, 0)) FROM " + rows + " t")
}

// requireCorrected requires table to equal the orders with the correction rule applied.
func (j *job) requireCorrected(table string) {
	require.Equal(j.T, computeChecksum(j.erp, "("+selectExpectedRows+")"), computeChecksum(j.erp, table))
}

func (j *job) getToolPath(name string) string { return filepath.Join(j.business.Bin, name) }

// startPgbench starts one of the workload's scripts.
func (j *job) startPgbench(script string, db *testenv.DB, args string) *testenv.Process {
	text, err := workload.Files.ReadFile(script)
	require.NoError(j.T, err)
	path := j.WriteFile(script, string(text))
	flags := fmt.Sprintf("-n -M prepared -D orders=%d -D customers=%d -f %s %s",
		j.size.Orders, j.size.Customers, path, args)
	return j.StartProgram(j.getToolPath("pgbench"), append(strings.Fields(flags), db.URL)...)
}
