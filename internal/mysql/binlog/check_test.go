package binlog

import (
	"crypto/tls"
	"testing"

	mysqldriver "github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
)

func TestCheckVariables(t *testing.T) {
	checkWith := func(name, value string) error {
		variables := serverVariables{"binlog_format": "ROW", "sync_binlog": "1"}
		variables[name] = value
		return checkVariables("shop", variables)
	}
	require.NoError(t, checkWith("binlog_storage_engine", ""))
	for _, test := range []struct{ name, value, expected string }{
		{name: "binlog_storage_engine", value: "innodb", expected: "binlog_storage_engine is innodb"},
		{name: "binlog_format", value: "MIXED", expected: "SET GLOBAL binlog_format = 'ROW';"},
		{name: "read_only", value: "ON", expected: "is read-only and log_slave_updates"},
	} {
		assert.ErrorContains(t, errs.DropWarnings(checkWith(test.name, test.value)), test.expected)
	}
	warning := checkWith("sync_binlog", "0")
	assert.ErrorContains(t, warning, "sync_binlog is 0")
	assert.NoError(t, errs.DropWarnings(warning))
}

func TestExcludesSchema(t *testing.T) {
	assert.False(t, binlogStatus{}.excludesSchema("shop"))
	assert.False(t, binlogStatus{doDB: "crm,shop", ignoreDB: "shops"}.excludesSchema("shop"))
	assert.True(t, binlogStatus{doDB: "shops"}.excludesSchema("shop"))
	assert.True(t, binlogStatus{ignoreDB: "crm,shop"}.excludesSchema("shop"))
}

func TestGrantsReplication(t *testing.T) {
	for statement, expected := range map[string]bool{
		"GRANT PROCESS, REPLICATION SLAVE ON *.* TO `cdc`@`%`": true,
		"GRANT REPLICATION REPLICA ON *.* TO `cdc`@`%`":        true,
		"GRANT ALL PRIVILEGES ON *.* TO `cdc`@`%`":             true,
		"GRANT ALL PRIVILEGES ON `shop`.* TO `cdc`@`%`":        false,
		"GRANT REPLICATION CLIENT ON *.* TO `cdc`@`%`":         false,
	} {
		assert.Equal(t, expected, grantsReplication(statement), statement)
	}
}

func TestBuildTLSConfig(t *testing.T) {
	build := func(mode, poolCipher string) *tls.Config {
		return buildTLSConfig(&mysqldriver.Config{TLSConfig: mode}, "localhost", poolCipher)
	}
	unverified := &tls.Config{ServerName: "localhost", InsecureSkipVerify: true}
	assert.Nil(t, build("false", "TLS_AES_256_GCM_SHA384"))
	assert.Nil(t, build("preferred", ""))
	assert.Equal(t, unverified, build("preferred", "TLS_AES_256_GCM_SHA384"))
	assert.Equal(t, unverified, build("skip-verify", ""))
	assert.Equal(t, &tls.Config{ServerName: "localhost"}, build("true", ""))

	withCAFile := &mysqldriver.Config{TLSConfig: "preferred", TLS: &tls.Config{}}
	assert.Same(t, withCAFile.TLS, buildTLSConfig(withCAFile, "localhost", ""))
}
