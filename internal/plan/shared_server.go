package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/state"
)

// CheckOwnServer refuses a MySQL business database that is new to the job, and shares its server with another.
// Both would keep their state in the same tables.
func (s *Scope) CheckOwnServer(ctx context.Context) error {
	for _, name := range s.listPossibleNeighbors() {
		own, ownErr := s.Runtime.openClient[*mysql.DB](s.Job, s.Name)
		other, otherErr := s.Runtime.openClient[*mysql.DB](s.Job, name)
		if err := errors.Join(ownErr, otherErr); err != nil {
			return err
		}
		// The other checks report a server that fails.
		isShared, _ := own.SharesServerWith(ctx, other)
		if isShared && !s.hasStoredPipelines(ctx) {
			hint := fmt.Sprintf("Use one entry under databases for the server, and name each table of another "+
				"database as in table: %s.TABLE. Or use one job for each database.", own.GetDefaultSchema())
			return errs.NewProblem(s.Name, hint,
				"business database %s is on the same server, where a job can keep only one state", name)
		}
	}
	return nil
}

// listPossibleNeighbors returns the other business databases that keep their state at the scope's MySQL host and port.
func (s *Scope) listPossibleNeighbors() []string {
	own := s.Job.Databases[s.Name]
	if own.Engine != config.MySQL || s.HasRemoteState() {
		return nil
	}
	var names []string
	for _, table := range s.Job.Tables {
		names = append(names, table.DB)
	}
	for _, document := range s.Job.Documents {
		names = append(names, document.DB)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		other := s.Job.Databases[name]
		return name == s.Name || other == nil || other.State != "" || other.ParsedURL.Host != own.ParsedURL.Host
	})
}

func (s *Scope) hasStoredPipelines(ctx context.Context) bool {
	stored, _ := s.ReadState(ctx) // the other checks report an error
	return slices.ContainsFunc(stored.Pipelines, func(pipeline state.Pipeline) bool {
		return pipeline.Definition.Ref().DB == s.Name
	})
}
