package pgswap

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDescribeOutcome(t *testing.T) {
	pair := newTestPair(newTestBackend())
	assert.Equal(t, "orders becomes orders_old, and orders_new becomes orders.", pair.describeOutcome())
	pair.IsRedirect = true
	assert.Equal(t, "Both orders and orders_new keep their names. The dependent objects move to orders_new, "+
		"and orders rejects writes: repoint the application.", pair.describeOutcome())
}
