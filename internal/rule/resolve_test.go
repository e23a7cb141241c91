package rule

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/schema"
)

func TestConvertToInteger(t *testing.T) {
	for number, expected := range map[string]string{
		"12": "12", "-3.000": "-3", "  007  ": "7", "+5": "5", "9223372036854775807": "9223372036854775807",
	} {
		assert.Equal(t, expected, string(ConvertToInteger([]byte(number))))
	}
	for _, number := range []string{"1.5", "9223372036854775808", "NaN", "", "1 2", "A7"} {
		assert.Nil(t, ConvertToInteger([]byte(number)), number)
	}
}

func TestIsCaseInsensitive(t *testing.T) {
	assert.True(t, IsCaseInsensitive(schema.Column{BaseType: "public.citext"}))
	assert.True(t, IsCaseInsensitive(schema.Column{BaseType: "text", Collation: "utf8mb4_0900_ai_ci"}))
	assert.False(t, IsCaseInsensitive(schema.Column{BaseType: "text", Collation: "utf8mb4_bin"}))
	assert.False(t, IsCaseInsensitive(schema.Column{BaseType: "text", Collation: "public.my_ci"}))
}
