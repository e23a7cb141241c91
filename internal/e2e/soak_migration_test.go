package e2e

import "fmt"

// migrateSchema applies a migration that docs/runbooks/schema-changes.md says needs no procedure.
// It does not count if a lock or a concurrent swap makes it fail.
func (s *soak) migrateSchema() bool {
	// A column of account is never dropped, as that needs the same change to the shadow table.
	const maxAddedColumns = 6
	width := 50 + s.random.IntN(200)
	type migration struct {
		db        *soakDatabase
		statement string
	}
	chosen := chooseRandomly(s.random, []migration{
		{s.erp, fmt.Sprintf("ALTER TABLE account ADD added%d int DEFAULT %d", s.random.IntN(maxAddedColumns), width)},
		{s.erp, "ALTER TABLE account ALTER paid TYPE " + chooseRandomly(s.random, "int", "bigint")},
		{s.erp, "DROP INDEX IF EXISTS invoice_region; CREATE INDEX invoice_region ON invoice (region_id)"},
		{s.erp, fmt.Sprintf("ALTER TABLE invoice ALTER region_name TYPE varchar(%d)", width)},
		{s.erp, fmt.Sprintf("ALTER TABLE buyer ALTER name TYPE varchar(%d)", width)},
		{s.mdm, fmt.Sprintf("ALTER TABLE customer ALTER name TYPE varchar(%d)", width)},
		{s.mdm, "ALTER TABLE customer DROP IF EXISTS unused, ADD unused int DEFAULT 1"},
		{s.shop, "ALTER TABLE contract ADD IF NOT EXISTS unused int DEFAULT 1 FIRST"},
		{s.shop, "ALTER TABLE contract DROP IF EXISTS unused"},
		{s.shop, fmt.Sprintf("ALTER TABLE product MODIFY name varchar(%d)", width)},
		{s.pos, fmt.Sprintf("ALTER TABLE invoice MODIFY region_name varchar(%d)", width)},
		{s.pos, fmt.Sprintf("ALTER TABLE account MODIFY customer_name varchar(%d)", width)},
		{s.crm, fmt.Sprintf("ALTER TABLE region MODIFY name varchar(%d)", width)},
	}...)
	lockTimeout := "SET LOCAL lock_timeout = '1s'; "
	if chosen.db.IsMySQL() {
		lockTimeout = "/*M! SET STATEMENT lock_wait_timeout = 1 FOR */ " // MySQL ignores it
	}
	err := chosen.db.TryExec(lockTimeout + chosen.statement)
	s.recordEvent("%s: %s: error %v", chosen.db.alias, chosen.statement, err)
	return err == nil
}
