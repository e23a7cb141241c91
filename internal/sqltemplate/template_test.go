package sqltemplate

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

type selectFields struct {
	Table   string
	Columns []string
}

func newTestSet() *Set {
	file := &fstest.MapFile{Data: []byte(`SELECT {{join .Columns ", "}} FROM {{.Table}}` + "\n")}
	return MustParse(fstest.MapFS{"sql/select.sql": file}, nil)
}

func TestRender_TagsStatementAndKeepsFieldsVerbatim(t *testing.T) {
	fields := selectFields{Table: `"{{.Table}} <&>"`, Columns: []string{"a", "b"}}
	assert.Equal(t, `/* onesource:select */ SELECT a, b FROM "{{.Table}} <&>"`, newTestSet().Render("select", fields))
}

func TestRender_PanicsOnMissingField(t *testing.T) {
	assert.Panics(t, func() { newTestSet().Render("select", struct{ Table string }{}) })
}
