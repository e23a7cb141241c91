package rule

import (
	"strings"

	"onesource/internal/config"
	"onesource/internal/errs"
)

// ListSetColumns returns the columns that a table's masters set, in lower case, as a job file may use either case.
func ListSetColumns(table *config.Table) []string {
	var columns []string
	config.WalkMasters(table.Masters, func(master *config.Master) {
		for _, assignment := range master.Set {
			columns = append(columns, strings.ToLower(strings.Trim(assignment.Key, "\"`")))
		}
	})
	return columns
}

// NewClaimProblem refuses a column that another job sets, as each would undo the other's corrections.
func NewClaimProblem(db, table, column, otherJob string) error {
	return errs.NewProblem(db, "Remove it from this job's set, or from the other job first.",
		"column %s of table %s is set by job %s already", column, table, otherJob)
}
