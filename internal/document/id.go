package document

import (
	"regexp"
	"slices"
	"strings"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/schema"
)

// idTemplate converts between a row's key and its document id, by a template such as "{id}$orders".
type idTemplate struct {
	// literals holds the text around the placeholders, so it has one more element than keyIndexes.
	literals []string
	// keyIndexes holds, for each placeholder, the index of its column in the table's key.
	keyIndexes []int
	// isFreeText is set for each placeholder whose type is not in partPatterns.
	isFreeText []bool
	// escaper is set if several placeholders are free text. It escapes the first character of each separator.
	escaper *strings.Replacer
	// pattern matches an id, with one group for each placeholder.
	pattern *regexp.Regexp
}

// newIDTemplate parses text. The empty template is the key columns joined by commas.
func newIDTemplate(text string, table *schema.Table) (*idTemplate, error) {
	t := &idTemplate{literals: config.IDPlaceholderPattern.Split(text, -1)}
	for _, placeholder := range config.IDPlaceholderPattern.FindAllStringSubmatch(text, -1) {
		column, err := table.FindColumn(placeholder[1])
		if err != nil {
			return nil, err
		}
		t.keyIndexes = append(t.keyIndexes, slices.Index(table.Key, column))
	}
	allKeyIndexes := schema.FindColumnIndexes(table.Key, table.Key)
	if text == "" {
		t.keyIndexes = allKeyIndexes
		commas := slices.Repeat([]string{","}, len(table.Key)-1)
		t.literals = slices.Concat([]string{""}, commas, []string{""})
	}
	hasEachKeyColumnOnce := slices.Equal(slices.Sorted(slices.Values(t.keyIndexes)), allKeyIndexes)
	if !hasEachKeyColumnOnce || slices.Contains(t.listSeparators(), "") {
		const hint = "Put each key column in braces, once, with some text between them."
		return nil, errs.NewProblem(table.DB, hint, "table %s: the id %q could collide: the key is %s",
			table.Name, text, strings.Join(schema.ListColumnNames(table.Key), ", "))
	}
	if err := t.compilePattern(table.Key); err != nil {
		return nil, err
	}
	return t, nil
}

// listSeparators returns the literals between two placeholders.
func (t *idTemplate) listSeparators() []string { return t.literals[1 : len(t.literals)-1] }

// partPatterns matches the text of each key type that has a fixed syntax.
var partPatterns = map[string]string{
	"smallint": `(0|-?[1-9][0-9]{0,4})`,
	"integer":  `(0|-?[1-9][0-9]{0,9})`,
	"bigint":   `(0|-?[1-9][0-9]{0,18})`,
	"uuid":     `([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})`,
}

// compilePattern sets isFreeText, escaper and pattern.
func (t *idTemplate) compilePattern(keyColumns []schema.Column) error {
	freeTextCount := 0
	for _, keyIndex := range t.keyIndexes {
		_, hasFixedSyntax := partPatterns[keyColumns[keyIndex].BaseType]
		t.isFreeText = append(t.isFreeText, !hasFixedSyntax)
		if !hasFixedSyntax {
			freeTextCount++
		}
	}
	freeTextPattern := `(.*)`
	if freeTextCount > 1 {
		t.escaper, freeTextPattern = buildEscaper(t.listSeparators())
	}
	pattern := "(?s)^" + regexp.QuoteMeta(t.literals[0])
	for i, keyIndex := range t.keyIndexes {
		if t.isFreeText[i] {
			pattern += freeTextPattern
		} else {
			pattern += partPatterns[keyColumns[keyIndex].BaseType]
		}
		pattern += regexp.QuoteMeta(t.literals[i+1])
	}
	var err error
	t.pattern, err = regexp.Compile(pattern + "$")
	return err
}

// buildEscaper returns a replacer that puts a backslash before each backslash and each separator's first character,
// and a pattern that matches its output.
func buildEscaper(separators []string) (escaper *strings.Replacer, pattern string) {
	replacements := []string{`\`, `\\`}
	characterClass := `\\`
	for _, separator := range separators {
		character := string([]rune(separator)[0])
		replacements = append(replacements, character, `\`+character)
		characterClass += strings.Replace(regexp.QuoteMeta(character), "-", `\-`, 1)
	}
	return strings.NewReplacer(replacements...), `((?:\\.|[^` + characterClass + `])*)`
}

// formatID returns "" for a key with another number of columns than the table's.
func (t *idTemplate) formatID(key schema.Key) string {
	parts := key.DecodeStrings()
	if len(parts) != len(t.keyIndexes) {
		return ""
	}
	id := t.literals[0]
	for i, keyIndex := range t.keyIndexes {
		part := parts[keyIndex]
		if t.escaper != nil && t.isFreeText[i] {
			part = t.escaper.Replace(part)
		}
		id += part + t.literals[i+1]
	}
	return id
}

var escapeSequence = regexp.MustCompile(`(?s)\\(.)`)

// parseID returns false for an id that the template cannot have produced.
func (t *idTemplate) parseID(id string) (schema.Key, bool) {
	groups := t.pattern.FindStringSubmatch(id)
	if groups == nil {
		return "", false
	}
	values := make(schema.Row, len(t.keyIndexes))
	for i, keyIndex := range t.keyIndexes {
		value := []byte(groups[i+1])
		if t.escaper != nil {
			value = escapeSequence.ReplaceAll(value, []byte("$1"))
		}
		values[keyIndex] = value
	}
	return schema.EncodeKey(values), true
}

// hasAffix reports whether ids have a literal prefix or suffix, which distinguishes them from other writers' ids.
func (t *idTemplate) hasAffix() bool {
	return t.literals[0] != "" || t.literals[len(t.literals)-1] != ""
}
