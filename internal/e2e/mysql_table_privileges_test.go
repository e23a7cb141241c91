package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

func TestMySQLTable_RunsEveryCommandWithPrintedGrants(t *testing.T) {
	forEachMySQL(t, func(t *testing.T, server string) {
		f := newMySQLTableFixture(t, server, "CREATE INDEX by_name ON orders (customer_name);")
		f.Databases["erp"] = createReader(t, f.erp, "SELECT ON orders")
		f.WriteJob("approval: {max_rows: 1}\n" + ordersPipeline)
		f.applyCheckSQL(map[string]*testenv.DB{"erp": f.erp, "mdm": f.mdm})
		grants := f.erp.QueryValue("SHOW GRANTS FOR " + f.erp.Name + "_reader")
		assert.NotContains(t, grants, "SUPER")
		assert.NotContains(t, grants, "ALL PRIVILEGES ON *.*")

		f.RequireExit(3, "unmatched")
		f.MustRun("check", "preview --report review.html", "backfill", "cutover --dry-run", "cutover")
		f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)
		f.mdm.Exec("UPDATE customer SET name = 'Al'")
		f.MustRun("pause", "resume", "stream --until-caught-up")
		f.RequireExit(3, "pending")
		f.MustRun("approve --all", "verify --repair", "status", "history", "rejected", "undo --since 1h", "rollback")
		f.erp.RequireRows(selectOwnedValues("orders"), originalRows...)
		f.MustRun("cutover")
		f.WriteJob(strings.Replace(ordersPipeline, "tax_no: tax_no", "tax_no: name", 1))
		f.MustRun("backfill --accept-changes", "finish", "teardown --drop-history")
		f.erp.RequireRows("SELECT customer_name, tax_no FROM orders WHERE id = 1", "Al|Al")
	})
}
