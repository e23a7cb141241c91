package config

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// NotFoundError reports that no object of some kind has a name.
type NotFoundError struct {
	Kind string
	Name string
	// Suggestion is a similar name that exists, or empty.
	Suggestion string
}

func (e *NotFoundError) Error() string {
	if e.Suggestion == "" {
		return fmt.Sprintf("there is no %s %q", e.Kind, e.Name)
	}
	return fmt.Sprintf("there is no %s %q; did you mean %q?", e.Kind, e.Name, e.Suggestion)
}

// FindByName returns the only candidate that has name as an alias. An exact match takes precedence over a
// case-insensitive one. The first alias of a candidate is the one that messages show.
func FindByName[T any](kind, name string, candidates []T, listAliases func(T) []string) (T, error) {
	var zero T
	isExactMatch := func(alias string) bool { return alias == name }
	isFoldedMatch := func(alias string) bool { return strings.EqualFold(alias, name) }
	for _, isMatch := range []func(string) bool{isExactMatch, isFoldedMatch} {
		var matches []T
		for _, candidate := range candidates {
			if slices.ContainsFunc(listAliases(candidate), isMatch) {
				matches = append(matches, candidate)
			}
		}
		if len(matches) == 1 {
			return matches[0], nil
		}
		if len(matches) > 1 {
			return zero, fmt.Errorf("the %s %q could be %q or %q; write it exactly",
				kind, name, listAliases(matches[0])[0], listAliases(matches[1])[0])
		}
	}
	knownNames := make([]string, len(candidates))
	for i, candidate := range candidates {
		knownNames[i] = listAliases(candidate)[0]
	}
	return zero, &NotFoundError{Kind: kind, Name: name, Suggestion: SuggestName(name, knownNames)}
}

// SuggestName returns the element of knownNames that name is most likely a misspelling of, or "" if none is similar.
// It allows about one edit for every three characters, and ignores case and an omitted qualifier.
func SuggestName(name string, knownNames []string) string {
	// No identifier is this long, and the edit distance takes quadratic time.
	const maxComparedBytes = 200
	const maxFullyComparedNames = 200
	if len(name) > maxComparedBytes {
		return ""
	}
	name = strings.ToLower(name)
	// A long qualifier that both names share does not make them similar.
	maxDistance := (utf8.RuneCountInString(trimQualifier(name)) + 1) / 3
	suggestion := ""
	for _, knownName := range knownNames {
		if len(knownName) > maxNameBytes {
			continue
		}
		lowerCase := strings.ToLower(knownName)
		unqualified := trimQualifier(lowerCase)
		// A file can have thousands of wrong names, so a long list is searched only for a single typing error.
		isLongList := len(knownNames) > maxFullyComparedNames
		if isLongList && !differsInOneSpan(name, lowerCase) && !differsInOneSpan(name, unqualified) {
			continue
		}
		distance := min(levenshtein.ComputeDistance(name, lowerCase), levenshtein.ComputeDistance(name, unqualified))
		if distance <= maxDistance {
			suggestion = knownName
			maxDistance = distance - 1
		}
	}
	return suggestion
}

// differsInOneSpan reports whether a and b are equal but for one run of at most three bytes.
func differsInOneSpan(a, b string) bool {
	const maxSpanBytes = 3
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return max(len(a), len(b)) <= maxSpanBytes
}

func trimQualifier(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }
