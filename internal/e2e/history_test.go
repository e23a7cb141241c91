package e2e

import (
	"encoding/csv"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

func TestUndo_RestoresColumnOwnedByMistake(t *testing.T) {
	f := newFixture(t)
	f.MustRun("backfill", "cutover")
	since := time.Now().Format(time.RFC3339Nano)
	f.WriteJob(strings.Replace(ordersPipeline, "tax_no: tax_no", "tax_no: tax_no, amount: id", 1))
	f.MustRun("backfill --accept-changes")
	f.erp.RequireRows("SELECT sum(amount) FROM orders", "6")
	f.WriteJob(ordersPipeline)
	f.MustRun("backfill")
	assert.Contains(t, f.MustRun("undo --since "+since).Stdout(), "3 rows restored")
	f.erp.RequireRows("SELECT sum(amount) FROM orders", "0")
	f.erp.RequireRows(selectOwnedValues("orders"), correctedRows...)
}

func TestUndo_RevertsMassUpdateOfMasterColumn(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+"INSERT INTO orders VALUES (6, 2, 'x', NULL), (7, 2, 'x', 'seven')",
		customerSchema)
	f.MustRun("backfill", "cutover")
	since := time.Now().Format(time.RFC3339Nano)
	for _, mistake := range []string{"oops", "worse"} {
		f.mdm.Exec("UPDATE customer SET tax_no = $1", mistake)
		f.CatchUp()
	}
	f.mdm.Exec("UPDATE customer SET tax_no = nullif('T' || id, 'T2')")
	f.CatchUp()
	f.erp.Exec("UPDATE orders SET tax_no = 'typed' WHERE id = 7")
	const taxes = "SELECT tax_no FROM orders WHERE customer_id <= 3 ORDER BY id"
	f.erp.RequireRows(taxes, "T1", "worse", "T3", "worse", "typed")
	assert.Contains(t, f.MustRun("undo --since "+since).Stdout(), "2 rows restored")
	f.MustRun("undo --since "+since, "undo --since "+time.Now().Add(-time.Second).Format(time.RFC3339Nano), "verify")
	f.erp.RequireRows(taxes, "T1", "own", "T3", "NULL", "typed")
	f.MustRun("rollback")
	f.erp.RequireRows(taxes, "x", "own", "NULL", "NULL", "typed")
}

func TestHistory_EscapesFormulasInCSV(t *testing.T) {
	f := newCustomFixture(t, ordersSchema+`UPDATE orders SET customer_name = '=1+1', tax_no = ' @x' WHERE id = 1;
		UPDATE orders SET customer_name = E'a,"b"\n\x1b[2J' WHERE id = 3`, customerSchema)
	f.MustRun("backfill", "cutover")
	text, hasBOM := strings.CutPrefix(f.MustRun("history --csv").Stdout(), "\ufeff")
	require.True(t, hasBOM)
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	require.NoError(t, err)
	var rows []string
	for _, row := range records {
		rows = append(rows, strings.Join(row[2:], "|"))
	}
	expected := []string{
		"key|column|old|new|kind|nulls|reason|master|master_key",
		"1|customer_name|'=1+1|Ann|cutover||cutover|mdm.customer|1",
		"1|tax_no|' @x|T1|cutover||cutover|mdm.customer|1",
		"2|customer_name||客户乙|cutover|old|cutover|mdm.customer|2",
		"3|customer_name|a,\"b\"\n\x1b[2J||cutover||cutover|mdm.customer|3",
		"3|tax_no||T3|cutover|old|cutover|mdm.customer|3",
	}
	assert.Equal(t, expected, rows)
	assert.NotContains(t, f.MustRun("history").Stdout(), "\x1b")
	type history struct {
		History []struct{ Key, Column, New string }
	}
	output := testenv.DecodeOutput[history](f.MustRun("history --json --key 2 --since 1h"))
	assert.Equal(t, "[{2 customer_name 客户乙}]", fmt.Sprint(output.History))
	assert.Empty(t, testenv.DecodeOutput[history](f.MustRun("history --json --since 2999-01-01")).History)
}

func TestHistoryRetention_KeepsOpenRollbackWindow(t *testing.T) {
	f := newFixture(t)
	f.WriteJob(ordersPipeline + "history: {keep_days: 2}\n")
	f.MustRun("backfill", "cutover")
	history := f.formatStateTable("history")
	f.erp.Exec("UPDATE " + history + " SET changed_at = changed_at - interval '3 days' WHERE row_key = '1'")
	f.erp.Exec("UPDATE " + history + " SET changed_at = changed_at - interval '9 days' WHERE row_key = '2'")
	// Move the cutover four days into the past.
	f.erp.Exec("UPDATE " + f.formatStateTable("pipelines") + `
		SET pipeline = jsonb_set(pipeline::jsonb, '{cutover_time}',
		to_jsonb((pipeline::jsonb ->> 'cutover_time')::bigint - 4 * 86400000000))`)
	f.StartStream()
	f.erp.WaitForRows("SELECT DISTINCT row_key FROM "+history+" ORDER BY 1", "1", "3")
	f.MustRun("finish")
	f.erp.WaitForRows("SELECT DISTINCT row_key FROM "+history, "3")
}
