package servers

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
)

func TestFindProgram_PrefersEarlierPatternAndLastGlobMatch(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for _, version := range []string{"15", "16", "17"} {
		require.NoError(t, os.Mkdir(filepath.Join(dir, version), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, version, "initdb"), nil, 0o700))
	}
	t.Setenv("PATH", filepath.Join(dir, "15"))
	glob := filepath.Join(dir, "*", "initdb")

	path, err := findProgram("PostgreSQL", "", "initdb", glob)
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(dir, "15", "initdb"), path)

	path, err = findProgram("PostgreSQL", "", "", "absent", glob, "initdb")
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(dir, "17", "initdb"), path)
}

func TestFindProgram_ReportsInstallHint(t *testing.T) {
	_, err := findProgram("PostgreSQL 12", "Run make servers.", filepath.Join(t.TempDir(), "initdb"))
	var problem *errs.Problem
	require.ErrorAs(t, err, &problem)
	assert.Equal(t, "PostgreSQL 12 is not installed", problem.Message)
	assert.Equal(t, "Run make servers.", problem.Hint)
}
