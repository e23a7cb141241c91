package verify

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/plan"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/internal/testenv/golden"
)

func renderReport(t *testing.T, r report) string {
	t.Helper()
	var page strings.Builder
	require.NoError(t, r.writeHTML(&page))
	return page.String()
}

func TestReport_RendersEverySectionAndEscapesValues(t *testing.T) {
	samples := []target.Difference{
		{Key: "1", Kind: target.Different, Columns: []target.ColumnDifference{
			{Column: "name", Expected: new("Ann"), Actual: new("<script>x</script>")},
			{Column: "tax_no", Expected: new("")},
		}},
		{Key: "2", Document: "order-2", Kind: target.Missing},
	}
	page := renderReport(t, report{
		JobName:   "orders",
		CreatedAt: time.Date(2027, 1, 4, 9, 30, 0, 0, time.UTC),
		Results: []Result{
			{
				Target: "erp.orders_new", Kind: plan.KindShadowTable,
				RowCount: 5000, DifferenceCount: 2, Samples: samples,
			},
			{Target: "erp.invoice", Kind: plan.KindLiveTable, RowCount: 7, RepairedCount: 1, RejectedCount: 3},
		},
		Corrections: []correction{
			{Table: "erp.orders", Column: "name", ValueCount: 2000, IsPending: true},
			{Table: "erp.invoice", Column: "region", ValueCount: 500},
		},
		RejectedRows: []plan.RejectedRow{{Target: "erp.invoice", Key: "9", Reason: "value too long"}},
	})
	assert.NotContains(t, page, "<script")
	golden.AssertEqual(t, "testdata/report.html", page)
}

func TestReport_Summary(t *testing.T) {
	for expected, r := range map[string]report{
		`pass">Passed`:              {Results: []Result{{RepairedCount: 1}}},
		`warn">No differences, but`: {Results: []Result{{RejectedCount: 1}}},
		`warn">Passed for the rows`: {Results: []Result{{Coverage: []state.Coverage{{UnmatchedCount: 166}}}}},
		`warn">Master rows whose`:   {Results: []Result{{HeldCount: 1}}},
		`fail">Failed`:              {Results: []Result{{RejectedCount: 1}, {DifferenceCount: 1}}},
		`fail">Incomplete: timeout`: {Results: []Result{{}}, Error: "timeout"},
	} {
		assert.Contains(t, renderReport(t, r), `<p class="summary `+expected)
	}
}
