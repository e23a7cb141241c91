package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

func TestAudit_RecordsReasonsAndCommands(t *testing.T) {
	forEachMode(t, swapAndInPlace, func(t *testing.T, mode string) {
		f := newCustomFixture(t, ordersSchema, customerSchema)
		pipeline := ordersPipeline + withMode(mode)
		f.WriteJob(pipeline)
		f.MustRun("backfill", "cutover")
		f.mdm.Exec("UPDATE customer SET name = 'Anna' WHERE id = 1")
		f.CatchUp()
		f.erp.Exec("UPDATE orders SET customer_name = 'typed' WHERE id = 1")
		f.CatchUp()
		since := time.Now().Format(time.RFC3339Nano)
		f.WriteJob(strings.Replace(pipeline, "tax_no: tax_no", "tax_no: tax_no, amount: id", 1))
		f.MustRun("backfill --accept-changes")
		f.WriteJob(pipeline)
		f.MustRun("backfill", "undo --dry-run --since "+since, "undo --since "+since)
		assert.Equal(t, []string{
			"customer_name stale>Ann cutover mdm.customer 1",
			"tax_no x>T1 cutover mdm.customer 1",
			"customer_name Ann>Anna master_change mdm.customer 1",
			"customer_name typed>Anna application_write mdm.customer 1",
			"amount 0>1 job_edit mdm.customer 1",
			"amount 1>0 undo  ",
		}, f.listHistory("1"))

		type statusOutput struct {
			Databases []struct {
				Entries []struct {
					Corrections []struct {
						Column, Reason string
						Values         int
					}
				}
			}
		}
		status := testenv.DecodeOutput[statusOutput](f.MustRun("status --json"))
		counts := fmt.Sprint(status.Databases[0].Entries[0].Corrections)
		assert.Contains(t, counts, "{customer_name application_write 1}")
		assert.Contains(t, counts, "{customer_name cutover 3}")

		type commandsOutput struct {
			Commands []struct{ Command, Role, Host string }
		}
		host, err := os.Hostname()
		require.NoError(t, err)
		var names []string
		for _, command := range testenv.DecodeOutput[commandsOutput](f.MustRun("history --commands --json")).Commands {
			names = append(names, strings.Fields(command.Command)[0])
			assert.Equal(t, f.erp.QueryValue("SELECT current_user")+"@"+host, command.Role+"@"+command.Host)
		}
		assert.Equal(t, []string{"backfill", "cutover", "backfill", "backfill", "undo"}, names)
	})
}
