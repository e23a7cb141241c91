package mysql

import (
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
)

func parseURL(t *testing.T, text string) *url.URL {
	t.Helper()
	address, err := url.Parse(text)
	require.NoError(t, err)
	return address
}

func TestBuildDriverConfig_AppliesDefaults(t *testing.T) {
	db := &DB{config: &config.Database{}}
	for _, test := range []struct{ url, address, tlsMode string }{
		{url: "mysql://cdc@localhost/shop", address: "localhost:3306", tlsMode: "preferred"},
		{url: "tidb://cdc@localhost/shop?tls=true", address: "localhost:4000", tlsMode: "true"},
		{url: "tidb://cdc@[::1]:4001/shop?tls=false", address: "[::1]:4001", tlsMode: "false"},
	} {
		driverConfig, err := db.buildDriverConfig(parseURL(t, test.url))
		require.NoError(t, err)
		assert.Equal(t, test.address, driverConfig.Addr)
		assert.Equal(t, test.tlsMode, driverConfig.TLSConfig)
		assert.Equal(t, "cdc", driverConfig.User)
		assert.Equal(t, "shop", driverConfig.DBName)
	}
}

func TestBuildDriverConfig_RejectsInvalidURL(t *testing.T) {
	db := &DB{config: &config.Database{}}
	for address, expected := range map[string]string{
		"mysql://cdc:secret@localhost":                         "names no database",
		"mysql://cdc:secret@localhost/shop?tls=secret":         "takes one option",
		"mysql://cdc:secret@localhost/shop?allowAllFiles=true": "takes one option",
	} {
		_, err := db.buildDriverConfig(parseURL(t, address))
		require.ErrorContains(t, err, expected)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestBuildDriverConfig_RereadsPasswordFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "password")
	address := parseURL(t, "mysql://cdc@localhost/shop")
	db := &DB{config: &config.Database{PasswordFile: path, ParsedURL: address}}
	for _, password := range []string{"first", "second"} {
		require.NoError(t, os.WriteFile(path, []byte(password+"\n"), 0o600))
		driverConfig, err := db.buildDriverConfig(address)
		require.NoError(t, err)
		assert.Equal(t, password, driverConfig.Passwd)
	}
}

func TestParseFlavor(t *testing.T) {
	assert.Equal(t, FlavorMySQL, parseFlavor("8.4.3"))
	assert.Equal(t, FlavorMariaDB, parseFlavor("10.11.6-mariadb-0+deb12u1"))
	assert.Equal(t, FlavorTiDB, parseFlavor("8.0.11-tidb-v8.5.0"))
}
