// Package connect holds what the clients of all engines share: the connect timeout, the application name, TLS
// configuration and protection against account lockout.
package connect

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"time"

	"onesource/internal/config"
	"onesource/internal/errs"
)

// Timeout bounds one connection attempt.
const Timeout = 10 * time.Second

// GetApplicationName returns the name by which this process identifies itself to servers.
func GetApplicationName() string {
	host, _ := os.Hostname() // without a host name, the pid still distinguishes processes
	return fmt.Sprintf("onesource %.40s:%d", host, os.Getpid())
}

// LoadTLSConfig returns a configuration that trusts only db's ca_file and verifies the host name.
// It returns nil if db has no ca_file.
func LoadTLSConfig(db *config.Database) (*tls.Config, error) {
	const hint = "Set ca_file to the CA certificate in PEM format."
	if db.CAFile == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(db.CAFile)
	if err != nil {
		return nil, errs.NewProblem(db.Name, hint, "ca_file: %v", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, errs.NewProblem(db.Name, hint, "ca_file: %s contains no PEM certificate", db.CAFile)
	}
	return &tls.Config{RootCAs: roots, ServerName: db.ParsedURL.Hostname(), MinVersion: tls.VersionTLS12}, nil
}
