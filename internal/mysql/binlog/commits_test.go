package binlog

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParseOwnedGTIDs_ListsEachTransaction(t *testing.T) {
	const text = "3e11fa47-71ca-11e1-9e33-c80aa9429562:7#21:8#22,\n8a94f357-aab4-11df-86ab-c80aa9429562:tag:3#9"
	assert.Equal(t, []string{"7#21", "8#22", "3#9"}, parseOwnedGTIDs(text))
	assert.Empty(t, parseOwnedGTIDs(""))
}
