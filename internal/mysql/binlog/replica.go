package binlog

import (
	"context"

	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/source"
)

// findUnloggedWriter returns the role in which a server may apply changes that its binlog lacks, or "" if it has none.
// Stored schema fingerprints include the result.
func findUnloggedWriter(ctx context.Context, db *mysql.DB, variables serverVariables) (string, error) {
	if variables.logsReplicatedChanges() {
		return "", nil
	}
	if variables["wsrep_on"] == "ON" {
		return "a Galera node", nil
	}
	isReplica, err := db.IsReplica(ctx)
	if !isReplica {
		return "", err
	}
	return "a replica", nil
}

// checkReplica returns a Problem if the server's binlog would omit the changes that it replicates.
func checkReplica(ctx context.Context, db *mysql.DB, variables serverVariables) error {
	role, err := findUnloggedWriter(ctx, db, variables)
	if role == "" {
		return err
	}
	return newUnloggedWriterProblem(db.Name, role)
}

func newUnloggedWriterProblem(dbName, role string) error {
	const hint = "Point the URL at the primary, or start this server with --log-slave-updates. " +
		mysql.ManagedServerHint + " If it has been promoted to primary, run RESET REPLICA ALL."
	problem := errs.NewProblem(dbName, hint,
		"the server is %s and log_slave_updates (log_replica_updates) is OFF, so its binlog lacks replicated changes",
		role)
	problem.Err = source.ErrUnloggedWrites
	return problem
}

func (v serverVariables) logsReplicatedChanges() bool {
	return v["log_slave_updates"] == "ON" || v["log_replica_updates"] == "ON"
}
