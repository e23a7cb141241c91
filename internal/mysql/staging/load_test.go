package staging

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/schema"
)

func TestHasSafeLoadData_ExcludesTiDBBefore85(t *testing.T) {
	for version, expected := range map[string]bool{
		"8.0.33":                    true,
		"10.11.6-MariaDB-0+deb12u1": true,
		"8.0.11-TiDB-v8.5.0":        true,
		"8.0.11-TiDB-v9.0.0-beta.1": true,
		"5.7.25-TiDB-v6.5.3":        false,
		"8.0.11-TiDB-v7.5.1":        false,
		"8.0.11-TiDB-v8.1.2":        false,
		"8.0.11-TiDB-None":          false,
	} {
		assert.Equal(t, expected, hasSafeLoadData(version), version)
	}
}

func TestCountStatementRows(t *testing.T) {
	wideRows := slices.Repeat([]schema.Row{make(schema.Row, 1000)}, 40)
	assert.Equal(t, 30, countStatementRows(wideRows))
	assert.Equal(t, 29, countStatementRows(wideRows[:29]))
	largeRows := slices.Repeat([]schema.Row{{make([]byte, 2*maxStatementBytes)}}, 2)
	assert.Equal(t, 1, countStatementRows(largeRows))
}

func TestBuildArguments_DistinguishesNullFromEmpty(t *testing.T) {
	table := newTestTable(t, newSourceTable(1, newVarchar(5), schema.Column{BaseType: "bytea"}))
	rows := []schema.Row{{[]byte("a"), []byte(`\x00ff`)}, {[]byte{}, []byte(`\x`)}, {[]byte("b"), nil}}
	assert.Equal(t, []any{"a", []byte{0, 0xff}, "", []byte{}, "b", nil}, table.buildArguments(rows))
}
