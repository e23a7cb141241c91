package document

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"strings"

	"onesource/internal/search"
	"onesource/internal/target"
)

// sourceTransform describes how an index alters a document's _source before it stores it.
type sourceTransform struct {
	index           search.Index
	ingestPipelines []string
	// includes and excludes match dotted paths. Each is nil if the _source mapping has none.
	includes *regexp.Regexp
	excludes *regexp.Regexp
}

var anyPath = regexp.MustCompile("")

func (t *Target) describeSourceTransform(ctx context.Context) (*sourceTransform, error) {
	description, err := t.Index.Describe(ctx)
	if err != nil {
		return nil, err
	}
	transform := &sourceTransform{index: t.Index}
	if description == nil {
		return transform, nil
	}
	options, _ := description.Mappings["_source"].(search.Object)
	transform.includes = compilePathPatterns(options, "includes")
	transform.excludes = compilePathPatterns(options, "excludes")
	if options["enabled"] == false || options["mode"] == "synthetic" || options["mode"] == "disabled" {
		transform.excludes = anyPath
	}
	settings, err := t.Index.GetSettings(ctx)
	if search.IsForbidden(err) {
		settings = getJobSettings(t.spec)
	} else if err != nil {
		return nil, err
	}
	transform.ingestPipelines = settings.ListPipelines()
	return transform, nil
}

// compilePathPatterns matches the paths that the wildcard patterns in options[key] name, and the paths below them.
// It returns nil if there are no patterns.
func compilePathPatterns(options search.Object, key string) *regexp.Regexp {
	patterns, _ := options[key].([]any)
	if len(patterns) == 0 {
		return nil
	}
	var alternatives []string
	for _, pattern := range patterns {
		text, _ := pattern.(string)
		alternatives = append(alternatives, strings.ReplaceAll(regexp.QuoteMeta(text), `\*`, ".*"))
	}
	return regexp.MustCompile(`(?s)^(` + strings.Join(alternatives, "|") + `)(\..*)?$`)
}

// isIdentity reports whether the index stores each source as it was sent.
func (s *sourceTransform) isIdentity() bool {
	return len(s.ingestPipelines) == 0 && s.includes == nil && s.excludes == nil
}

// fieldTexts holds the normalized JSON of each top-level field of a document, after target.AbbreviateValue.
// It is nil if there is no document.
type fieldTexts map[string][]byte

func formatFieldText(value any) []byte {
	text, _ := json.Marshal(value) // value was decoded from JSON
	return target.AbbreviateValue(text)
}

// normalizeFields makes each field's JSON independent of whitespace and key order. Numbers keep every digit.
func normalizeFields(source []byte) fieldTexts {
	object, err := search.DecodeObject(source)
	if err != nil {
		return nil
	}
	fields := fieldTexts{}
	for name, value := range object {
		fields[name] = formatFieldText(value)
	}
	return fields
}

// getComparableFields returns the part of a source that the index stores.
func (s *sourceTransform) getComparableFields(source []byte) fieldTexts {
	if s.isIdentity() {
		return normalizeFields(source)
	}
	// A server that filters a source parses and prints it again, which rounds numbers to float64.
	var object search.Object
	_ = json.Unmarshal(source, &object) // a source that is not stored has no fields
	fields := fieldTexts{}
	for name, value := range object {
		if filtered, ok := s.filterValue(name, value); ok {
			fields[name] = formatFieldText(filtered)
		}
	}
	return fields
}

// filterValue applies includes and excludes to the JSON value at path. It returns false if nothing remains.
// It also drops empty objects and arrays, which some servers keep and others do not.
func (s *sourceTransform) filterValue(path string, value any) (any, bool) {
	switch value := value.(type) {
	case search.Object:
		members := search.Object{}
		for name, member := range value {
			if filtered, ok := s.filterValue(path+"."+name, member); ok {
				members[name] = filtered
			}
		}
		return members, len(members) > 0
	case []any:
		var elements []any
		for _, element := range value {
			if filtered, ok := s.filterValue(path, element); ok {
				elements = append(elements, filtered)
			}
		}
		return elements, len(elements) > 0
	}
	isIncluded := s.includes == nil || s.includes.MatchString(path)
	isExcluded := s.excludes != nil && s.excludes.MatchString(path)
	return value, isIncluded && !isExcluded
}

// getExpectedFields returns, by id, the fields that the index should hold for these sources.
// If the index has ingest pipelines, it removes the fields that they add from actualByID.
func (s *sourceTransform) getExpectedFields(
	ctx context.Context, sourcesByID map[string][]byte, actualByID map[string]fieldTexts,
) (map[string]fieldTexts, error) {
	expectedByID := make(map[string]fieldTexts, len(sourcesByID))
	for id, source := range sourcesByID {
		expectedByID[id] = s.getComparableFields(source)
	}
	if len(s.ingestPipelines) == 0 {
		return expectedByID, nil
	}
	var differingHits []search.Hit
	for id, expected := range expectedByID {
		actual := actualByID[id]
		maps.DeleteFunc(actual, func(name string, _ []byte) bool { return expected[name] == nil })
		if actual == nil || !maps.EqualFunc(expected, actual, bytes.Equal) {
			differingHits = append(differingHits, search.Hit{ID: id, Source: sourcesByID[id]})
		}
	}
	if err := s.applyPipelines(ctx, differingHits, expectedByID, actualByID); err != nil {
		return nil, err
	}
	return expectedByID, nil
}

// applyPipelines updates each hit's fields in expectedByID to what the ingest pipelines make of them.
func (s *sourceTransform) applyPipelines(
	ctx context.Context, hits []search.Hit, expectedByID, actualByID map[string]fieldTexts,
) error {
	firstRun, err := s.index.SimulatePipelines(ctx, s.ingestPipelines, hits)
	if search.IsForbidden(err) {
		// A field that a pipeline changed cannot be distinguished from a wrong one, so only presence is compared.
		for _, hit := range hits {
			if actualByID[hit.ID] != nil {
				expectedByID[hit.ID] = actualByID[hit.ID]
			}
		}
		return nil
	}
	if err != nil {
		return err
	}
	secondRun, err := s.index.SimulatePipelines(ctx, s.ingestPipelines, hits)
	if err != nil {
		return err
	}
	for _, hit := range hits {
		if firstRun[hit.ID] == nil {
			expectedByID[hit.ID] = nil // a pipeline drops the document
			continue
		}
		firstFields := s.getComparableFields(firstRun[hit.ID])
		secondFields := s.getComparableFields(secondRun[hit.ID])
		expected := expectedByID[hit.ID]
		for name := range expected {
			if bytes.Equal(firstFields[name], secondFields[name]) {
				expected[name] = firstFields[name]
			} else {
				// A nondeterministic value, such as the time of ingestion, cannot be compared.
				expected[name] = actualByID[hit.ID][name]
			}
		}
	}
	return nil
}
