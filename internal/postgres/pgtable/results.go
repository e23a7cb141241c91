package pgtable

import (
	"strconv"

	"onesource/internal/schema"
)

// isTrue decodes a boolean in PostgreSQL's text format. NULL is false.
func isTrue[Text string | []byte](value Text) bool {
	return string(value) == "t"
}

// parseIntegers decodes the leading values of row, one for each destination.
func parseIntegers(row schema.Row, destinations ...*int64) error {
	for i, destination := range destinations {
		value, err := strconv.ParseInt(string(row[i]), 10, 64)
		if err != nil {
			return err
		}
		*destination = value
	}
	return nil
}
