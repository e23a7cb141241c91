package config

func (v *validator) validateReplicas() {
	for _, name := range v.listDatabaseNames() {
		database := v.job.Databases[name]
		if len(database.Replicas) > 0 && database.Engine != MySQL && database.Engine != "" {
			v.addError("database %s: replicas is for MySQL and MariaDB, as PostgreSQL reports its own; remove it", name)
			continue
		}
		for _, replica := range database.Replicas {
			v.validateDatabaseRef("database "+name+": replicas", replica, MySQL)
		}
	}
}
