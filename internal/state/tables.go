package state

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
)

// Schema is the PostgreSQL schema or MySQL database that contains all of onesource's state.
const Schema = "onesource"

// The state tables that other packages access, without the schema and the job's prefix.
const (
	PipelinesTable        = "pipelines"
	QueueTable            = "queued_keys"
	RejectsTable          = "rejects"
	ReverseIndexTable     = "reverse_index"
	PausesTable           = "pauses"
	CorrectionCountsTable = "correction_counts"
)

const (
	formatTable   = "format"
	commandsTable = "commands"
)

const (
	// PipelineColumn is the column of PipelinesTable that holds a Pipeline as JSON.
	PipelineColumn = "pipeline"
	// CutoverTimeKey is the JSON key of Pipeline.CutoverTime.
	CutoverTimeKey = "cutover_time"
)

// StateTables lists the state tables, without the prefix, in the order in which they are dropped.
// The format table is first, so that partly dropped state counts as none.
//
// No name may end in an underscore and another name of any format, or two jobs with similar names would share a table.
var StateTables = slices.Concat([]string{
	formatTable, PipelinesTable, "checkpoints", "target_status", "fingerprints", "chunks",
	QueueTable, RejectsTable, ReverseIndexTable,
}, format2Tables)

// format2Tables lists the tables of sql/create_format2_tables.sql.
var format2Tables = []string{
	"bindings", "health", "requests", PausesTable, "approval", "holds", "held_rows", "acknowledgements", "coverage",
	CorrectionCountsTable, commandsTable, "digests", "unconfirmed_reads",
}

func (s *Store) createTables(ctx context.Context) error {
	return s.CreateTables(ctx, slices.Concat(s.renderScript("create_format2_tables"), s.renderScript("create_tables")))
}

// ExpandTableNames replaces each @ in sql by the schema and the job's prefix.
func (s *Store) ExpandTableNames(sql string) string {
	return strings.ReplaceAll(sql, "@", Schema+"."+s.Prefix+"_")
}

// ReadInstanceID returns the random id that distinguishes this job's replication slots from those of other jobs
// with the same name. It is empty if the job has no state in this database.
//
// It also detects the format of the state, so it must precede every other read.
func (s *Store) ReadInstanceID(ctx context.Context) (string, error) {
	header, err := s.readHeader(ctx)
	return header.instanceID, err
}

// Install creates the state, unless it exists.
func (s *Store) Install(ctx context.Context) error {
	instanceID, err := s.ReadInstanceID(ctx)
	if err != nil || instanceID != "" {
		return err
	}
	// An interrupted Install or DropTables may have left some tables.
	if err := s.DropTables(ctx); err != nil {
		return err
	}
	if err := s.createTables(ctx); err != nil {
		return err
	}
	return s.exec(ctx, s.Backend, `INSERT INTO @format VALUES (?, ?)`, Format, generateInstanceID())
}

func generateInstanceID() string {
	const instanceIDLength = 8
	return strings.ToLower(rand.Text()[:instanceIDLength])
}

// DropTables drops those of the state tables that exist, of any format. It keeps the record of commands.
func (s *Store) DropTables(ctx context.Context) error {
	names := slices.Concat(StateTables, listFormat1TableNames())
	return s.dropExistingTables(ctx, slices.DeleteFunc(names, func(name string) bool { return name == commandsTable }))
}

func (s *Store) dropExistingTables(ctx context.Context, names []string) error {
	existing, err := s.ListTables(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !slices.Contains(existing, s.Prefix+"_"+name) {
			continue
		}
		if err := s.exec(ctx, s.Backend, `DROP TABLE @`+name); err != nil {
			return err
		}
	}
	return nil
}
