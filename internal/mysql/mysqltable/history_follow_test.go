package mysqltable

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/state"
)

func TestFindRenames(t *testing.T) {
	newIdentity := func(names string) (identity state.TableIdentity) {
		for name := range strings.FieldsSeq(names) {
			identity.Columns = append(identity.Columns, state.ColumnIdentity{Name: name})
		}
		return identity
	}
	for after, expected := range map[string]map[string]string{
		"id name tax":         {},
		"id buyer tax":        {"name": "buyer"},
		"id buyer vat":        {"name": "buyer", "tax": "vat"},
		"id tax name":         {},
		"id tax":              {},
		"id added name tax":   {},
		"added id buyer tax":  {"name": "buyer"},
		"id buyer tax added":  {"name": "buyer"},
		"id tax added":        {},
		"id name vat added":   {"tax": "vat"},
		"buyer tax":           {},
		"added id name buyer": {"tax": "buyer"},
	} {
		assert.Equal(t, expected, findRenames(newIdentity("id name tax"), newIdentity(after)), after)
	}
}
