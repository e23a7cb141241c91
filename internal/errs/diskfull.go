package errs

import "errors"

// sqlStateError is a server error that has a SQLSTATE.
type sqlStateError interface {
	error
	SQLState() string
}

// IsDiskFull reports whether a database server failed with SQLSTATE 53100 (disk_full).
func IsDiskFull(err error) bool {
	serverErr, ok := errors.AsType[sqlStateError](err)
	return ok && serverErr.SQLState() == "53100"
}
