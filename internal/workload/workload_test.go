package workload

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// :orders is a prefix of :orders_with_lines, so the order of substitution matters.
func TestSize_SubstitutesEachRowCount(t *testing.T) {
	size := Size{Customers: 11, Orders: 22, OrdersWithLines: 33}
	assert.Contains(t, size.RenderBusinessSQL(), "generate_series(1, 22) AS i")
	assert.Contains(t, size.RenderBusinessSQL(), "generate_series(1, 33) AS o")
	assert.Contains(t, size.RenderBusinessSQL(), "% (11 + 11 / 100)")
	assert.Contains(t, size.RenderMasterSQL(), "generate_series(1, 11) AS i")
}
