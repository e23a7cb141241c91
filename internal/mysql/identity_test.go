package mysql

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParseSourceIDs_OmitsOwnID(t *testing.T) {
	assert.Equal(t, []string{"a-1", "c-3"}, parseSourceIDs(FlavorMySQL, "c-3:1-5:tag:1,\nb-2:1,\na-1:7", "b-2"))
	assert.Equal(t, []string{"1", "3"}, parseSourceIDs(FlavorMariaDB, "0-1-7,0-2-9,1-3-1,0-1-7", "2"))
	assert.Empty(t, parseSourceIDs(FlavorMariaDB, ",", "2"))
}
