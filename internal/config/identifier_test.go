package config_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"onesource/internal/config"
)

func TestSanitizeIdentifier_IsStable(t *testing.T) {
	for name, expected := range map[string]string{
		"erp":                         "erp",
		"ERP":                         "erp_05642da152",
		"2nd job":                     "nd_job_b12bf28e40",
		"对账":                          "x_81e6a7a0aa",
		"a_very_long_name_for_my_job": "a_very_long_n_e1e509fd9a",
	} {
		assert.Equal(t, expected, config.SanitizeIdentifier(name, 24))
	}
}

func TestAppendSuffix_FitsAndStaysDistinct(t *testing.T) {
	assert.Equal(t, "orders_new", config.AppendSuffix("orders", "_new"))
	commonPrefix := strings.Repeat("订", 20)
	first := config.AppendSuffix("x"+commonPrefix+"甲", "_new")
	second := config.AppendSuffix("x"+commonPrefix+"乙", "_new")
	assert.NotEqual(t, first, second)
	assert.LessOrEqual(t, len(first), 63)
	assert.True(t, utf8.ValidString(first))
	assert.True(t, strings.HasSuffix(first, "_new"))
}

func TestExtractIdentifiers_SkipsStringLiterals(t *testing.T) {
	actual := config.ExtractIdentifiers("upper(\"Tax No\") || 'name' || `b` || 名称")
	assert.Equal(t, []string{"upper", "tax no", "b", "名称"}, actual)
}
