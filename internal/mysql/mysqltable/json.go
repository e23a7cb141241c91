package mysqltable

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strconv"
)

// equalJSON compares two documents without their spacing, member order and number formats. Numbers are exact, so one
// that a server has rounded to a double differs.
func equalJSON(a, b []byte) bool {
	normalizedA, errA := normalizeJSON(a)
	normalizedB, errB := normalizeJSON(b)
	return errA == nil && errB == nil && normalizedA == normalizedB
}

func normalizeJSON(document []byte) (string, error) {
	return normalizeNextValue(jsontext.NewDecoder(bytes.NewReader(document), jsontext.AllowDuplicateNames(true)))
}

// normalizeNextValue returns one text for all equal values. Of members with one name, the last counts.
func normalizeNextValue(decoder *jsontext.Decoder) (string, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return "", err
	}
	switch token.Kind() {
	case '"':
		return strconv.Quote(token.String()), nil
	case '0':
		number, err := parseNumber([]byte(token.String()))
		if err != nil {
			return "", err
		}
		return number.String(), nil
	case '[':
		elements, err := normalizeElements(decoder)
		return fmt.Sprint(elements), err
	case '{':
		namesAndValues, err := normalizeElements(decoder)
		if err != nil {
			return "", err
		}
		members := map[string]string{}
		for member := range slices.Chunk(namesAndValues, 2) {
			members[member[0]] = member[1]
		}
		return fmt.Sprint(members), nil // fmt sorts the keys
	default:
		return token.String(), nil
	}
}

// normalizeElements reads to the end of the current array or object.
func normalizeElements(decoder *jsontext.Decoder) ([]string, error) {
	var elements []string
	for decoder.PeekKind() != ']' && decoder.PeekKind() != '}' {
		element, err := normalizeNextValue(decoder)
		if err != nil {
			return nil, err
		}
		elements = append(elements, element)
	}
	_, err := decoder.ReadToken()
	return elements, err
}
