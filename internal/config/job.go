// Package config parses and validates the job file. It never connects to a database.
//
// The comments on YAML fields are the descriptions in docs/job.schema.json. The JSON encoding of Table and Document
// is also the stored definition of a pipeline, so their JSON keys and field order must not change.
package config

import (
	"path/filepath"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"
)

// maxPrefixBytes leaves room in a 63-byte identifier for the rest of an object's name.
const maxPrefixBytes = 24

// Job is one job file.
type Job struct {
	// The prefix of replication slots, publications and state tables.
	Name string `yaml:"name" json:"name"`
	// Every server that the job uses, under a name of your choice.
	Databases map[string]*Database `yaml:"databases" json:"databases"`
	// Business tables whose copies of master values are corrected.
	Tables []Table `yaml:"tables" json:"tables,omitempty"`
	// Search documents that are kept up to date.
	Documents []Document `yaml:"documents" json:"documents,omitempty"`
	History   History    `yaml:"history" json:"history,omitempty"`
	// Holds each master change that would alter too many live rows, until onesource approve.
	Approval *Approval `yaml:"approval" json:"approval,omitempty"`

	// Path is the absolute path of the job file.
	Path string `yaml:"-" json:"-"`
	// LocalDocuments is Documents as Parse read it. A copy of the job that is given another process's pipelines
	// keeps it, as only the local file may name an executable.
	LocalDocuments []Document `yaml:"-" json:"-"`
}

// AllowsProcessor reports whether document has no processor, or one that the local file gives the same pipeline.
func (j *Job) AllowsProcessor(document *Document) bool {
	return len(document.Processor) == 0 || slices.ContainsFunc(j.LocalDocuments, func(local Document) bool {
		return local.HasSameRoute(document) && slices.Equal(local.Processor, document.Processor)
	})
}

// ListVariableNames returns the environment variables that Databases reads, possibly with duplicates.
func (j *Job) ListVariableNames() []string {
	var names []string
	for _, database := range j.Databases {
		names = append(names, database.variableNames...)
	}
	return names
}

// Dir returns the directory of the job file.
func (j *Job) Dir() string { return filepath.Dir(j.Path) }

// Prefix returns the prefix of the name of every object that the job creates on a server.
func (j *Job) Prefix() string { return SanitizeIdentifier(j.Name, maxPrefixBytes) }

// History configures the retention of replaced values.
type History struct {
	// Days to retain replaced values. Unset or 0 retains them indefinitely.
	KeepDays int `yaml:"keep_days" json:"keep_days,omitempty"`
}

// Retention returns zero if the history never expires.
func (h History) Retention() time.Duration { return time.Duration(h.KeepDays) * 24 * time.Hour }

// Approval limits the live rows that master changes may alter without an approval.
type Approval struct {
	// The most live rows of one business database that master changes may alter in each window.
	MaxRows *int64 `yaml:"max_rows" json:"max_rows"`
	// A duration, such as 10m or 24h. Default: 10m.
	Window string `yaml:"window" json:"window,omitempty"`
}

// GetWindow returns zero if Window is not a duration.
func (a *Approval) GetWindow() time.Duration {
	window, _ := time.ParseDuration(a.Window)
	return window
}

// WritePolicy decides what happens inside the application's own write.
type WritePolicy string

// OnWriteCorrect applies the rule by a trigger.
const OnWriteCorrect WritePolicy = "correct"

// CutoverMode is the method by which a table is cut over.
type CutoverMode string

// The cutover modes.
const (
	CutoverSwap     CutoverMode = "swap"
	CutoverRedirect CutoverMode = "redirect"
	CutoverInPlace  CutoverMode = "in_place"
)

// NullPolicy decides what a NULL in a matched master row does to the business value.
type NullPolicy string

// The values of on_null.
const (
	OnNullKeep  NullPolicy = "keep"
	OnNullClear NullPolicy = "clear"
)

// Table is a business table and the masters that own some of its columns.
type Table struct {
	DB string `yaml:"db" json:"db"`
	// A table name, or schema.table.
	Table string `yaml:"table" json:"table"`
	// The name of the shadow table. Default: the table's name with the suffix _new.
	NewTable string `yaml:"new_table" json:"new_table,omitempty"`
	// Default: swap on PostgreSQL, and in_place on MySQL, MariaDB and TiDB.
	Cutover CutoverMode `yaml:"cutover" json:"cutover,omitempty" jsonschema:"enum=swap,enum=redirect,enum=in_place"`
	// An SQL condition on the row. Other rows are not corrected.
	Where   string   `yaml:"where" json:"where,omitempty"`
	Staging *Staging `yaml:"staging" json:"staging,omitempty"`
	Masters []Master `yaml:"masters" json:"masters"`
	// With correct, a trigger applies the rule inside the application's write, from the cutover on.
	OnWrite WritePolicy `yaml:"on_write" json:"on_write,omitempty" jsonschema:"enum=correct"`
}

// Ref names the business table.
func (t *Table) Ref() TableRef { return TableRef{DB: t.DB, Table: t.Table} }

// Staging is a replica of the corrected table in TiDB or MySQL.
type Staging struct {
	DB    string `yaml:"db" json:"db"`
	Table string `yaml:"table" json:"table"`
	// Business column: staging column.
	Rename Pairs `yaml:"rename" json:"rename,omitempty"`
}

// Master is a table that owns values.
type Master struct {
	// Default: the parent's database.
	DB    string `yaml:"db" json:"db,omitempty"`
	Table string `yaml:"table" json:"table"`
	// Parent column: master column. Either side may be an SQL expression over its row.
	Match Pairs `yaml:"match" json:"match"`
	// Business column: master column, or an SQL expression over the master row.
	Set Pairs `yaml:"set" json:"set,omitempty"`
	// An SQL condition on the master row. Other rows count as absent.
	Where   string     `yaml:"where" json:"where,omitempty"`
	OnNull  NullPolicy `yaml:"on_null" json:"on_null,omitempty" jsonschema:"enum=keep,enum=clear,default=keep"`
	Masters []Master   `yaml:"masters" json:"masters,omitempty"`
	Polling `yaml:",inline"`
}

// WalkMasters visits masters and their nested masters in pre-order.
func WalkMasters(masters []Master, visit func(*Master)) {
	for i := range masters {
		visit(&masters[i])
		WalkMasters(masters[i].Masters, visit)
	}
}

// Pair is one entry of a mapping such as match or set.
type Pair struct {
	Key   string `json:"left"`
	Value string `json:"right"`
}

// Pairs is a mapping that preserves the order of its entries.
type Pairs []Pair

// UnmarshalYAML decodes a mapping of scalars that structureChecker has accepted.
func (p *Pairs) UnmarshalYAML(node *yaml.Node) error {
	for key, value := range iterateMapping(node) {
		*p = append(*p, Pair{Key: key.Value, Value: value.Value})
	}
	return nil
}
