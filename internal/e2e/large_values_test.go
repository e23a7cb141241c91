package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

func TestLargeValues_AreCorrectedAndAbbreviatedInDifferences(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+`
		ALTER TABLE orders ALTER customer_name TYPE text;
		CREATE TRIGGER suppress BEFORE UPDATE ON orders FOR EACH ROW
		    EXECUTE FUNCTION suppress_redundant_updates_trigger()`,
		customerSchema+`UPDATE customer SET name = repeat(E'a\t\\' || id, 1100000)`)
	staging := f.addStaging()
	f.WriteJob(ordersPipeline + inPlace + withStaging)
	f.MustRun("backfill", "cutover", "stream --until-caught-up")
	expected := f.mdm.QueryRows("SELECT md5(name) FROM customer ORDER BY id")
	f.erp.RequireRows("SELECT md5(customer_name) FROM orders WHERE id <= 3 ORDER BY id", expected...)
	staging.RequireRows("SELECT md5(customer_name) FROM orders_c WHERE id <= 3 ORDER BY id", expected...)

	staging.Exec("UPDATE orders_c SET customer_name = concat(left(customer_name, 4399999), 'x') WHERE id = 2")
	differences := f.listDifferences()
	require.Len(t, differences, 1)
	assert.Regexp(t, `^staging 2 different .*\(4400000 bytes, hash \w+\).*\(4400000 bytes, hash \w+\)`, differences[0])
	assert.Less(t, len(differences[0]), 1000)
}

func TestDocument_WithTooManyChildrenKeepsEarlierVersion(t *testing.T) {
	t.Parallel()
	f := &fixture{Workspace: testenv.NewWorkspace(t)}
	f.erp = f.AddDatabase("erp", testenv.NewDB(t, testenv.GetBusinessURL(t), `
		CREATE TABLE item (id int PRIMARY KEY, kind int);
		CREATE TABLE tag (id int, kind int);
		INSERT INTO item VALUES (1, 1), (2, 2);
		INSERT INTO tag SELECT n, least(n, 3) FROM generate_series(1, 500002) n;
		ALTER TABLE tag ADD PRIMARY KEY (id)`))
	index := f.addIndex()
	f.WriteJob(fmt.Sprintf(`documents: [{db: erp, table: item, index: {db: search, name: %s}, fields: {kind: kind},
    nested: [{field: tags, table: tag, match: {kind: kind}, value: id}]}]`, index.Name))
	f.MustRun("backfill")

	f.erp.Exec("UPDATE item SET kind = CASE id WHEN 1 THEN 3 ELSE 1 END")
	f.CatchUp()
	index.RequireDocuments("1", `{"kind": 1, "tags": [1]}`, "2", `{"kind": 1, "tags": [1]}`)
	assert.Contains(t, f.listRejectedRows()["index 1"], "more than 500000 rows, with those of table tag")

	f.erp.Exec("UPDATE item SET kind = 2")
	f.MustRun("verify")
	index.RequireDocuments("1", `{"kind": 2, "tags": [2]}`, "2", `{"kind": 2, "tags": [2]}`)
}
