package mysql

import (
	"context"
	"crypto/rand"
)

// SharesServerWith reports whether other's connections reach the same server or TiDB cluster, which has one set of
// user-level locks. Behind a proxy, one host and port can lead to several servers.
func (db *DB) SharesServerWith(ctx context.Context, other *DB) (bool, error) {
	name := "onesource_" + rand.Text()
	var isAcquired string
	for _, client := range []*DB{db, other} {
		conn, err := client.ReserveConn(ctx)
		if err != nil {
			return false, err
		}
		defer conn.Close()
		isAcquired, err = conn.QueryString(ctx, "SELECT get_lock(?, 0)", name)
		if err != nil {
			return false, err
		}
	}
	return isAcquired == "0", nil
}
