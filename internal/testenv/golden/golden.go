// Package golden compares test output with checked-in files. go test -update rewrites them.
package golden

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// Read returns the file at path, which -update first replaces with actual.
func Read(t *testing.T, path, actual string) string {
	t.Helper()
	if *update {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(actual), 0o644))
	}
	expected, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(expected)
}

// AssertEqual compares actual with the file at path.
func AssertEqual(t *testing.T, path, actual string) {
	t.Helper()
	assert.Equal(t, Read(t, path, actual), actual, path)
}
