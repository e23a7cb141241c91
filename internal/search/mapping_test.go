package search

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMergeMappings(t *testing.T) {
	tests := []struct{ name, base, override, expected string }{
		{
			name:     "same type keeps options",
			base:     `{"type":"text","fields":{"a":{}}}`,
			override: `{"analyzer":"english","fields":{"b":{}}}`,
			expected: `{"type":"text","analyzer":"english","fields":{"a":{},"b":{}}}`,
		},
		{
			name:     "empty fields removes multi-fields",
			base:     `{"type":"text","fields":{"a":{}}}`,
			override: `{"fields":{}}`,
			expected: `{"type":"text","fields":{}}`,
		},
		{
			name:     "another type drops options",
			base:     `{"type":"text","fields":{"a":{}}}`,
			override: `{"type":"keyword"}`,
			expected: `{"type":"keyword"}`,
		},
		{
			name:     "nested to object keeps subfields",
			base:     `{"type":"nested","properties":{"a":{"type":"long"}}}`,
			override: `{"type":"object"}`,
			expected: `{"type":"object","properties":{"a":{"type":"long"}}}`,
		},
		{
			name:     "dotted name becomes objects",
			override: `{"properties":{"a.b":{"type":"long"}}}`,
			expected: `{"properties":{"a":{"properties":{"b":{"type":"long"}}}}}`,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			actual := MergeMappings(parseObject(t, test.base), parseObject(t, test.override))
			assert.JSONEq(t, test.expected, string(encodeJSON(actual)))
		})
	}
}

func TestBuildMappingUpdate(t *testing.T) {
	tests := []struct{ name, live, desired, explicit, expected string }{
		{
			name:     "existing field keeps its type",
			live:     `{"properties":{"a":{"type":"short"}}}`,
			desired:  `{"properties":{"a":{"type":"long"}}}`,
			expected: `null`,
		},
		{
			name:     "new subfield repeats its container's type",
			live:     `{"properties":{"a":{"type":"nested","properties":{"b":{"type":"long"}}}}}`,
			desired:  `{"properties":{"a":{"properties":{"b":{"type":"long"},"c":{"type":"date"}}}}}`,
			expected: `{"properties":{"a":{"type":"nested","properties":{"c":{"type":"date"}}}}}`,
		},
		{
			name:     "disabled object gains nothing",
			live:     `{"properties":{"a":{"enabled":false}}}`,
			desired:  `{"properties":{"a":{"properties":{"b":{"type":"long"}}}}}`,
			expected: `null`,
		},
		{
			name:     "explicit option is added",
			live:     `{"properties":{"a":{"type":"keyword"}}}`,
			desired:  `{"properties":{"a":{"type":"keyword"}}}`,
			explicit: `{"properties":{"a":{"ignore_above":9}}}`,
			expected: `{"properties":{"a":{"type":"keyword","ignore_above":9}}}`,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			actual := buildMappingUpdate(
				parseObject(t, test.live), parseObject(t, test.desired), parseObject(t, test.explicit))
			assert.JSONEq(t, test.expected, string(encodeJSON(actual)))
		})
	}
}

func TestListFields_ReturnsEachDottedPath(t *testing.T) {
	mapping := parseObject(t,
		`{"properties":{"a":{"properties":{"b":{"type":"long"}}},"c":{"enabled":false},"d":{"index":false}}}`)
	actual := map[string]string{}
	for path, field := range ListFields(mapping) {
		actual[path] = GetFieldType(field)
	}
	assert.Equal(t, map[string]string{"a": "object", "a.b": "long", "c": DisabledObject, "d": ""}, actual)
}
