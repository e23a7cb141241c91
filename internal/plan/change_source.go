package plan

import (
	"onesource/internal/config"
	"onesource/internal/mysql"
	"onesource/internal/mysql/binlog"
	"onesource/internal/poll"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgrepl"
	"onesource/internal/source"
)

// NewChangeSource returns the scope's change stream of the database db. Its slot is named after the job, the scope, db
// and the instance, so that no two readers share one. instanceID is empty before the first backfill.
func (s *Scope) NewChangeSource(db, instanceID string) (source.ChangeSource, error) {
	reader, err := s.Runtime.OpenReader(s.Job, db)
	if err != nil {
		return nil, err
	}
	stream := s.newStream(reader, db, instanceID)
	interval := s.Job.Databases[db].GetPollInterval()
	if interval == 0 {
		return stream, nil
	}
	poller := poll.New(reader.(poll.Database), db, s.Store, interval)
	poller.DropStream = stream.DropObjects
	return poller, nil
}

func (s *Scope) newStream(reader source.Reader, db, instanceID string) source.ChangeSource {
	const maxPartBytes = 14
	if instanceID == "" {
		instanceID = "xxxxxxxx"
	}
	scopePart := config.SanitizeIdentifier(s.Name, maxPartBytes)
	sourcePart := config.SanitizeIdentifier(db, maxPartBytes)
	name := s.Job.Prefix() + "_" + scopePart + "_" + sourcePart + "_" + instanceID
	if postgresDB, ok := reader.(*postgres.DB); ok {
		changes := pgrepl.New(postgresDB, name)
		changes.CheckFence = s.Store.CheckFence
		changes.OwnersPublication = "onesource_" + s.Job.Prefix() + "_" + scopePart
		return changes
	}
	return binlog.New(reader.(*mysql.DB), name)
}
