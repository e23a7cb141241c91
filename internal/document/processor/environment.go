package processor

import (
	"slices"
	"strings"
)

// passwordVariables are those from which database clients take a password that a URL omits.
var passwordVariables = []string{"PGPASSWORD", "PGPASSFILE", "PGSSLPASSWORD", "MYSQL_PWD"}

// HideVariables removes names from the environment of every program that starts later. It is safe for concurrent use.
func (r *Runtime) HideVariables(names []string) {
	for _, name := range names {
		r.hiddenVariables.Store(name, struct{}{})
	}
}

// filterEnvironment deletes the hidden variables and passwordVariables from environment, a list of NAME=VALUE.
func (r *Runtime) filterEnvironment(environment []string) []string {
	return slices.DeleteFunc(environment, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, isHidden := r.hiddenVariables.Load(name)
		return isHidden || slices.Contains(passwordVariables, name)
	})
}
