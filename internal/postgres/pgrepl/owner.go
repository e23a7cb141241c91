package pgrepl

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"onesource/internal/connect"
	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/source"
)

var (
	slotOwnerSQL           = renderFixed("slot_owner")
	checkOtherInstancesSQL = renderFixed("check_other_instances")
)

// ErrOtherInstance is wrapped by the Problem of CheckNoOtherInstance.
var ErrOtherInstance = errors.New("another instance of the job reads the database")

// CheckNoOtherInstance is for a source that has no instance id yet. It returns a Problem for each slot and publication
// in the database whose name differs from the source's only in that id.
func (s *Source) CheckNoOtherInstance(ctx context.Context) error {
	namePrefix, _, _ := strings.CutLast(s.slot, "_")
	err := s.db.QueryProblems(ctx, checkOtherInstancesSQL, namePrefix+"_")
	for _, finding := range errs.Flatten(err) {
		if problem, ok := errors.AsType[*errs.Problem](finding); ok && problem.Err == nil {
			problem.Err = ErrOtherInstance
		}
	}
	return err
}

// slotOwner is the result of sql/slot_owner.sql.
type slotOwner struct {
	Database         string
	DatabaseID       string
	IsInThisDatabase bool
	// PID is zero unless the slot is active.
	PID             int
	ApplicationName string
}

// readSlotOwner returns the zero value if the slot does not exist.
func (s *Source) readSlotOwner(ctx context.Context) (slotOwner, error) {
	owners, err := postgres.QueryCatalog[slotOwner](ctx, s.db, slotOwnerSQL, s.slot)
	if len(owners) == 0 {
		return slotOwner{}, err
	}
	return owners[0], nil
}

// DescribeConsumer describes the slot and the onesource process that is reading it. It returns "" if none is.
func (s *Source) DescribeConsumer(ctx context.Context) (string, error) {
	owner, err := s.readSlotOwner(ctx)
	if !strings.HasPrefix(owner.ApplicationName, "onesource ") {
		return "", err
	}
	return fmt.Sprintf("%s is reading replication slot %s on %s", owner.ApplicationName, s.slot, s.db.Name), nil
}

// newSlotInUseError returns a transient error, as the server releases the slot of a reader that has failed.
func (s *Source) newSlotInUseError(ctx context.Context) error {
	owner, err := s.readSlotOwner(ctx)
	if err != nil {
		return err
	}
	const format = "%s: replication slot %s is held by another client: pid %d, application_name %q\n" +
		"  If that runs this job on a copy of the business database, stop it, and run onesource rebind --fork there"
	return fmt.Errorf(format, s.db.Name, s.slot, owner.PID, owner.ApplicationName)
}

// InferIdentity returns the database in which saved was read, as far as its token and the slot show it.
func (s *Source) InferIdentity(ctx context.Context, saved source.Position) connect.Identity {
	owner, _ := s.readSlotOwner(ctx) // the token still identifies the server
	return connect.Identity{
		ServerID:     decodeToken(saved).timeline.systemID,
		ServerIDName: postgres.ServerIDName,
		Database:     owner.Database,
		DatabaseID:   owner.DatabaseID,
	}
}

// DropInheritedObjects drops the slot and the publication that a copy has inherited from the original database.
// Slot names are unique in a cluster, so it leaves a slot that belongs to another database.
func (s *Source) DropInheritedObjects(ctx context.Context) error {
	owner, err := s.readSlotOwner(ctx)
	if err != nil {
		return err
	}
	if !owner.IsInThisDatabase {
		return s.dropPublication(ctx)
	}
	// The slot is dropped through replication_url, which may still lead to the original.
	if err := s.checkReplicationConnection(ctx); err != nil {
		return err
	}
	return s.DropObjects(ctx)
}
