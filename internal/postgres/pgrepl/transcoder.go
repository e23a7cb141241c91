package pgrepl

import (
	"context"
	"encoding/hex"
	"strings"
	"unicode/utf8"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/schema"
	"onesource/internal/source"
)

// transcoder converts between UTF-8 and the encoding of a replication stream, with the server's conversion tables.
// A nil transcoder converts nothing.
type transcoder struct {
	executor postgres.Executor
	encoding string
	// encodedNames maps the identifiers that the stream uses from UTF-8 to encoding.
	encodedNames map[string]string
	// decodedCharacters caches the UTF-8 form of each character seen in a key, or "" if it has none.
	decodedCharacters map[string]string
}

// disableConversion makes the WAL sender behind conn send text in the database's encoding. It would otherwise convert
// every column, and fail permanently at a character that UTF-8 lacks. It returns nil if keys need no conversion.
func (s *Source) disableConversion(
	ctx context.Context, conn postgres.Conn, watches []source.Watch,
) (*transcoder, error) {
	encoding := conn.ServerEncoding()
	if encoding == "UTF8" || encoding == postgres.SQLASCII {
		return nil, nil
	}
	names := []string{postgres.QuoteIdentifier(s.getPublication())}
	for _, watch := range watches {
		names = append(names, schema.ListColumnNames(watch.Table.Key)...)
	}
	encodedNames, err := s.encodeNames(ctx, names)
	if err != nil {
		return nil, err
	}
	if _, err := conn.ExecScript(ctx, "SET client_encoding = "+postgres.QuoteLiteral(encoding)); err != nil {
		return nil, err
	}
	return &transcoder{
		executor:          s.db,
		encoding:          encoding,
		encodedNames:      encodedNames,
		decodedCharacters: map[string]string{},
	}, nil
}

// encodeNames maps each of names to its bytes in the database's encoding.
func (s *Source) encodeNames(ctx context.Context, names []string) (map[string]string, error) {
	const query = "SELECT name, encode(convert_to(name, getdatabaseencoding()), 'hex') FROM unnest($1::text[]) name"
	encodedNames := map[string]string{}
	err := s.db.QueryRows(ctx, query, postgres.Args{postgres.FormatTextArray(names)}, func(row schema.Row) error {
		encoded, err := hex.DecodeString(string(row[1]))
		if err != nil {
			return err
		}
		encodedNames[string(row[0])] = string(encoded)
		return nil
	})
	return encodedNames, err
}

// encodeName converts a key column's name, or the quoted publication name, to the stream's encoding.
// It returns any other text unchanged.
func (t *transcoder) encodeName(name string) string {
	if t == nil || t.encodedNames[name] == "" {
		return name
	}
	return t.encodedNames[name]
}

// decodeKey converts key to UTF-8. It reports false if one of its characters has no UTF-8 form.
func (t *transcoder) decodeKey(ctx context.Context, key schema.Key) (schema.Key, bool, error) {
	if t == nil {
		return key, true, nil
	}
	var decoded strings.Builder
	decoded.Grow(len(key))
	remaining := string(key)
	for remaining != "" {
		// In every server encoding, a byte below 0x80 is an ASCII character.
		if remaining[0] < utf8.RuneSelf {
			decoded.WriteByte(remaining[0])
			remaining = remaining[1:]
			continue
		}
		width := min(t.getCharacterWidth(remaining[0]), len(remaining))
		character, err := t.decodeCharacter(ctx, remaining[:width])
		if err != nil {
			return "", false, err
		}
		if character == "" {
			return "", false, nil
		}
		decoded.WriteString(character)
		remaining = remaining[width:]
	}
	return schema.Key(decoded.String()), true, nil
}

// getCharacterWidth returns the length in bytes of the non-ASCII character that starts with firstByte.
func (t *transcoder) getCharacterWidth(firstByte byte) int {
	const singleShift2 = 0x8e
	const singleShift3 = 0x8f
	switch {
	case !strings.HasPrefix(t.encoding, "EUC_"):
		return 1
	case firstByte == singleShift2 && t.encoding == "EUC_TW":
		return 4
	case firstByte == singleShift3:
		return 3
	default:
		return 2
	}
}

// decodeCharacter returns "" if character has no UTF-8 form. It queries the server once for each character.
func (t *transcoder) decodeCharacter(ctx context.Context, character string) (string, error) {
	if decoded, ok := t.decodedCharacters[character]; ok {
		return decoded, nil
	}
	const query = "SELECT convert_from(decode($1, 'hex'), getdatabaseencoding())"
	decoded, err := postgres.QueryValue(ctx, t.executor, query, hex.EncodeToString([]byte(character)))
	if err != nil && !errs.Is[*errs.RowError](err) {
		return "", err
	}
	t.decodedCharacters[strings.Clone(character)] = decoded
	return decoded, nil
}
