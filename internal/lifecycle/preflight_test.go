package lifecycle

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/errs"
)

func TestPreflightOptions_FilterBlocking(t *testing.T) {
	warning := &errs.Problem{Message: "no index", IsWarning: true}
	problem := &errs.Problem{Message: "no primary key"}
	outage := &errs.UnreachableError{DB: "mdm", Err: errors.New("connection refused")}
	authErr := &errs.AuthError{DB: "erp"}
	findings := errors.Join(warning, problem, outage, authErr)

	strict := PreflightOptions{}
	assert.Equal(t, []error{problem, outage, authErr}, errs.Flatten(strict.filterBlocking(findings)))
	tolerant := PreflightOptions{ToleratesOutages: true}
	assert.Equal(t, []error{problem, authErr}, errs.Flatten(tolerant.filterBlocking(findings)))
	assert.NoError(t, tolerant.filterBlocking(errors.Join(warning, outage)))
}
