package mysqltable

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEqualJSON(t *testing.T) {
	for _, test := range []struct {
		a, b    string
		isEqual bool
	}{
		{`{"a":1,"b":[true,null]}`, `{"b": [true, null], "a": 1}`, true},
		{`[1.50, 1e2]`, `[1.5, 100]`, true},
		{`"\u5ba2"`, `"客"`, true},
		{`{"a": 1, "a": 2}`, `{"a": 2}`, true},
		{`9007199254740993`, `9007199254740992`, false},
		{`[1, 2]`, `[2, 1]`, false},
		{`["a b"]`, `["a", "b"]`, false},
		{`"1"`, `1`, false},
		{`{}`, `[]`, false},
		{`{"a": null}`, `{}`, false},
		{`[1`, `[1`, false},
	} {
		assert.Equal(t, test.isEqual, equalJSON([]byte(test.a), []byte(test.b)), "%+v", test)
	}
}
