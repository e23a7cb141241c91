package config_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
)

const sampleJob = `name: 对账
databases:
  erp: highgo://app@erp.example/erp
  mdm: {url: "postgres://cdc:secret@mdm.example/mdm"}
  search: https://search.example
tables:
  - db: erp
    table: 订单
    masters:
      - db: mdm
        table: customer
        match: {customer_id: id}
        set: {name: name, tax: upper(tax)}
`

func parseJob(text string) (*config.Job, error) { return config.Parse([]byte(text), "onesource.yaml") }

func editSample(old, replacement string) string {
	return strings.Replace(sampleJob, old, replacement, 1)
}

// addDocuments appends one document on the same index for each of settings.
func addDocuments(settings ...string) string {
	text := sampleJob + "documents:\n"
	for _, setting := range settings {
		text += "  - {db: erp, table: t, index: {db: search, name: docs}, " + setting + "}\n"
	}
	return text
}

func encodeUTF16(text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		encoded = binary.LittleEndian.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

func TestParse_AcceptsEquivalentFiles(t *testing.T) {
	expected := []config.Table{{
		DB:      "erp",
		Table:   "订单",
		Cutover: config.CutoverSwap,
		Masters: []config.Master{{
			DB:     "mdm",
			Table:  "customer",
			OnNull: config.OnNullKeep,
			Match:  config.Pairs{{Key: "customer_id", Value: "id"}},
			Set:    config.Pairs{{Key: "name", Value: "name"}, {Key: "tax", Value: "upper(tax)"}},
		}},
	}}
	for name, text := range map[string]string{
		"plain":            sampleJob,
		"byte order mark":  "\ufeff" + sampleJob,
		"CRLF":             strings.ReplaceAll(sampleJob, "\n", " \r\n"),
		"document markers": "---\n" + sampleJob + "---\n",
		"UTF-16":           encodeUTF16(sampleJob),
		"upper-case enum":  sampleJob + "    cutover: SWAP",
		"merge key":        editSample("- db: mdm", "- <<: {db: mdm}"),
	} {
		job, err := parseJob(text)
		require.NoError(t, err, name)
		assert.Equal(t, expected, job.Tables, name)
	}
}

func TestParse_ReadsDocumentsAndHistory(t *testing.T) {
	const nested = "nested: [{table: line, field: lines, match: {id: t_id}, lookups: [{table: p, match: {p: id}}]}]"
	job, err := parseJob(addDocuments(`id: "a{id}", fields: ALL, `+nested, `id: "b{id}"`) + "history: {keep_days: 30}")
	require.NoError(t, err)
	var tables []string
	job.Documents[0].Walk(func(node *config.Node) { tables = append(tables, node.DB+"."+node.Table) })
	assert.Equal(t, []string{"erp.t", "erp.line", "erp.p"}, tables)
	assert.Equal(t, config.Fields{All: true}, job.Documents[0].Fields)
	assert.Equal(t, 30*24*time.Hour, job.History.Retention())
}

func TestParse_ReadsApproval(t *testing.T) {
	for text, expected := range map[string]config.Approval{
		"{max_rows: 0}":                       {MaxRows: new(int64(0)), Window: "10m"},
		"{max_rows: 5000000000, window: 24h}": {MaxRows: new(int64(5_000_000_000)), Window: "24h"},
	} {
		job, err := parseJob(sampleJob + "approval: " + text)
		require.NoError(t, err, text)
		assert.Equal(t, &expected, job.Approval, text)
	}
}

func TestParse_ReadsOnWriteAndMatchExpression(t *testing.T) {
	job, err := parseJob(editSample("customer_id: id", `"left(code, 3)": upper(code)`) + "    on_write: Correct")
	require.NoError(t, err)
	assert.Nil(t, job.Approval)
	assert.Equal(t, config.OnWriteCorrect, job.Tables[0].OnWrite)
	assert.Equal(t, config.Pairs{{Key: "left(code, 3)", Value: "upper(code)"}}, job.Tables[0].Masters[0].Match)
}

func TestParse_NamesEachErrorWithoutThePassword(t *testing.T) {
	const mdmURL = `"postgres://cdc:secret@mdm.example/mdm"`
	const cycle = "  - {db: mdm, table: customer, masters: [{db: erp, table: 订单, match: {id: id}, set: {tax: tax}}]}"
	const nestedValue = "nested: [{table: l, field: f, match: {id: t}, value: v, fields: all}]"
	for _, test := range []struct{ text, expected string }{
		{text: "", expected: "empty"},
		{text: strings.Repeat("#", 2<<20), expected: "at most 1 MiB"},
		{text: sampleJob + "---\nname: second", expected: "second YAML document"},
		{text: "name: x\ntables: &a [{masters: *a}]", expected: "remove the recursive alias"},
		{text: "```yaml\n" + sampleJob + "```", expected: "Markdown code fence on line 1"},
		{text: editSample("name: ", "name:\u00a0"), expected: "no-break space (U+00A0) on line 1"},
		{text: editSample("    table", "\ttable"), expected: "indent with spaces"},
		{text: editSample("订单", "\xb6\xa9\xb5\xa5"), expected: "UTF-8"},
		{text: editSample("match", "mach"), expected: `line 12: unknown key "mach"; did you mean "match"?`},
		{text: sampleJob + "owner: me", expected: "allowed here are name, databases, tables, documents, history"},
		{text: editSample("tax: upper", "name: upper"), expected: "already given"},
		{text: sampleJob + "    where:", expected: "where has no value"},
		{text: sampleJob + "    where: !billed x", expected: "where starts with !"},
		{text: editSample("upper(tax)", "coalesce(tax, vat)"), expected: "line 13: a comma inside { }"},
		{text: editSample(mdmURL, "postgres://cdc:x,secret@mdm.example/mdm"), expected: "a comma inside { }"},
		{text: editSample(mdmURL, "*secret"), expected: "names no anchor"},
		{text: editSample("secret", "secret#1"), expected: "percent-encode"},
		{text: editSample("secret", "1/secret"), expected: "percent-encode"},
		{text: sampleJob + "history: {keep_days: 030}", expected: "without leading zeros"},
		{text: sampleJob + "history: {keep_days: -1}", expected: "integer from 0 to 36500"},
		{text: sampleJob + "approval: {window: 1h}", expected: "approval has no max_rows"},
		{text: sampleJob + "approval: {max_rows: -1}", expected: "max_rows takes an integer from 0 to 1000000000000"},
		{text: sampleJob + "approval: {max_rows: 1e3}", expected: "max_rows takes an integer"},
		{text: sampleJob + "approval: {max_rows: 1, window: 10}", expected: `window is "10"; write a duration`},
		{text: sampleJob + "approval: {max_rows: 1, window: 999ms}", expected: "from 1s to 8760h"},
		{text: sampleJob + "approval: {max_rows: 1, window: 8761h}", expected: "from 1s to 8760h"},
		{text: sampleJob + "approval:", expected: "approval has no value"},
		{text: sampleJob + "    on_write: true", expected: `on_write is "true"; write correct, or remove it`},
		{text: editSample("{customer_id:", "{left(code, 3):"), expected: "line 12: a comma inside { }"},
		{text: editSample("db: mdm", "db: mdn"), expected: `did you mean "mdm"`},
		{text: editSample("db: mdm", "db: crm2"), expected: `which has ["erp" "mdm" "search"]`},
		{text: editSample("highgo", "https"), expected: "name one that is PostgreSQL"},
		{text: sampleJob + "    cutover: sideways", expected: "write swap, redirect or in_place"},
		{text: sampleJob + "  - {db: erp, table: 订单}", expected: "erp.订单 is listed twice"},
		{text: sampleJob + cycle, expected: "erp.订单.tax comes from mdm.customer.tax comes from erp.订单.tax"},
		{text: addDocuments(`id: "a{id}"`, `id: "ab{id}"`), expected: "could collide in index docs"},
		{text: addDocuments(nestedValue), expected: "has both value and fields"},
		{text: strings.Replace(addDocuments("id: x"), "docs", "Docs", 1), expected: `"Docs" is not allowed`},
	} {
		_, err := parseJob(test.text)
		if assert.ErrorContains(t, err, test.expected) {
			assert.NotContains(t, err.Error(), "secret")
		}
	}
}

func TestLoad_PrefixesEachErrorWithThePath(t *testing.T) {
	path := filepath.Join(t.TempDir(), "job.yaml")
	require.NoError(t, os.WriteFile(path, []byte("databases: {}"), 0o600))
	_, err := config.Load(path)
	assert.EqualError(t, err,
		path+": the job has no name; add it\n"+path+": the job has no tables and no documents; add one")
}

func FuzzParse(f *testing.F) {
	f.Add(sampleJob)
	f.Add(addDocuments("fields: all, nested: [{field: f}]"))
	f.Add(sampleJob + "documents: [{db: erp, table: t, index: {db: search, name: n, settings: {a: [1]}}}]")
	f.Fuzz(func(t *testing.T, text string) {
		job, err := parseJob(text)
		if err != nil {
			return
		}
		selection, err := job.Select(nil)
		require.NoError(t, err)
		require.NotEmpty(t, selection)
	})
}
