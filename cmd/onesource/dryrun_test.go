package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFormatSQLComment_CommentsOutEveryLine(t *testing.T) {
	assert.Equal(t, "-- Rename a\n-- b\n-- c.", formatSQLComment("Rename a\nb\rc."))
}
