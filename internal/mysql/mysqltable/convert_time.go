package mysqltable

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"onesource/internal/schema"
)

const (
	timestampWithZone    = "timestamp with time zone"
	timestampWithoutZone = "timestamp without time zone"
	// utcOffset ends the canonical text of a timestamp with a zone.
	utcOffset = "+00"
	midnight  = "00:00:00"
)

var (
	datetimePattern = regexp.MustCompile(
		`^(\d{4}-[01]\d-[0-3]\d)(?:[ T]((?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d)(\.\d+)?)?(\+00|\+00:00|Z)?$`)
	timePattern = regexp.MustCompile(`^(-?(?:83[0-8]|8[0-2]\d|[1-7]?\d\d):[0-5]\d:[0-5]\d)(\.\d+)?$`)
)

// isLocalTime reports whether column is a date or a timestamp without a zone.
func isLocalTime(column schema.Column) bool {
	return column.BaseType == "date" || column.BaseType == timestampWithoutZone
}

// trimFraction returns a fraction such as .250 in its canonical text, unless the column has too few digits for it.
func trimFraction(column schema.Column, fraction string) (string, error) {
	fraction = strings.TrimRight(fraction, "0")
	if len(fraction)-len(".") > parseDeclaredLength(column) {
		return "", errRounded
	}
	return strings.TrimSuffix(fraction, "."), nil
}

// newDatetimeConverter requires UTC as the zone of a TIMESTAMP, and no zone otherwise.
func newDatetimeConverter(column schema.Column) convertFunc {
	return func(value []byte) ([]byte, error) {
		match := datetimePattern.FindStringSubmatch(string(value))
		if match == nil {
			return nil, errInvalid
		}
		date, clock, hasZone := match[1], cmp.Or(match[2], midnight), match[4] != ""
		if !isValidDate(date) || hasZone != (column.BaseType == timestampWithZone) {
			return nil, errInvalid
		}
		fraction, err := trimFraction(column, match[3])
		switch {
		case err != nil, column.BaseType == "date" && clock != midnight:
			return nil, errRounded
		case column.BaseType == "date":
			return []byte(date), nil
		case hasZone:
			fraction += utcOffset
		}
		return []byte(date + " " + clock + fraction), nil
	}
}

// isValidDate also takes a zero month or day, which a MySQL master or an original value may have.
func isValidDate(date string) bool {
	_, err := time.Parse(time.DateOnly, strings.ReplaceAll(date, "-00", "-01"))
	return err == nil
}

func newTimeConverter(column schema.Column) convertFunc {
	return func(value []byte) ([]byte, error) {
		match := timePattern.FindStringSubmatch(string(value))
		if match == nil {
			return nil, errInvalid
		}
		fraction, err := trimFraction(column, match[2])
		if err != nil {
			return nil, err
		}
		return []byte(match[1] + fraction), nil
	}
}
