package mysqlstate

import (
	"context"
	"slices"
	"time"

	"onesource/internal/mysql"
	"onesource/internal/state"
)

// leaseTable has one row for each lock that is held. It exists only on TiDB.
const leaseTable = "leases"

// missingTableErrors are an unknown database and an unknown table.
var missingTableErrors = []uint16{1049, 1146}

func isMissingTable(err error) bool {
	return slices.Contains(missingTableErrors, mysql.GetErrorNumber(err))
}

// lease is a row of leaseTable. It is zero for a lock that has none.
type lease struct {
	owner string
	// holder describes the owner's process.
	holder    string
	beacon    state.Beacon
	isExpired bool
}

// readLease writes nothing, and takes a missing table for an empty one.
func (b *Backend) readLease(ctx context.Context, session state.Querier, lock state.Lock) (lease, error) {
	var row lease
	scanRow := func(scan state.ScanFunc) error { return scan(&row.owner, &row.holder, &row.beacon, &row.isExpired) }
	err := session.Query(ctx, scanRow, b.renderLeaseSQL("select_lease"), int(lock))
	if isMissingTable(err) {
		return lease{}, nil
	}
	return row, err
}

func (b *Backend) readLeaderLease(ctx context.Context) (state.LeaderStatus, error) {
	leader, err := b.readLease(ctx, b, state.LeaderLock)
	if err != nil {
		return state.LeaderStatus{}, err
	}
	if leader.isExpired {
		leader = lease{}
	}
	nowMicros, err := b.ReadClock(ctx, b)
	return state.LeaderStatus{Name: leader.holder, Beacon: leader.beacon, Now: time.UnixMicro(nowMicros)}, err
}

// releaseLeases deletes the leases of owner. If the job has neither another lease nor an epoch, as after a teardown,
// it drops the table. A session that acquires a lock just before that fails its next renewal.
func (b *Backend) releaseLeases(ctx context.Context, owner string) error {
	if err := b.Exec(ctx, b.renderLeaseSQL("release_leases"), owner); err != nil {
		return err
	}
	hasEpoch, err := b.HasTable(ctx, epochTable)
	if err != nil || hasEpoch {
		return err
	}
	otherLease, err := b.db.Session().QueryString(ctx, "SELECT id FROM "+b.QualifyName(leaseTable)+" LIMIT 1")
	if err != nil || otherLease != "" {
		return err
	}
	if err := b.Exec(ctx, "DROP TABLE IF EXISTS "+b.QualifyName(leaseTable)); err != nil {
		return err
	}
	return b.dropDatabaseIfEmpty(ctx)
}
