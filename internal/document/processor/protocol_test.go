package processor

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAppendRequest_KeepsSourceBytes(t *testing.T) {
	actual := appendRequest(nil, `"订单"`, Document{ID: "7\n<", Source: []byte(`{"n":1.10,"s":"\u00e9"}`)})
	assert.Equal(t, `{"table":"\"订单\"","id":"7\n<","doc":{"n":1.10,"s":"\u00e9"}}`+"\n", string(actual))
}

func TestParseResponse_KeepsSourceBytes(t *testing.T) {
	for line, expected := range map[string][]Document{
		`[]`: {},
		"\t" + `[{"id": "1", "doc": {"n": 1.10}}]` + "\r": {{ID: "1", Source: []byte(`{"n": 1.10}`)}},
		`[{"ID":"1","Doc":{"a":1,"a":"\ud800"}}]`:         {{ID: "1", Source: []byte(`{"a":1,"a":"\ud800"}`)}},
		`[{"id":"1","doc":{}},{"doc":{},"id":"2"}]`: {
			{ID: "1", Source: []byte(`{}`)},
			{ID: "2", Source: []byte(`{}`)},
		},
	} {
		actual, err := parseResponse([]byte(line))
		require.NoError(t, err, line)
		assert.Equal(t, expected, actual, line)
	}
}

func TestParseResponse_RejectsMalformedLine(t *testing.T) {
	for _, line := range []string{
		``, `null`, `debugging`, `[] []`, `[null]`, `[`, `{"id":"1","doc":{}}`,
		`[{"id":1,"doc":{}}]`, `[{"id":"","doc":{}}]`, `[{"id":"1"}]`, `[{"id":"1","doc":null}]`,
		`[{"id":"1","doc":[]}]`,
	} {
		_, err := parseResponse([]byte(line))
		assert.ErrorContains(t, err, "not a JSON array", line)
	}
}

func TestParseResponse_NamesUnknownKey(t *testing.T) {
	_, err := parseResponse([]byte(`[{"id":"1","doc":{},"routing":"a"}]`))
	require.EqualError(t, err, `wrote the unknown key "routing"; a document has only "id" and "doc"`)
}
