package state

import (
	"context"
	"errors"
	"strings"

	"onesource/internal/errs"
)

// Check is Backend.Check, with AlternativeHint added to each problem that is not a warning.
func (s *Store) Check(ctx context.Context) error {
	err := s.Backend.Check(ctx)
	for _, finding := range errs.Flatten(errs.DropWarnings(err)) {
		if problem, ok := errors.AsType[*errs.Problem](finding); ok {
			problem.Hint = strings.TrimSpace(problem.Hint + " " + s.AlternativeHint)
		}
	}
	return err
}

// ListPrefixes returns the prefix of each state in the database, of any job.
func (s *Store) ListPrefixes(ctx context.Context) ([]string, error) {
	tables, err := s.ListTables(ctx)
	var prefixes []string
	for _, table := range tables {
		if prefix, ok := strings.CutSuffix(table, "_"+formatTable); ok {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes, err
}
