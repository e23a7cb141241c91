// Package mysqlstate stores a job's state in MySQL, MariaDB or TiDB.
package mysqlstate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"onesource/internal/mysql"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// epochTable has one row, with the epoch of the current leader.
const epochTable = "epoch"

const tableOptions = "ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"

var typeReplacer = strings.NewReplacer("$bytes", "longblob", "$text", "longtext")

// Backend is the state.Backend of one job. Its tables are in the database state.Schema, under the job's prefix.
type Backend struct {
	db     *mysql.DB
	prefix string
	// epoch is the value that this process last wrote to epochTable.
	epoch atomic.Int64
	// clock keeps ReadClock from going backwards on TiDB.
	clock monotonicClock
}

// New does not connect.
func New(db *mysql.DB, prefix string) *Backend {
	return &Backend{db: db, prefix: prefix}
}

// GetDB returns the client of the server.
func (b *Backend) GetDB() *mysql.DB { return b.db }

func (b *Backend) prefixName(name string) string {
	return b.prefix + "_" + name
}

func (b *Backend) isTiDB(ctx context.Context) (bool, error) {
	flavor, err := b.db.DetectFlavor(ctx)
	return flavor == mysql.FlavorTiDB, err
}

// HasTable reports whether the job has the table called name.
func (b *Backend) HasTable(ctx context.Context, name string) (bool, error) {
	tables, err := b.ListTables(ctx)
	return slices.Contains(tables, b.prefixName(name)), err
}

// QualifyName returns the SQL name of the job's table called name.
func (b *Backend) QualifyName(name string) string {
	return state.Schema + "." + b.prefixName(name)
}

// Exec runs a statement in autocommit mode, without checking the epoch.
func (b *Backend) Exec(ctx context.Context, statement string, args ...any) error {
	return b.db.Session().Exec(ctx, statement, args...)
}

// Query calls visit for each result row, without checking the epoch.
func (b *Backend) Query(ctx context.Context, visit func(state.ScanFunc) error, query string, args ...any) error {
	return b.db.Session().Query(ctx, visit, query, args...)
}

// ListTables returns the tables of every job in the state database.
func (b *Backend) ListTables(ctx context.Context) ([]string, error) {
	const query = "SELECT table_name FROM information_schema.tables WHERE table_schema = ?"
	rows, err := b.db.Session().QueryStrings(ctx, query, state.Schema)
	return xslices.Map(rows, func(row []string) string { return row[0] }), err
}

// CreateTables runs CREATE TABLE statements in order. Each commits by itself, as DDL is not transactional.
func (b *Backend) CreateTables(ctx context.Context, definitions []string) error {
	for _, definition := range definitions {
		if err := b.Exec(ctx, completeDefinition(definition)); err != nil {
			return err
		}
	}
	return nil
}

func completeDefinition(definition string) string {
	return typeReplacer.Replace(definition) + " " + tableOptions
}

// IgnoreDuplicates turns an INSERT into an INSERT IGNORE.
func (b *Backend) IgnoreDuplicates(insert string) string {
	return strings.Replace(insert, "INSERT", "INSERT IGNORE", 1)
}

// DeleteByPrimaryKey forces the index. A scan, which the server prefers for a small table, would wait for every other
// transaction's rows, and so deadlock. Only the multiple-table syntax takes a hint on every flavor.
func (b *Backend) DeleteByPrimaryKey(statement string) string {
	table, condition, _ := strings.Cut(strings.TrimPrefix(statement, "DELETE FROM "), " ")
	return "DELETE " + table + " FROM " + table + " FORCE INDEX (PRIMARY) " + condition
}

// InsertReverseIndexRows is idempotent: it skips rows that exist.
func (b *Backend) InsertReverseIndexRows(ctx context.Context, tx state.Querier, rows []state.ReverseIndexRow) error {
	const maxStatementRows = 2000
	table := b.QualifyName(state.ReverseIndexTable)
	for page := range slices.Chunk(rows, maxStatementRows) {
		values := mysql.JoinSQL(page, formatReverseIndexRow)
		if err := tx.Exec(ctx, "INSERT IGNORE INTO "+table+" VALUES "+values); err != nil {
			return err
		}
	}
	return nil
}

func formatReverseIndexRow(row state.ReverseIndexRow) string {
	return fmt.Sprintf("(%d, %d, %d, X'%x')", row.IndexID, row.Bucket, row.Digest, row.Entries)
}

// Check returns a Problem if the server is read-only or has too few free connections, or if
// the account lacks a privilege.
func (b *Backend) Check(ctx context.Context) error {
	if err := b.db.CheckConnections(ctx, mysql.StateConnections); err != nil {
		return err
	}
	if err := b.db.CheckNotReadOnly(ctx, b.QualifyName(epochTable)); err != nil {
		return err
	}
	grant := mysql.Grant{
		Privileges: "CREATE, DROP, SELECT, INSERT, UPDATE, DELETE",
		Object:     state.Schema + ".*",
		Purpose:    "store the job's state",
	}
	probeTable := b.QualifyName("probe")
	return b.db.CheckWritable(ctx, probeTable, grant, "UPDATE "+probeTable+" SET a = 1")
}

// DropSchema drops the job's epoch table, and then the state database if no table is left in it.
// On TiDB the lease table is still in use, so the last session that closes drops it and the database.
func (b *Backend) DropSchema(ctx context.Context) error {
	if err := b.Exec(ctx, b.renderDDL("drop_epoch_table")); err != nil {
		return err
	}
	return b.dropDatabaseIfEmpty(ctx)
}

func (b *Backend) dropDatabaseIfEmpty(ctx context.Context) error {
	remainingTables, err := b.ListTables(ctx)
	if err != nil {
		return err
	}
	if len(remainingTables) > 0 {
		return nil
	}
	return b.Exec(ctx, b.renderDDL("drop_state_database"))
}
