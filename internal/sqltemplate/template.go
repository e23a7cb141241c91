// Package sqltemplate renders SQL from embedded templates with named fields.
package sqltemplate

import (
	"fmt"
	"io/fs"
	"strings"
	"text/template"
)

// Set holds the templates of one package, by file name.
type Set struct {
	templates *template.Template
}

// MustParse reads sql/*.sql. Templates may call join and funcs. It panics on a syntax error, as the files are embedded.
// Fields are inserted verbatim, so callers quote identifiers and literals first.
func MustParse(files fs.FS, funcs template.FuncMap) *Set {
	root := template.New("").Funcs(template.FuncMap{"join": strings.Join}).Funcs(funcs)
	return &Set{templates: template.Must(root.ParseFS(files, "sql/*.sql"))}
}

// Render returns the statement in sql/NAME.sql, after a comment that identifies it in pg_stat_statements and logs.
func (s *Set) Render[Fields any](name string, fields Fields) string {
	return "/* onesource:" + name + " */ " + s.RenderFragment(name, fields)
}

// RenderFragment is Render without the comment, for SQL that becomes part of another statement.
// It panics if the template names a field that Fields lacks, which is a programming error.
func (s *Set) RenderFragment[Fields any](name string, fields Fields) string {
	var sql strings.Builder
	err := s.templates.ExecuteTemplate(&sql, name+".sql", fields)
	if err != nil {
		panic(fmt.Errorf("rendering SQL template %q: %w", name, err))
	}
	return strings.TrimSpace(sql.String())
}
