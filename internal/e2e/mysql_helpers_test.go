package e2e

import (
	"strings"
	"testing"

	"onesource/internal/testenv"
)

var mysqlURLGetters = map[string]func(testenv.TestingT) string{
	"MariaDB": testenv.GetMariaDBURL,
	"MySQL":   testenv.GetMySQLURL,
}

// forEachMySQL runs test in parallel subtests on the selected ones of the shared MariaDB and MySQL servers.
func forEachMySQL(t *testing.T, test func(t *testing.T, server string)) {
	t.Parallel()
	for name, getURL := range selectNamedVariants(t, mysqlURLGetters) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, getURL(t))
		})
	}
}

func isMariaDB(db *testenv.DB) bool {
	return strings.Contains(db.QueryValue("SELECT version()"), "MariaDB")
}

const selectFirstName = "SELECT customer_name FROM orders_new WHERE id = 1"
