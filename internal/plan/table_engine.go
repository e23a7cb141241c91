package plan

import (
	"cmp"
	"context"

	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
)

// TableCatalog finds the business tables of a scope.
type TableCatalog interface {
	// DescribeTable finds a table by its name in the job file.
	DescribeTable(ctx context.Context, name string) (*schema.Table, error)
	// ResolveTableName is DescribeTable for the exact name alone.
	ResolveTableName(ctx context.Context, name string) (schemaName, tableName string, err error)
	// LookupTable returns nil if there is no table with this exact name.
	LookupTable(ctx context.Context, schemaName, tableName string) (*schema.Table, error)
	// DescribeKeyedTable returns a Problem if there is no such table, or it has no key.
	DescribeKeyedTable(ctx context.Context, schemaName, tableName string) (*schema.Table, error)
}

// tableEngine is what differs between the engines of business tables.
type tableEngine interface {
	TableCatalog
	// newHistory returns the records that have the name table.
	newHistory(table, pipelineID string) rule.History
	// compileRule sets pipeline.Rule if the definition resolves.
	compileRule(ctx context.Context, pipeline *Pipeline, table *describedTable, open rule.OpenMasterFunc) error
	// getReader returns the client that reads the table of a pipeline whose rule is compiled.
	getReader(pipeline *Pipeline) source.Reader
	// createWriters sets pipeline.Writers, after compileRule.
	createWriters(ctx context.Context, pipeline *Pipeline) error
}

func (s *Scope) getTableEngine() tableEngine {
	if s.Postgres != nil {
		return postgresEngine{DB: s.Postgres.DB, backend: s.Postgres}
	}
	backend := s.NewMySQLBackend()
	return mysqlEngine{DB: backend.DB, backend: backend}
}

// GetTableCatalog returns the catalog of the business database.
func (s *Scope) GetTableCatalog() TableCatalog { return s.getTableEngine() }

func formatHistoryName(pipeline state.Pipeline) string {
	return pipeline.Names.Schema + "." + pipeline.Names.Table
}

// NewHistory returns the history of a table pipeline.
func (s *Scope) NewHistory(pipeline state.Pipeline) rule.History {
	return s.getTableEngine().newHistory(formatHistoryName(pipeline), pipeline.ID)
}

// NewHistoryReader is NewHistory under the name that the records have, which follows a rename with a delay.
func (s *Scope) NewHistoryReader(pipeline state.Pipeline) rule.History {
	return s.getTableEngine().newHistory(cmp.Or(pipeline.Identity.HistoryName, formatHistoryName(pipeline)), "")
}

// NewJobHistory returns the history for those of its methods that concern the whole job.
func (s *Scope) NewJobHistory() rule.History { return s.getTableEngine().newHistory("", "") }
