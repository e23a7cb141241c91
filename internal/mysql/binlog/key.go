package binlog

import (
	"context"
	"fmt"
	"math"
	"net/netip"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"onesource/internal/mysql"
	"onesource/internal/schema"
)

// eventValue is a value of a row event, as go-mysql decodes it.
type eventValue = any

// keyDecoder converts a value to the canonical text that mysql.DB.ReadRows gives it. It returns nil for a value that
// has none, as when the event predates DDL on the table. An error is a failed query.
type keyDecoder func(context.Context, eventValue) ([]byte, error)

// localDecoder is a keyDecoder that needs no query.
type localDecoder func(eventValue) []byte

var (
	integerBits = map[string]int{
		"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64, "bit": 64, "year": 16,
	}
	lengthPattern = regexp.MustCompile(`[0-9]+`)
)

// newKeyDecoder returns nil for an unknown type. The decoder is not safe for concurrent use.
func newKeyDecoder(db *mysql.DB, column schema.Column) keyDecoder {
	dataType := mysql.ParseDataType(column.DeclaredType)
	if dataType == "inet6" {
		return func(ctx context.Context, value eventValue) ([]byte, error) { return decodeINET6(ctx, db, value) }
	}
	charset := mysql.GetCharset(column)
	hasLabels := dataType == "enum" || dataType == "set"
	if !hasLabels && charset != "" && !isUTF8(charset) {
		transcoder := newTranscoder(db, charset)
		return func(ctx context.Context, value eventValue) ([]byte, error) {
			return transcoder.decodeText(ctx, getBytes(value))
		}
	}
	decode := newLocalDecoder(column)
	if decode == nil {
		return nil
	}
	return func(_ context.Context, value eventValue) ([]byte, error) { return decode(value), nil }
}

func newLocalDecoder(column schema.Column) localDecoder {
	dataType := mysql.ParseDataType(column.DeclaredType)
	encode := mysql.NewEncoder(column, mysql.KeyColumn)
	switch {
	case integerBits[dataType] > 0:
		return newIntegerDecoder(column)
	case dataType == "float", dataType == "double":
		return newFloatDecoder(column)
	case dataType == "enum":
		return newEnumDecoder(mysql.ParseLabels(column))
	case dataType == "set":
		return newSetDecoder(mysql.ParseLabels(column))
	case dataType == "binary":
		length, _ := strconv.Atoi(lengthPattern.FindString(column.DeclaredType))
		return func(value eventValue) []byte { return encode(getPaddedBytes(value, length)) }
	case dataType == "uuid":
		return decodeUUID
	case dataType == "inet4":
		return decodeINET4
	case dataType == "decimal", dataType == "date", isUTF8(mysql.GetCharset(column)):
		return decodeUTF8
	case encode != nil:
		return func(value eventValue) []byte { return encode(getBytes(value)) }
	default:
		return nil
	}
}

func newIntegerDecoder(column schema.Column) localDecoder {
	dataType := mysql.ParseDataType(column.DeclaredType)
	isUnsigned := dataType == "bit" || strings.Contains(column.DeclaredType, "unsigned")
	mask := uint64(math.MaxUint64) >> (64 - integerBits[dataType])
	return func(value eventValue) []byte {
		number := reflect.ValueOf(value)
		switch {
		case number.CanUint():
			return strconv.AppendUint(nil, number.Uint(), 10)
		case !number.CanInt():
			return nil
		case isUnsigned:
			// The binlog need not say that a column is unsigned, so the value may have been sign-extended.
			return strconv.AppendUint(nil, uint64(number.Int())&mask, 10)
		default:
			return strconv.AppendInt(nil, number.Int(), 10)
		}
	}
}

func newFloatDecoder(column schema.Column) localDecoder {
	format := mysql.NewFloatFormatter(column, mysql.KeyColumn)
	return func(value eventValue) []byte {
		number := reflect.ValueOf(value)
		if !number.CanFloat() {
			return nil
		}
		return format(number.Float())
	}
}

// newEnumDecoder decodes a label's ordinal, counted from 1. Zero is the empty string that stands for an invalid value.
func newEnumDecoder(labels []string) localDecoder {
	return func(value eventValue) []byte {
		ordinal, ok := value.(int64)
		if !ok || ordinal < 0 || ordinal > int64(len(labels)) {
			return nil
		}
		if ordinal == 0 {
			return []byte{}
		}
		return joinLabels(labels[ordinal-1 : ordinal])
	}
}

// newSetDecoder decodes a bitmap of labels.
func newSetDecoder(labels []string) localDecoder {
	return func(value eventValue) []byte {
		bitmap, ok := value.(int64)
		if !ok {
			return nil
		}
		var members []string
		for i, label := range labels {
			if bitmap>>i&1 == 1 {
				members = append(members, label)
			}
		}
		return joinLabels(members)
	}
}

// joinLabels returns nil if a label has a question mark, which the catalog shows for each character beyond the Basic
// Multilingual Plane.
func joinLabels(labels []string) []byte {
	text := strings.Join(labels, ",")
	if strings.Contains(text, "?") {
		return nil
	}
	return append([]byte{}, text...)
}

func decodeUTF8(value eventValue) []byte {
	text := getBytes(value)
	if !utf8.Valid(text) {
		return nil
	}
	return text
}

func decodeUUID(value eventValue) []byte {
	const uuidBytes = 16
	raw := getPaddedBytes(value, uuidBytes)
	return fmt.Appendf(nil, "%x-%x-%x-%x-%x", raw[:4], raw[4:6], raw[6:8], raw[8:10], raw[10:])
}

func decodeINET4(value eventValue) []byte {
	const inet4Bytes = 4
	raw := getPaddedBytes(value, inet4Bytes)
	return netip.AddrFrom4([inet4Bytes]byte(raw)).AppendTo(nil)
}

// decodeINET6 queries the server, which abbreviates addresses by rules of its own.
func decodeINET6(ctx context.Context, db *mysql.DB, value eventValue) ([]byte, error) {
	const inet6Bytes = 16
	query := fmt.Sprintf("SELECT CAST(X'%x' AS INET6)", getPaddedBytes(value, inet6Bytes))
	text, err := db.Session().QueryString(ctx, query)
	if text == "" {
		return nil, err
	}
	return []byte(text), nil
}

// getBytes copies a string, a byte slice or a fmt.Stringer. The result is never nil.
func getBytes(value eventValue) []byte {
	return fmt.Appendf([]byte{}, "%s", value)
}

// getPaddedBytes restores the trailing zero bytes that the binlog drops from a fixed-length value.
func getPaddedBytes(value eventValue, length int) []byte {
	raw := getBytes(value)
	padding := make([]byte, max(length-len(raw), 0))
	return append(raw, padding...)
}
