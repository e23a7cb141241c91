package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv"
)

const (
	withOnWrite    = "    on_write: correct\n"
	versionTrigger = `ALTER TABLE orders ADD version integer NOT NULL DEFAULT 0;
		CREATE FUNCTION count_version() RETURNS trigger LANGUAGE plpgsql
		    AS 'BEGIN NEW.version := OLD.version + 1; RETURN NEW; END';
		CREATE TRIGGER count_version BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION count_version();`
	countWriteTriggers = "SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'zz_onesource%'"
)

func TestOnWrite_CorrectsInsideApplicationWrite(t *testing.T) {
	forEachMode(t, cutoverModes, func(t *testing.T, mode string) {
		f := newCustomFixture(t, ordersSchema+versionTrigger, customerSchema)
		f.WriteJob(ordersPipeline + withMode(mode))
		assert.Contains(t, f.MustRun("check").CombinedOutput(), "on_write: correct")
		f.WriteJob(ordersPipeline + withMode(mode) + withOnWrite)
		f.MustRun("backfill")
		f.erp.RequireRows(countWriteTriggers, "0")
		f.MustRun("cutover")
		table := getLiveTableName(mode)
		write := func(statement string) string {
			return f.erp.QueryValue(fmt.Sprintf(statement, table) + " RETURNING customer_name || '|' || version")
		}
		const insert = "INSERT INTO %s (id, customer_id, customer_name) VALUES "
		assert.Equal(t, "Ann|0", write(insert+"(10, 1, 'typed')"))
		assert.Equal(t, "客户乙|1", write("UPDATE %s SET customer_id = 2 WHERE id = 10"))
		assert.Equal(t, "Ann|0", write(insert+"(11, 1, 'first')"))
		assert.Equal(t, "Ann|1", write(insert+"(11, 1, 'x') ON CONFLICT (id) DO UPDATE SET customer_name = 'second'"))
		assert.Equal(t, "own|0", write(insert+"(12, 9, 'own')"))
		f.CatchUp()
		f.erp.RequireRows("SELECT version FROM "+table+" WHERE id >= 10 ORDER BY id", "1", "1", "0")
		assert.Equal(t, []string{
			"customer_name first>Ann application_write mdm.customer 1",
			"tax_no NULL>T1 application_write mdm.customer 1",
			"customer_name second>Ann application_write mdm.customer 1",
		}, f.listHistory("11"))

		f.MustRun("pause")
		assert.Equal(t, "paused|0", write(insert+"(13, 1, 'paused')"))
		f.MustRun("resume")
		assert.Equal(t, "Ann|0", write(insert+"(14, 1, 'resumed')"))

		f.MustRun("rollback")
		f.erp.RequireRows(countWriteTriggers, "0")
		f.erp.RequireRows("SELECT customer_name FROM orders WHERE id >= 11 ORDER BY id",
			"second", "own", "paused", "resumed")
	})
}

func TestOnWrite_NeverFailsApplicationWrite(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+`CREATE UNIQUE INDEX ON orders (tax_no);
		ALTER TABLE orders ADD CHECK (customer_name <> 'forbidden')`,
		customerSchema+"INSERT INTO customer VALUES (4, repeat('long', 9), NULL, ''), (5, 'forbidden', NULL, '')")
	f.WriteJob(ordersPipeline + inPlace + withOnWrite)
	f.MustRun("backfill", "cutover")
	insert := func(id, customerID int) string {
		const statement = `INSERT INTO orders (id, customer_id, customer_name) VALUES ($1, $2, 'typed')
			RETURNING customer_name`
		return f.erp.QueryValue(statement, id, customerID)
	}
	f.erp.Exec("ALTER TABLE orders DROP amount")
	assert.Equal(t, "客户乙", insert(10, 2), "the rule does not read the dropped column")
	assert.Equal(t, "typed", insert(11, 1), "the master's tax_no would violate the unique index")
	assert.Equal(t, "typed", insert(12, 4), "the master's name is too long")
	assert.Equal(t, "typed", insert(13, 5), "the master's name would violate the check constraint")
	f.erp.Exec("ALTER TABLE " + f.formatStateTable("history") + " RENAME TO unavailable")
	assert.Equal(t, "typed", insert(14, 2), "the history cannot be written")
	f.erp.Exec("ALTER TABLE onesource.unavailable RENAME TO " + f.JobName + "_history")

	f.MustRun("finish", "teardown")
	f.erp.RequireRows(countWriteTriggers, "0")
	assert.Equal(t, "typed", insert(15, 2))
}

// listHistory returns a line for each history record of the row with key.
func (f *fixture) listHistory(key string) (lines []string) {
	f.T.Helper()
	type historyOutput struct {
		History []struct {
			Column, Reason, Master string
			MasterKey              string `json:"master_key"`
			Old, New               *string
		}
	}
	for _, record := range testenv.DecodeOutput[historyOutput](f.MustRun("history --json --key " + key)).History {
		lines = append(lines, fmt.Sprintf("%s %s>%s %s %s %s", record.Column, formatNullable(record.Old),
			formatNullable(record.New), record.Reason, record.Master, record.MasterKey))
	}
	return lines
}
