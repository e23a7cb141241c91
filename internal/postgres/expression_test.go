package postgres

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPlanUsage_FindsFunctionsAndMutableConstructs(t *testing.T) {
	const otherRows = "a subquery, an aggregate or a set-returning function"
	cases := map[string]struct {
		plan     planNode
		expected planUsage
	}{
		"function calls": {
			plan:     planNode{Output: []string{`upper(lib."My Name"(name))`}},
			expected: planUsage{functionNames: []string{"upper", "My Name"}},
		},
		"text in a constant": {plan: planNode{Output: []string{`'now() CURRENT_DATE'::text`}}},
		"session value": {
			plan:     planNode{Output: []string{"(CURRENT_DATE - born)"}},
			expected: planUsage{mutableConstructs: []string{"CURRENT_DATE"}},
		},
		"aggregate": {
			plan:     planNode{NodeType: "Aggregate"},
			expected: planUsage{mutableConstructs: []string{otherRows}},
		},
		"subquery": {
			plan:     planNode{Children: []planNode{{ParentRelationship: "InitPlan"}}},
			expected: planUsage{mutableConstructs: []string{otherRows}},
		},
	}
	for name, testCase := range cases {
		var actual planUsage
		actual.collect(testCase.plan)
		assert.Equal(t, testCase.expected, actual, name)
	}
}
