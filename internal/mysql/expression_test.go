package mysql

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestUnwrapNullif(t *testing.T) {
	for expression, expected := range map[string]string{
		"nullif(d, 0)":                            "(d)",
		"coalesce(NULLIF (a, f(1, ')')), b)":      "coalesce((a), b)",
		"nullif(nullif(f(a, b), 0), nullif(c,1))": "((f(a, b)))",
		"concat('nullif(a, b)', my_nullif(a, b))": "concat('nullif(a, b)', my_nullif(a, b))",
		"nullif(`a,b` /* , */, 0)":                "(`a,b` /* , */)",
	} {
		assert.Equal(t, expected, unwrapNullif(expression))
	}
}

func TestFindVolatileToken(t *testing.T) {
	for expression, expected := range map[string]string{
		"NOW () > created":         "NOW",
		"concat(user(), name)":     "user",
		"a + @offset":              "@",
		"(select 1)":               "select",
		"d = current_date":         "current_date",
		"unix_timestamp(created)":  "",
		"concat(user, uuid, rand)": "",
		"concat('now()', `@`)":     "",
	} {
		assert.Equal(t, expected, findVolatileToken(expression), expression)
	}
}
