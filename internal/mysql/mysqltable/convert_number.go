package mysqltable

import (
	"bytes"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"onesource/internal/mysql"
	"onesource/internal/schema"
)

// numberPattern bounds the exponent, which would otherwise decide how much memory a number takes.
var numberPattern = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)

func parseNumber(value []byte) (*big.Rat, error) {
	value = bytes.Trim(value, " ")
	if !numberPattern.Match(value) {
		return nil, errInvalid
	}
	number, isValid := new(big.Rat).SetString(string(value))
	if !isValid {
		return nil, errInvalid
	}
	return number, nil
}

func isUnsigned(column schema.Column) bool { return strings.Contains(column.DeclaredType, "unsigned") }

var bitsByIntegerType = map[string]uint{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

// getIntegerRange returns the least value of an integer, BIT or YEAR column, and the least that is too large.
func getIntegerRange(column schema.Column) (minimum, limit *big.Int) {
	dataType := mysql.ParseDataType(column.DeclaredType)
	one := big.NewInt(1)
	switch {
	case dataType == "year":
		return big.NewInt(1901), big.NewInt(2156)
	case dataType == "bit":
		return new(big.Int), one.Lsh(one, uint(max(parseDeclaredLength(column), 1)))
	case isUnsigned(column):
		return new(big.Int), one.Lsh(one, bitsByIntegerType[dataType])
	default:
		limit = one.Lsh(one, bitsByIntegerType[dataType]-1)
		return new(big.Int).Neg(limit), limit
	}
}

func newIntegerConverter(column schema.Column) convertFunc {
	minimum, limit := getIntegerRange(column)
	return func(value []byte) ([]byte, error) {
		integer, isPlain := new(big.Int).SetString(string(value), 10)
		if !isPlain {
			number, err := parseNumber(value)
			if err != nil {
				return nil, err
			}
			if !number.IsInt() {
				return nil, errRounded
			}
			integer = number.Num()
		}
		// YEAR has a zero value besides its range.
		if integer.Sign() != 0 && (integer.Cmp(minimum) < 0 || integer.Cmp(limit) >= 0) {
			return nil, errOutOfRange
		}
		return integer.Append(nil, 10), nil
	}
}

func newDecimalConverter(column schema.Column) convertFunc {
	return func(value []byte) ([]byte, error) {
		number, err := parseNumber(value)
		if err != nil {
			return nil, err
		}
		if scale, _ := number.FloatPrec(); scale > column.Scale {
			return nil, errRounded
		}
		text := number.FloatString(column.Scale)
		whole, _, _ := strings.Cut(strings.TrimLeft(text, "-0"), ".")
		if len(whole) > column.Length-column.Scale || (isUnsigned(column) && number.Sign() < 0) {
			return nil, errOutOfRange
		}
		return []byte(text), nil
	}
}

// reformatReal returns the text that a FLOAT has for PostgreSQL's text of a real. They differ for some numbers, such as
// 1234567.25, which PostgreSQL prints as 1.2345672e+06.
func reformatReal(value []byte) []byte {
	number, err := strconv.ParseFloat(string(value), 32)
	if err != nil {
		return value
	}
	return mysql.NewFloatFormatter(newTypedColumn("float"), mysql.ValueColumn)(number)
}

// newFloatConverter takes a number if the column would read back as the same decimal number.
func newFloatConverter(column schema.Column) convertFunc {
	format := mysql.NewFloatFormatter(column, mysql.ValueColumn)
	isSinglePrecision := mysql.ParseDataType(column.DeclaredType) == "float"
	limit := math.Inf(1)
	if scale, hasScale := mysql.ParseFloatScale(column); hasScale {
		limit = math.Pow10(parseDeclaredLength(column) - scale)
	}
	return func(value []byte) ([]byte, error) {
		number, err := parseNumber(value)
		if err != nil {
			return nil, err
		}
		stored, _ := number.Float64()
		if isSinglePrecision {
			stored = float64(float32(stored))
		}
		if math.Abs(stored) >= limit || (isUnsigned(column) && stored < 0) {
			return nil, errOutOfRange
		}
		text := format(stored)
		if readBack, err := parseNumber(text); err != nil || readBack.Cmp(number) != 0 {
			return nil, errRounded
		}
		return text, nil
	}
}
