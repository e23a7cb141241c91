package postgres

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/schema"
)

func TestFormatTextArray_QuotesSpecialValues(t *testing.T) {
	values := []string{"plain", "", "NULL", "a,b", `q"\`, " x ", "{}", "\xff\""}
	expected := `{plain,"","NULL","a,b","q\"\\"," x ","{}","` + "\xff" + `\""}`
	assert.Equal(t, expected, FormatTextArray(values))
	assert.Equal(t, "{}", FormatTextArray[string](nil))
}

func TestFormatNullableArray_DistinguishesNullFromEmpty(t *testing.T) {
	assert.Equal(t, `{NULL,"",a,"null"}`, FormatNullableArray([][]byte{nil, {}, []byte("a"), []byte("null")}))
}

func TestFormatKeyColumnArrays_SkipsKeysOfAnotherWidth(t *testing.T) {
	keys := []schema.Key{`1,a\,b`, "2", "3,", "4,x,y"}
	assert.Equal(t, []string{"{1,3}", `{"a,b",""}`}, FormatKeyColumnArrays(2, keys))
}

func TestFormatOIDArray_IsUnsigned(t *testing.T) {
	assert.Equal(t, "{7,4294967295}", FormatOIDArray(&schema.Table{ID: 7}, &schema.Table{ID: 4294967295}))
}
