package engine

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"onesource/internal/health"
	"onesource/internal/plan"
	"onesource/internal/schema"
	"onesource/internal/source"
)

// inspector asks servers for the causes of stalls. It never waits for one: a call returns a recent answer, if there is
// any, and starts the next query in the background.
type inspector struct {
	// readers holds the job's SQL databases, by name.
	readers map[string]source.Reader
	// connectionMutexes limits the queries on each database to one connection, however many targets stall.
	connectionMutexes map[string]*sync.Mutex

	mutex   sync.Mutex
	queries map[inspectionKey]*inspection
}

type inspectionKey struct {
	db string
	// subject tells the queries on one database apart.
	subject string
}

// inspection is the state of one repeated query.
type inspection struct {
	isRunning  bool
	startTime  time.Time
	answer     health.Stall
	answeredAt time.Time
}

// newInspector does not connect.
func newInspector(scope *plan.Scope) *inspector {
	i := &inspector{
		readers:           map[string]source.Reader{},
		connectionMutexes: map[string]*sync.Mutex{},
		queries:           map[inspectionKey]*inspection{},
	}
	for name := range scope.Job.Databases {
		// It fails for a search server, which has no locks to inspect.
		if reader, err := scope.Runtime.OpenReader(scope.Job, name); err == nil {
			i.readers[name] = reader
			i.connectionMutexes[name] = new(sync.Mutex)
		}
	}
	return i
}

type inspectFunc func(context.Context) (health.Stall, error)

func (i *inspector) inspect(ctx context.Context, key inspectionKey, query inspectFunc) health.Stall {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	current := i.queries[key]
	if current == nil {
		current = &inspection{}
		i.queries[key] = current
	}
	// All targets of one round share a query.
	if !current.isRunning && time.Since(current.startTime) > monitorInterval/2 {
		current.isRunning = true
		current.startTime = time.Now()
		go i.runQuery(ctx, key, current, query)
	}
	if time.Since(current.answeredAt) > laggingThreshold {
		return health.Stall{}
	}
	return current.answer
}

func (i *inspector) runQuery(ctx context.Context, key inspectionKey, current *inspection, query inspectFunc) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	i.connectionMutexes[key.db].Lock()
	answer, err := query(ctx)
	i.connectionMutexes[key.db].Unlock()
	if err != nil {
		// The stall is then reported with a less specific cause.
		slog.Debug("could not inspect a server", "db", key.db, "subject", key.subject, "error", err)
	}
	i.mutex.Lock()
	defer i.mutex.Unlock()
	current.isRunning = false
	current.answer = answer
	current.answeredAt = time.Now()
}

// findBlocker returns a stall for the first of databases in which a session of this process waits for a lock.
func (i *inspector) findBlocker(ctx context.Context, databases ...string) health.Stall {
	for _, db := range databases {
		locks, ok := i.readers[db].(source.LockInspector)
		if !ok {
			continue
		}
		key := inspectionKey{db: db, subject: "lock waits"}
		stall := i.inspect(ctx, key, func(ctx context.Context) (health.Stall, error) {
			blockers, err := locks.DescribeBlockers(ctx)
			if blockers == "" {
				return health.Stall{}, err
			}
			return health.NewStall(health.BlockedByLock, "waiting in %s for a lock held by %s", db, blockers), err
		})
		if !stall.IsZero() {
			return stall
		}
	}
	return health.Stall{}
}

// findRowLockers returns a stall that names the transactions that may have locked rows of table.
func (i *inspector) findRowLockers(ctx context.Context, table *schema.Table) health.Stall {
	locks, ok := i.readers[table.DB].(source.RowLockInspector)
	if !ok {
		return health.Stall{}
	}
	key := inspectionKey{db: table.DB, subject: "row locks of " + table.String()}
	return i.inspect(ctx, key, func(ctx context.Context) (health.Stall, error) {
		lockers, err := locks.DescribeRowLockers(ctx, table)
		if lockers == "" {
			return health.Stall{}, err
		}
		const format = "rows of %s that need a correction are locked; its open transactions are %s"
		return health.NewStall(health.RowsLocked, format, table, lockers), err
	})
}

// diagnoseStream returns why the server of src withholds its change stream.
func (i *inspector) diagnoseStream(ctx context.Context, src *plan.Source) health.Stall {
	stream, ok := src.Changes.(source.StreamInspector)
	if !ok {
		return health.Stall{}
	}
	return i.inspect(ctx, inspectionKey{db: src.DB, subject: "change stream"}, stream.DiagnoseStream)
}
