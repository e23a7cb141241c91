package pgtable

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/schema"
	"onesource/internal/state"
)

// ShadowTable is the table that the application does not use: the new table before cutover, the old one after it.
// It follows the columns, check constraints and indexes of the live table. All else, such as triggers and foreign
// keys, moves at the swap.
type ShadowTable struct {
	Backend   *pgstate.Backend
	LiveTable *schema.Table
	Name      string
	// ID is the OID of the table that the job created or retired. No other table under Name is altered or dropped.
	ID uint32
	// IsBackfilled is set once the rows are copied. No index is built before that.
	IsBackfilled bool
	// ScheduleResync queues a full resync, in a transaction that deletes rows.
	ScheduleResync func(context.Context, state.Querier) error
}

// QuoteName returns the quoted, qualified name.
func (s *ShadowTable) QuoteName() string { return postgres.QuoteIdentifier(s.LiveTable.Schema, s.Name) }

// formatOIDs returns the parameters $1 (the live table) and $2 (the shadow table) of a catalog query.
func (s *ShadowTable) formatOIDs() []string {
	return []string{postgres.FormatOID(s.LiveTable.ID), postgres.FormatOID(s.ID)}
}

// FindTable describes the shadow table, or returns nil if it does not exist. It refuses a table with another OID.
func (s *ShadowTable) FindTable(ctx context.Context) (*schema.Table, error) {
	table, err := s.Backend.DB.LookupTable(ctx, s.LiveTable.Schema, s.Name)
	if table != nil && table.ID != s.ID {
		return nil, errs.NewProblem(s.Backend.DB.Name, "Drop or rename it, or choose another new_table.",
			"%s exists already, and is not this job's", s.Name)
	}
	return table, err
}

// Create creates the empty table and sets ID. It calls saveID in the same transaction.
func (s *ShadowTable) Create(ctx context.Context, saveID func(state.Querier) error) error {
	name := s.QuoteName()
	query := renderQuery("shadow_plan_create")
	statements, err := postgres.QueryStatements(ctx, s.Backend, query, postgres.FormatOID(s.LiveTable.ID), name)
	if err != nil {
		return err
	}
	statements = append(statements, s.Backend.BuildResetGrants(name))
	// Until the table has a primary key, a publication of all tables would make it refuse deletes.
	statements = append(statements, "ALTER TABLE "+name+" REPLICA IDENTITY FULL")
	return s.Backend.RunTx(ctx, pgstate.TxOptions{Durable: true}, func(conn postgres.Conn) error {
		if _, err := conn.ExecScript(ctx, strings.Join(statements, ";\n")); err != nil {
			return err
		}
		scanID := func(scan state.ScanFunc) error { return scan(&s.ID) }
		if err := conn.Query(ctx, scanID, "SELECT ?::text::regclass::oid", name); err != nil {
			return err
		}
		if err := s.setOwner(ctx, conn); err != nil {
			return err
		}
		return saveID(conn)
	})
}

func (s *ShadowTable) setOwner(ctx context.Context, conn postgres.Conn) error {
	statement, err := postgres.QueryValue(ctx, conn, renderQuery("shadow_plan_owner"), s.formatOIDs()...)
	if err != nil || statement == "" {
		return err
	}
	_, err = conn.ExecScript(ctx, statement)
	return err
}

// Drop drops the table, unless another object depends on it. It is idempotent.
func (s *ShadowTable) Drop(ctx context.Context) error {
	return s.Backend.RunTx(ctx, pgstate.TxOptions{Durable: true}, func(conn postgres.Conn) error {
		return s.DropInTransaction(ctx, conn)
	})
}

// CheckDroppable returns the error that Drop would, from a transaction that is rolled back.
func (s *ShadowTable) CheckDroppable(ctx context.Context) error {
	return s.Backend.WithConn(ctx, func(conn postgres.Conn) error {
		if _, err := conn.ExecScript(ctx, "BEGIN"); err != nil {
			return err
		}
		return s.DropInTransaction(ctx, conn)
	})
}

// DropInTransaction is Drop in the transaction of conn.
func (s *ShadowTable) DropInTransaction(ctx context.Context, conn postgres.Conn) error {
	table, err := s.Backend.DB.LookupTable(ctx, s.LiveTable.Schema, s.Name)
	if table == nil || table.ID != s.ID {
		return err
	}
	return s.DropByName(ctx, conn)
}

// DropByName is DropInTransaction for a caller that has checked the table's OID. It uses no other connection to read
// the table's definition, so conn may have locked the table.
func (s *ShadowTable) DropByName(ctx context.Context, conn postgres.Conn) error {
	stopLogging := s.Backend.DB.LogBlockers(ctx, conn, "dropping "+s.Name)
	defer stopLogging()
	_, err := conn.ExecScript(ctx, "DROP TABLE "+s.QuoteName())
	serverErr, isServerError := errors.AsType[*pgconn.PgError](err)
	if isServerError && errs.Is[*errs.Problem](err) {
		return errs.NewProblem(s.Backend.DB.Name, "Drop or redefine the objects that depend on it, and run again.",
			"%s", postgres.FormatServerError(serverErr))
	}
	return err
}

// SyncSchema applies the live table's changes of definition.
func (s *ShadowTable) SyncSchema(ctx context.Context) error {
	const indexWorkers = 1
	return s.syncDefinition(ctx, indexWorkers)
}

// FinishBackfill builds the indexes after the backfill, up to workers at once.
func (s *ShadowTable) FinishBackfill(ctx context.Context, workers int) error {
	s.IsBackfilled = true
	return s.syncDefinition(ctx, workers)
}

// IsSchemaInSync reports whether the shadow table needs no DDL before a swap. It changes nothing.
func (s *ShadowTable) IsSchemaInSync(ctx context.Context) (bool, error) {
	changes, notNullColumns, err := s.DiffColumns(ctx)
	if err != nil {
		return false, err
	}
	steps, err := s.planSteps(ctx)
	if err != nil {
		return false, err
	}
	return len(changes)+len(notNullColumns)+len(steps) == 0, nil
}

func (s *ShadowTable) syncDefinition(ctx context.Context, indexWorkers int) error {
	changes, notNullColumns, err := s.DiffColumns(ctx)
	if err != nil {
		return err
	}
	err = s.alterColumns(ctx, changes)
	if isRefusal(err) {
		firstLine, _, _ := strings.Cut(err.Error(), "\n")
		return errs.NewProblem(s.Backend.DB.Name, s.formatSchemaHint(),
			"shadow table %s cannot follow the new columns of %s: %s", s.Name, s.LiveTable.Name, firstLine)
	}
	if err != nil {
		return err
	}
	for _, column := range notNullColumns {
		if err := s.setNotNull(ctx, column); err != nil {
			return err
		}
	}
	return s.syncIndexesAndConstraints(ctx, indexWorkers)
}

// isRefusal reports whether the server refused a statement for a reason that a retry does not change.
func isRefusal(err error) bool {
	return errs.Is[*errs.RowError](err) || errs.Is[*errs.Problem](err)
}

// explainMissingTable tells a shadow table that was renamed, or left in another schema, from one that was dropped.
func (s *ShadowTable) explainMissingTable(ctx context.Context) error {
	err := s.Backend.DB.QueryProblems(ctx, renderQuery("shadow_check_name"),
		postgres.FormatOID(s.ID), s.LiveTable.Schema, s.Name, s.LiveTable.Name)
	if err != nil {
		return err
	}
	return errs.NewProblem(s.Backend.DB.Name, "Before cutover, run onesource backfill. After it, run onesource finish.",
		"shadow table %s does not exist", s.Name)
}

func (s *ShadowTable) formatSchemaHint() string {
	return "Make the same change to " + s.Name + ". Or drop it: " +
		"before cutover, onesource backfill recreates it; after cutover, onesource finish proceeds without it."
}
