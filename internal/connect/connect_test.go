package connect_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/connect"
	"onesource/internal/errs"
)

func newDatabaseWithCA(t *testing.T, content []byte) *config.Database {
	path := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return &config.Database{Name: "erp", CAFile: path, ParsedURL: &url.URL{Host: "erp.example:5432"}}
}

func TestLoadTLSConfig_TrustsOnlyTheCAFile(t *testing.T) {
	publicKey, privateKey, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{IsCA: true, BasicConstraintsValid: true}
	der, err := x509.CreateCertificate(rand.Reader, template, template, publicKey, privateKey)
	require.NoError(t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	expectedRoots := x509.NewCertPool()
	require.True(t, expectedRoots.AppendCertsFromPEM(certificate))

	tlsConfig, err := connect.LoadTLSConfig(newDatabaseWithCA(t, certificate))
	require.NoError(t, err)
	assert.True(t, expectedRoots.Equal(tlsConfig.RootCAs))
	assert.Equal(t, "erp.example", tlsConfig.ServerName)
	assert.False(t, tlsConfig.InsecureSkipVerify)
}

func TestLoadTLSConfig_ReturnsNilWithoutCAFile(t *testing.T) {
	tlsConfig, err := connect.LoadTLSConfig(&config.Database{})
	require.NoError(t, err)
	assert.Nil(t, tlsConfig)
}

func TestLoadTLSConfig_RejectsUnusableFile(t *testing.T) {
	db := newDatabaseWithCA(t, []byte("not a certificate"))
	_, err := connect.LoadTLSConfig(db)
	assert.ErrorContains(t, err, "erp: ca_file: "+db.CAFile+" contains no PEM certificate")

	require.NoError(t, os.Remove(db.CAFile))
	_, err = connect.LoadTLSConfig(db)
	assert.ErrorContains(t, err, db.CAFile)
	assert.True(t, errs.Is[*errs.Problem](err))
}

func TestAuthGate_AllowsOneMoreAttemptAfterReset(t *testing.T) {
	gate := connect.NewAuthGate()
	attemptCount := 0
	attempt := func() error {
		attemptCount++
		return &errs.AuthError{}
	}
	for range 2 {
		for range 3 {
			assert.Error(t, gate.Authenticate(t.Context(), attempt))
		}
		connect.ResetAuthGates()
	}
	assert.Equal(t, 2, attemptCount)
}
