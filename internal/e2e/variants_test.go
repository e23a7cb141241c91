package e2e

import (
	"hash/crc32"
	"maps"
	"os"
	"slices"
	"testing"
)

// isSampled is set by make test. A test that repeats one scenario for several modes, engines or server versions then
// runs one of them.
var isSampled = os.Getenv("ONESOURCE_TEST_SAMPLE") != ""

// selectVariants returns all variants, or one in a sampled run. The test's name chooses it, so that each variant is
// covered by some tests, and every run makes the same choice.
func selectVariants[Variant any](t *testing.T, variants ...Variant) []Variant {
	if !isSampled {
		return variants
	}
	index := crc32.ChecksumIEEE([]byte(t.Name())) % uint32(len(variants))
	return variants[index : index+1]
}

// selectNamedVariants is selectVariants for a map.
func selectNamedVariants[Variant any](t *testing.T, variants map[string]Variant) map[string]Variant {
	selected := map[string]Variant{}
	for _, name := range selectVariants(t, slices.Sorted(maps.Keys(variants))...) {
		selected[name] = variants[name]
	}
	return selected
}

// forEachMode marks t as parallel, and runs test as a subtest for the selected cutover modes.
func forEachMode(t *testing.T, modes []string, test func(t *testing.T, mode string)) {
	t.Parallel()
	for _, mode := range selectVariants(t, modes...) {
		t.Run(mode, func(t *testing.T) { test(t, mode) })
	}
}

// selectFraction returns all cases, or every step-th one in a sampled run. The test's name chooses the first.
func selectFraction[Case any](t *testing.T, cases []Case, step int) []Case {
	if !isSampled {
		return cases
	}
	var selected []Case
	for i := int(crc32.ChecksumIEEE([]byte(t.Name())) % uint32(step)); i < len(cases); i += step {
		selected = append(selected, cases[i])
	}
	return selected
}

// skipIfSampled skips a long test that repeats another one with a polled master or another business engine.
func skipIfSampled(t *testing.T) {
	if isSampled {
		t.Skip("make test-all runs it")
	}
}
