package binlog

import (
	"context"
	"fmt"
	"slices"

	"onesource/internal/mysql"
)

// transcoder converts text of one character set to UTF-8 exactly as a query does. The server's conversion tables
// differ from those of other libraries, so the server is queried once for each distinct character.
type transcoder struct {
	db      *mysql.DB
	charset string
	// characters maps the bytes of one character to its UTF-8 form.
	characters map[string]string
}

// maxCharacterBytes is the length of the longest character in any of the server's character sets.
const maxCharacterBytes = 4

func newTranscoder(db *mysql.DB, charset string) *transcoder {
	return &transcoder{db: db, charset: charset, characters: map[string]string{}}
}

func isUTF8(charset string) bool {
	return slices.Contains([]string{"utf8mb4", "utf8mb3", "utf8"}, charset)
}

// decodeText returns nil if raw is not valid in the character set.
func (t *transcoder) decodeText(ctx context.Context, raw []byte) ([]byte, error) {
	text := make([]byte, 0, len(raw))
	for len(raw) > 0 {
		character, length := t.findCharacter(raw)
		if length == 0 {
			err := t.fetchCharacter(ctx, raw)
			character, length = t.findCharacter(raw)
			if length == 0 {
				return nil, err
			}
		}
		text = append(text, character...)
		raw = raw[length:]
	}
	return text, nil
}

// findCharacter returns the cached character at the start of raw, and its length there, or zero.
func (t *transcoder) findCharacter(raw []byte) (character string, length int) {
	for length := 1; length <= min(maxCharacterBytes, len(raw)); length++ {
		if character, ok := t.characters[string(raw[:length])]; ok {
			return character, length
		}
	}
	return "", 0
}

// fetchCharacter caches the first character of raw, unless raw is not valid text.
func (t *transcoder) fetchCharacter(ctx context.Context, raw []byte) error {
	const invalidStringErrorNumber = 1300
	character := fmt.Sprintf("LEFT(_%s X'%x', 1)", t.charset, raw)
	query := "SELECT CAST(" + character + " AS BINARY), CONVERT(" + character + " USING utf8mb4)"
	rows, err := t.db.Session().QueryStrings(ctx, query)
	if mysql.GetErrorNumber(err) == invalidStringErrorNumber {
		return nil
	}
	if err != nil {
		return err
	}
	t.characters[rows[0][0]] = rows[0][1]
	return nil
}
