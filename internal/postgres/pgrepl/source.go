// Package pgrepl captures the keys of changed rows from PostgreSQL, through one publication and one logical
// replication slot with the pgoutput plugin.
package pgrepl

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"

	"onesource/internal/postgres"
	"onesource/internal/source"
)

// Values of server_version_num.
const (
	minVersion                    = 120000
	logicalMessagesVersion        = 140000
	schemaPublicationsVersion     = 150000
	failoverSlotsVersion          = 170000
	publishGeneratedColumnVersion = 180000
)

var (
	_ source.ChangeSource = (*Source)(nil)
	_ source.Publisher    = (*Source)(nil)
)

// Source is the source.ChangeSource of one database.
type Source struct {
	// CheckFence fails unless this process is the leader. It runs before each change to the slot or the publication.
	CheckFence func(context.Context) error

	// OwnersPublication, unless it is empty, names a publication that is used if it exists and the source's own does
	// not. So the tables' owner can publish them with no edit of the job file.
	OwnersPublication string

	db   *postgres.DB
	slot string
	// detectedPublication is nil until the source's own publication or OwnersPublication has been found.
	detectedPublication atomic.Pointer[string]
}

// New returns the source whose slot is called name. Its publication has that name too, unless the job file names one.
func New(db *postgres.DB, name string) *Source {
	return &Source{CheckFence: skipFence, db: db, slot: name}
}

func skipFence(context.Context) error {
	return nil
}

// detectPublication must precede the first use of the publication.
func (s *Source) detectPublication(ctx context.Context) error {
	const query = "SELECT pubname FROM pg_publication WHERE pubname IN ($1, $2) ORDER BY pubname = $1 DESC LIMIT 1"
	if s.db.Config.Publication != "" || s.detectedPublication.Load() != nil {
		return nil
	}
	name, err := postgres.QueryValue(ctx, s.db, query, s.slot, s.OwnersPublication)
	if name != "" {
		s.detectedPublication.Store(&name)
	}
	return err
}

func (s *Source) getPublication() string {
	if detected := s.detectedPublication.Load(); detected != nil {
		return *detected
	}
	if s.isReadOnly() {
		return cmp.Or(s.db.Config.Publication, s.OwnersPublication, s.slot)
	}
	return cmp.Or(s.db.Config.Publication, s.slot)
}

// isReadOnly reports whether the slot is all that onesource may create or change in the database.
func (s *Source) isReadOnly() bool {
	return s.db.Config.State != "" || s.db.IsReplica()
}

// ownsPublication is false for a publication that the tables' owner has made. onesource never alters or drops that.
func (s *Source) ownsPublication() bool {
	return s.db.Config.Publication == "" && !s.isReadOnly() && s.getPublication() == s.slot
}

// ListCreatedObjects names the slot and, unless the tables' owner provides one, the publication.
func (s *Source) ListCreatedObjects() []string {
	objects := []string{"replication slot " + s.slot}
	if s.ownsPublication() {
		objects = append(objects, "publication "+s.getPublication())
	}
	return objects
}

// DropObjects drops what ListCreatedObjects names. It is idempotent, and waits while the slot is active.
func (s *Source) DropObjects(ctx context.Context) error {
	if err := s.dropSlot(ctx); err != nil {
		return err
	}
	return s.dropPublication(ctx)
}

func (s *Source) dropPublication(ctx context.Context) error {
	if s.db.Config.Publication != "" {
		return nil
	}
	statement := "DROP PUBLICATION IF EXISTS " + postgres.QuoteIdentifier(s.slot)
	if !s.isReadOnly() {
		return s.alterPublication(ctx, []string{statement})
	}
	// The job may have created it before its URL led to a replica.
	name, err := postgres.QueryValue(ctx, s.db, "SELECT pubname FROM pg_publication WHERE pubname = $1", s.slot)
	if name != "" {
		slog.WarnContext(ctx, "the job's publication is no longer used; drop it on the primary",
			"db", s.db.Name, "statement", statement)
	}
	return err
}

// connectWALSender opens a connection that accepts replication commands.
func (s *Source) connectWALSender(ctx context.Context) (postgres.Conn, error) {
	return s.db.Dial(ctx, s.db.Config.ParsedReplicationURL, postgres.RequestReplication)
}
