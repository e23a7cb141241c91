package config

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Engine is a family of servers that share a wire protocol.
type Engine string

// The engines, by the name that messages use.
const (
	Postgres Engine = "PostgreSQL or HighGo"
	MySQL    Engine = "MySQL, MariaDB or TiDB"
	Search   Engine = "Elasticsearch or OpenSearch"
)

var enginesByScheme = map[string]Engine{
	"postgres": Postgres, "postgresql": Postgres, "highgo": Postgres,
	"mysql": MySQL, "mariadb": MySQL, "tidb": MySQL,
	"http": Search, "https": Search,
}

// Database holds the address and the credentials of a server.
type Database struct {
	URL string `yaml:"url" json:"url"`
	// A file that contains the password. It is read again for each new connection.
	PasswordFile string `yaml:"password_file" json:"password_file,omitempty"`
	// The URL for reading the WAL or binlog. Default: url.
	ReplicationURL string `yaml:"replication_url" json:"replication_url,omitempty"`
	// An existing publication, created by the owner of the tables.
	Publication string `yaml:"publication" json:"publication,omitempty"`
	// A private CA certificate, against which the server's certificate and host name are verified.
	CAFile string `yaml:"ca_file" json:"ca_file,omitempty"`
	// A file that contains the encoded API key for a search server.
	APIKeyFile string `yaml:"api_key_file" json:"api_key_file,omitempty"`
	// A duration, such as 1m. The tables are read by SELECT at this interval, instead of from the WAL or binlog.
	Poll string `yaml:"poll" json:"poll,omitempty"`
	// The database that keeps the state of this one's documents. Nothing is then written to this one.
	State string `yaml:"state" json:"state,omitempty"`
	// Other databases of the job that replicate from this MySQL or MariaDB one. Bulk work slows down while one lags.
	Replicas []string `yaml:"replicas" json:"replicas,omitempty"`

	// Resolve sets the remaining fields.
	Name                 string   `yaml:"-" json:"-"`
	Engine               Engine   `yaml:"-" json:"-"`
	ParsedURL            *url.URL `yaml:"-" json:"-"`
	ParsedReplicationURL *url.URL `yaml:"-" json:"-"`
	variableNames        []string `yaml:"-"`
}

// GetPollInterval returns zero unless the database is polled.
func (d *Database) GetPollInterval() time.Duration {
	interval, _ := time.ParseDuration(d.Poll)
	return interval
}

// UnmarshalYAML decodes a URL or a mapping.
func (d *Database) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		d.URL = node.Value
		return nil
	}
	type databaseFields Database
	return node.Decode((*databaseFields)(d))
}

// ReadPassword returns the password for address, which is ParsedURL or ParsedReplicationURL.
// The password file overrides a password in url, but not one in replication_url.
func (d *Database) ReadPassword(address *url.URL) (string, error) {
	urlPassword, hasPassword := address.User.Password()
	isReplicationURL := address != d.ParsedURL
	if d.PasswordFile == "" || (hasPassword && isReplicationURL) {
		return urlPassword, nil
	}
	return ReadSecret(d.PasswordFile)
}

// ReadSecret returns the content of a file without a byte order mark and trailing newlines.
func ReadSecret(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	secret := strings.TrimPrefix(string(content), "\ufeff")
	return strings.TrimRight(secret, "\r\n"), nil
}

// Resolve expands environment variables, resolves relative paths against directory, and parses the URLs.
func (d *Database) Resolve(name, directory string) error {
	d.Name = name
	paths := []*string{&d.PasswordFile, &d.CAFile, &d.APIKeyFile}
	for _, field := range append([]*string{&d.URL, &d.ReplicationURL, &d.Publication}, paths...) {
		expanded, err := d.expandVariables(*field)
		if err != nil {
			return err
		}
		*field = expanded
	}
	for _, path := range paths {
		resolved, err := resolvePath(*path, directory)
		if err != nil {
			return err
		}
		*path = resolved
	}
	return d.parseURLs()
}

var variablePattern = regexp.MustCompile(`\$\{[A-Za-z_][A-Za-z0-9_]*\}`)

// expandVariables replaces each ${NAME}. Unlike os.ExpandEnv it keeps a bare $, which is common in passwords.
func (d *Database) expandVariables(text string) (string, error) {
	var err error
	expanded := variablePattern.ReplaceAllStringFunc(text, func(reference string) string {
		name := strings.Trim(reference, "${}")
		d.variableNames = append(d.variableNames, name)
		value := os.Getenv(name)
		if value == "" {
			err = fmt.Errorf("the environment variable %s is not set; export it and run again", name)
		}
		return value
	})
	return expanded, err
}

func resolvePath(path, directory string) (string, error) {
	if path == "" {
		return "", nil
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(directory, path)
	}
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%w; relative paths are resolved against the job file's directory", err)
	}
	return path, nil
}

func (d *Database) parseURLs() error {
	address, err := parseURL(d.URL)
	if err != nil {
		return err
	}
	d.Engine = enginesByScheme[address.Scheme]
	d.ParsedURL = address
	d.ParsedReplicationURL = address
	if d.ReplicationURL == "" {
		return nil
	}
	d.ParsedReplicationURL, err = parseURL(d.ReplicationURL)
	if err != nil {
		return fmt.Errorf("replication_url: %w", err)
	}
	return nil
}

// parseURL never quotes text in an error, as it may contain a password.
func parseURL(text string) (*url.URL, error) {
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || hasUnescapedPassword(address) {
		return nil, errors.New("the URL is not valid; write scheme://user:password@host:port/database, " +
			"and percent-encode any of @ : / ? # % in the password, or use password_file")
	}
	if enginesByScheme[address.Scheme] == "" || address.Opaque != "" {
		return nil, errors.New("the URL must start with postgres://, highgo://, mysql://, http:// or https://")
	}
	return address, nil
}

// hasUnescapedPassword detects a #, / or ? in a password, which moves the rest of it into a part of the URL that
// messages show.
func hasUnescapedPassword(address *url.URL) bool {
	if address.Fragment != "" || strings.Contains(address.EscapedPath(), "@") {
		return true
	}
	hasOnlyHost := address.User == nil && address.Host != "" && address.Path == ""
	return hasOnlyHost && strings.Contains(address.RawQuery, "@")
}
