package config_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
)

func TestDatabaseResolve_ExpandsOnlyBracedVariables(t *testing.T) {
	t.Setenv("DB_HOST", "db.example")
	database := &config.Database{URL: "tidb://app:pa$word@${DB_HOST}/erp"}
	require.NoError(t, database.Resolve("erp", t.TempDir()))
	assert.Equal(t, "tidb://app:pa$word@db.example/erp", database.ParsedURL.String())
	assert.Equal(t, config.MySQL, database.Engine)
	assert.Same(t, database.ParsedURL, database.ParsedReplicationURL)
}

func TestDatabaseResolve_RejectsInvalidSettings(t *testing.T) {
	t.Setenv("DB_URL", "")
	const url = "postgres://db.example/erp"
	for expected, database := range map[string]config.Database{
		"variable DB_URL is not set":  {URL: "${DB_URL}"},
		"must start with postgres://": {URL: "jdbc:postgresql://db.example/erp"},
		"the job file's directory":    {URL: url, CAFile: "absent.pem"},
		"replication_url: the URL":    {URL: url, ReplicationURL: "postgres://cdc:a#b@db.example/erp"},
	} {
		assert.ErrorContains(t, database.Resolve("erp", t.TempDir()), expected)
	}
}

func TestDatabaseReadPassword_Precedence(t *testing.T) {
	directory := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(directory, "password"), []byte("\ufefffrom file \r\n"), 0o600))
	for replicationURL, expected := range map[string]string{
		"":                                  "from file ",
		"postgres://cdc@db.example/erp":     "from file ",
		"postgres://cdc:own@db.example/erp": "own",
	} {
		database := &config.Database{
			URL:            "postgres://app:overridden@db.example/erp",
			ReplicationURL: replicationURL,
			PasswordFile:   "password",
		}
		require.NoError(t, database.Resolve("erp", directory))
		actual, err := database.ReadPassword(database.ParsedReplicationURL)
		require.NoError(t, err)
		assert.Equal(t, expected, actual)
	}
}
