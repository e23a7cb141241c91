package postgres

import (
	"context"
	"time"
)

var replicaLagSQL = renderFixed("replica_lag")

// MeasureReplicaLag returns the replay lag of the slowest physical replica that the role may see.
func (db *DB) MeasureReplicaLag(ctx context.Context) (time.Duration, error) {
	lag, err := QueryValue(ctx, db, replicaLagSQL)
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(lag)
}

// BuildSubscriberSlotsQuery returns a query for one value, readers: the names of the database's pgoutput slots, except
// those that start with the SQL expression ownPrefix. The value is NULL if there are none.
func BuildSubscriberSlotsQuery(ownPrefix string) string {
	return templates.RenderFragment("subscriber_slots", struct{ OwnPrefix string }{OwnPrefix: ownPrefix})
}
