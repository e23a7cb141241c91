package config

import "cmp"

// GetStateDB returns the database that holds the state of the pipelines in db.
func (j *Job) GetStateDB(db string) string {
	if database := j.Databases[db]; database != nil {
		return cmp.Or(database.State, db)
	}
	return db
}

// RemotePrefixStem starts every result of FormatRemotePrefix.
func (j *Job) RemotePrefixStem() string {
	const maxStemBytes = maxPrefixBytes - len("_0123456789")
	prefix := j.Prefix()
	return prefix[:min(len(prefix), maxStemBytes)] + "_"
}

// FormatRemotePrefix returns the prefix of the state tables and locks of db, if it has the key state. It differs from
// Prefix and between databases, so any number of them can share one state database. It must never change.
func (j *Job) FormatRemotePrefix(db string) string {
	return j.RemotePrefixStem() + HashStrings(j.Name, db)
}

func (v *validator) validateState() {
	for _, name := range v.listDatabaseNames() {
		if v.job.Databases[name].State != "" {
			v.validateStateRef(name)
		}
	}
	for _, table := range v.job.Tables {
		if v.job.GetStateDB(table.DB) != table.DB {
			v.addError("table %s: database %s has state, which is for documents only, as a corrected table commits "+
				"together with its state; remove state, or put the table under another database entry",
				table.Table, table.DB)
		}
		if staging := table.Staging; staging != nil && v.job.GetStateDB(staging.DB) != staging.DB {
			v.addError("table %s: staging: database %s has state, so nothing is written to it; name another database",
				table.Table, staging.DB)
		}
	}
}

func (v *validator) validateStateRef(name string) {
	database := v.job.Databases[name]
	location := "database " + name + ": state"
	switch next := v.job.GetStateDB(database.State); {
	case database.Engine == Search:
		v.addError("%s does not apply to a search server; move it to the database that the documents read", location)
	case database.State == name:
		v.addError("%s names the database itself; name a writable database, or remove state", location)
	case next != database.State:
		v.addError("%s: database %s keeps its own state in %s; name a writable database that has no state key",
			location, database.State, next)
	default:
		v.validateDatabaseRef(location, database.State, Postgres, MySQL)
	}
}
