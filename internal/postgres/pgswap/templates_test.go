package pgswap

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestQuoteDollar_ChoosesDelimiterThatTextCannotEnd(t *testing.T) {
	for text, expected := range map[string]string{
		"":                   "$$$$",
		`it's a \ backslash`: `$$it's a \ backslash$$`,
		"DO $$ BEGIN END $$": "$sql1$DO $$ BEGIN END $$$sql1$",
		"price$":             "$sql1$price$$sql1$",
		"$$ $sql1":           "$sql2$$$ $sql1$sql2$",
		"$$ $sql1$ $sql2$":   "$sql3$$$ $sql1$ $sql2$$sql3$",
	} {
		assert.Equal(t, expected, quoteDollar(text))
	}
}

func TestCatalogTemplates_RenderCompletely(t *testing.T) {
	for name, expectedFragment := range map[string]string{
		"check_swap":                "pg_has_role(role, CASE",
		"check_subscribers":         "starts_with(slot_name, $2)",
		"check_schema_publications": "starts_with(slot_name, $3)",
		"list_linked_relations":     "unnest(ARRAY[$1::oid])",
		"list_locked_relations":     "unnest(ARRAY[$1::oid])",
	} {
		assert.Contains(t, renderStatic(name), expectedFragment, name)
	}
}

func TestSwapSteps_ReadRowFiltersOnlyIfServerHasThem(t *testing.T) {
	assert.Contains(t, templates.Render("swap_steps", swapStepsFields{HasRowFilters: true}), "prqual")
	assert.NotContains(t, templates.Render("swap_steps", swapStepsFields{HasRowFilters: false}), "prqual")
}
