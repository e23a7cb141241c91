package main

import (
	"errors"

	"onesource/cutover"
	"onesource/internal/errs"
)

// The documented exit codes.
const (
	exitSuccess     = 0
	exitFailed      = 1
	exitRefused     = 2
	exitDifferences = 3
	exitAuthFailed  = 4
)

// getExitCode returns the code of the first case that matches any error in the tree of err.
func getExitCode(err error) int {
	switch {
	case err == nil:
		return exitSuccess
	case errs.Is[*errs.AuthError](err):
		return exitAuthFailed
	case errs.Is[*errs.FailedError](err):
		return exitFailed
	case errors.Is(err, errs.ErrDifferencesFound), errors.Is(err, cutover.ErrBlocked):
		return exitDifferences
	case errs.Is[*errs.RefusedError](err), errs.Is[*errs.Problem](err):
		return exitRefused
	}
	return exitFailed
}
