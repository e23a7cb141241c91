package postgres

import (
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"

	"onesource/internal/schema"
)

func TestCopyReader_EncodesValuesAcrossPieces(t *testing.T) {
	rows := []schema.Row{
		{nil, []byte{}, []byte("a\\b")},
		{[]byte(strings.Repeat("x\t", copyPieceBytes)), []byte("end\n"), nil},
	}
	expected := "\\N\t\ta\\\\b\n" + strings.Repeat(`x\t`, copyPieceBytes) + "\tend\\n\t\\N\n"
	assert.NoError(t, iotest.TestReader(&copyReader{rows: rows}, []byte(expected)))
}
