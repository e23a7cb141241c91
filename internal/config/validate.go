package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// validator fills in defaults, and collects the errors that can be found without a database.
// The location parameter of its methods describes the part of the job file for messages.
type validator struct {
	job  *Job
	errs []error
}

func validateJob(job *Job) error {
	v := &validator{job: job}
	v.requireValue("the job", "name", job.Name)
	for _, name := range v.listDatabaseNames() {
		if err := job.Databases[name].Resolve(name, job.Dir()); err != nil {
			v.addError("database %s: %v", name, err)
		}
	}
	v.validateState()
	v.validateReplicas()
	if len(job.Tables)+len(job.Documents) == 0 {
		v.addError("the job has no tables and no documents; add one")
	}
	if job.Approval != nil {
		v.validateApproval(job.Approval)
	}
	for i := range job.Tables {
		v.validateTable(&job.Tables[i])
	}
	v.checkDuplicateTables()
	for _, cycle := range FindOwnershipCycles(job.Tables) {
		v.addError("ownership goes in a cycle: %s; remove one of these columns from its set", cycle)
	}
	for i := range job.Documents {
		v.validateDocument(&job.Documents[i])
	}
	v.checkIDCollisions()
	v.validatePolling()
	return errors.Join(v.errs...)
}

func (v *validator) listDatabaseNames() []string { return slices.Sorted(maps.Keys(v.job.Databases)) }

func (v *validator) addError(format string, args ...any) {
	if !v.hasMaxErrors() {
		v.errs = append(v.errs, fmt.Errorf(format, args...))
	}
}

func (v *validator) hasMaxErrors() bool { return len(v.errs) == maxReportedErrorCount }

func (v *validator) requireValue(location, key, value string) {
	if strings.TrimSpace(value) == "" {
		v.addError("%s has no %s; add it", location, key)
	}
}

func (v *validator) validateMatch(location string, match Pairs) {
	if len(match) == 0 {
		v.addError("%s has no match; add one, as in match: {customer_id: id}", location)
	}
}

func (v *validator) validateDatabaseRef(location, name string, allowed ...Engine) {
	database := v.job.Databases[name]
	switch {
	case name == "":
		v.requireValue(location, "db", name)
	case database == nil:
		v.reportUnknownDatabase(location, name)
	case database.Engine == "":
		// Its URL is invalid, which was already reported.
	case !slices.Contains(allowed, database.Engine):
		v.addError("%s: database %s is %s; name one that is %s", location, name, database.Engine, allowed[0])
	}
}

func (v *validator) reportUnknownDatabase(location, name string) {
	if v.hasMaxErrors() {
		return
	}
	knownNames := v.listDatabaseNames()
	notFound := &NotFoundError{Kind: "database", Name: name, Suggestion: SuggestName(name, knownNames)}
	if notFound.Suggestion != "" {
		v.addError("%s: %v", location, notFound)
		return
	}
	v.addError("%s: %v; add it under databases, which has %q", location, notFound, knownNames)
}

// normalizeEnum returns value in lower case, or defaultValue if it is empty.
func normalizeEnum[T ~string](value, defaultValue T) T {
	return cmp.Or(T(strings.ToLower(string(value))), defaultValue)
}

func (v *validator) validateApproval(approval *Approval) {
	const maxWindow = 365 * 24 * time.Hour
	if approval.MaxRows == nil {
		v.addError("approval has no max_rows; add it, as in approval: {max_rows: 10000, window: 10m}")
	}
	approval.Window = cmp.Or(approval.Window, "10m")
	if approval.GetWindow() < time.Second || approval.GetWindow() > maxWindow {
		v.addError("approval: window is %q; write a duration from 1s to 8760h, such as 10m or 24h", approval.Window)
	}
}

func (v *validator) validateMasters(parentLocation string, masters []Master, parentDB string) {
	for i := range masters {
		master := &masters[i]
		location := parentLocation + ": master " + master.Table
		master.DB = cmp.Or(master.DB, parentDB)
		master.OnNull = normalizeEnum(master.OnNull, OnNullKeep)
		v.validateDatabaseRef(location, master.DB, Postgres, MySQL)
		v.requireValue(location, "table", master.Table)
		v.validateMatch(location, master.Match)
		if len(master.Set)+len(master.Masters) == 0 {
			v.addError("%s sets nothing; add set, as in set: {customer_name: name}", location)
		}
		if master.OnNull != OnNullKeep && master.OnNull != OnNullClear {
			v.addError("%s: on_null is %q; write keep or clear", location, master.OnNull)
		}
		v.validateMasters(location, master.Masters, master.DB)
	}
}
