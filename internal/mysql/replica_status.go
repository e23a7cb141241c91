package mysql

import "context"

// IsReplica reports whether the server has a replication source, even if replication is stopped.
func (db *DB) IsReplica(ctx context.Context) (bool, error) {
	flavor, err := db.DetectFlavor(ctx)
	if err != nil {
		return false, err
	}
	if flavor == FlavorMariaDB {
		return db.isMariaDBReplica(ctx)
	}
	channels, err := db.Session().QueryStrings(ctx, "SHOW REPLICA STATUS")
	if GetErrorNumber(err) == SyntaxErrorNumber {
		channels, err = db.Session().QueryStrings(ctx, "SHOW SLAVE STATUS")
	}
	return len(channels) > 0, err
}

func (db *DB) isMariaDBReplica(ctx context.Context) (bool, error) {
	if !db.replicaStatusDenied.Load() {
		channels, err := db.Session().QueryStrings(ctx, "SHOW ALL SLAVES STATUS")
		if !IsAccessDenied(err) {
			return len(channels) > 0, err
		}
		db.replicaStatusDenied.Store(true)
	}
	indicatorCount, err := db.Session().QueryString(ctx, countReplicaIndicatorsSQL)
	if err != nil {
		return false, err
	}
	return indicatorCount != "0", nil
}
