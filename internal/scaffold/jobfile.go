package scaffold

import (
	"bytes"
	_ "embed"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v3"

	"onesource/internal/config"
	"onesource/internal/display"
	"onesource/internal/schema"
)

//go:embed jobfile.yaml.tmpl
var jobFileTemplate string

// JobFile holds the values of a generated job file.
type JobFile struct {
	Name          string
	Business      *config.Database
	BusinessTable string
	Master        *config.Database
	MasterTable   string
	Rule          Rule
	// BusinessColumns and MasterColumns are listed where Rule is incomplete.
	BusinessColumns, MasterColumns []schema.Column
}

// ListDatabases returns the business database and the master's.
func (f JobFile) ListDatabases() []*config.Database { return []*config.Database{f.Business, f.Master} }

// CanSwap reports whether the business database's engine has the cutover mode swap.
func (f JobFile) CanSwap() bool { return f.Business.Engine == config.Postgres }

// Render returns the job file as commented YAML. A URL with a password is replaced by an environment variable.
func (f JobFile) Render() ([]byte, error) {
	funcs := template.FuncMap{"scalar": formatScalar, "url": formatURL, "percent": FormatPercent, "names": joinNames}
	parsed, err := template.New("job file").Funcs(funcs).Parse(jobFileTemplate)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = parsed.Execute(&text, f)
	return text.Bytes(), err
}

// GetURLVariable returns the environment variable that replaces the URL of db, or "" if the URL has no password.
func GetURLVariable(db *config.Database) string {
	_, hasPassword := db.ParsedURL.User.Password()
	if hasPassword || strings.Contains(strings.ToLower(db.ParsedURL.RawQuery), "password") {
		return strings.ToUpper(db.Name) + "_URL"
	}
	return ""
}

func formatURL(db *config.Database) string {
	variable := GetURLVariable(db)
	if variable == "" {
		return formatScalar(db.URL)
	}
	redacted := url.URL{
		Scheme: db.ParsedURL.Scheme,
		User:   url.User(db.ParsedURL.User.Username()),
		Host:   db.ParsedURL.Host,
		Path:   db.ParsedURL.Path,
	}
	return "${" + variable + "}  # export it: " + redacted.String() + ", with the password"
}

// formatScalar returns text as a YAML scalar, quoted only if necessary.
func formatScalar(text string) string {
	encoded, _ := yaml.Marshal(text) // marshaling a string cannot fail
	if strings.TrimSpace(string(encoded)) == text {
		return text
	}
	return strconv.Quote(text)
}

// joinNames lists columns on one line, for a comment.
func joinNames(columns []schema.Column) string {
	return display.EscapeLine(strings.Join(schema.ListColumnNames(columns), ", "))
}

// FormatPercent rounds down, so only a ratio of one is 100%.
func FormatPercent(ratio float64) string {
	return fmt.Sprintf("%.0f%%", math.Floor(100*ratio+1e-9))
}
