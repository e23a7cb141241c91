package demo

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCompareNames_CountsOnlyOrdersWithMaster(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	orders := []order{
		{ID: 4, CustomerID: 1, CustomerName: "stale"},
		{ID: 5, CustomerID: 1, CustomerName: "stale"},
		{ID: 6, CustomerID: 9, CustomerName: "no master"},
		{ID: 10, CustomerID: 1, CustomerName: "Ann"},
	}
	wrongCount, samples := compareNames(orders, map[int]string{1: "Ann"})
	assert.Equal(t, 2, wrongCount)
	var output strings.Builder
	samples.Print(&output)
	const expected = "ORDER  CUSTOMER NAME  MASTER NAME\n5      stale          Ann\n10     Ann            Ann\n"
	assert.Equal(t, expected, output.String())
}
