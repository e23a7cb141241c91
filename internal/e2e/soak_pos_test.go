package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"onesource/internal/servers"
	"onesource/internal/testenv"
)

var posEngine = flag.String("pos", "",
	"mysql or mariadb, the engine of the soak's database pos; by default mysql, and mariadb if the soak polls")

const (
	// invoice stays corrected, and has an index on an owned column. account is cut over and rolled back in turn.
	soakPOSSchema = `
		CREATE TABLE invoice (id int PRIMARY KEY, customer_id int, region_id int, customer_name varchar(50),
		    tax_no text, region_name varchar(50), region_code text,
		    INDEX (customer_id), INDEX (region_id), INDEX (region_name));
		INSERT INTO invoice
		WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 300)
		SELECT n, 1 + n % 50, 1 + n % 47, 'own', 'own', 'own', 'own' FROM numbers;
		CREATE TABLE account (id int PRIMARY KEY, customer_id int, customer_name varchar(50), paid int,
		    INDEX (customer_id));
		INSERT INTO account SELECT id, customer_id, concat('own', id), 0 FROM invoice;
		INSERT INTO invoice VALUES (9999, 9999, 9999, 'own', 'own', 'own', 'own');
		CREATE TABLE receipt (account int);
		CREATE TRIGGER add_receipt AFTER UPDATE ON account FOR EACH ROW
		    INSERT INTO receipt SELECT NEW.id FROM dual WHERE NEW.paid > OLD.paid`
	soakPOSPipelines = `
  - db: pos
    table: invoice
    masters:
      - {db: mdm, table: customer, match: {customer_id: id}, set: {customer_name: name, tax_no: tax_no}}
      - {db: crm, table: region, match: {region_id: id}, set: {region_name: name, region_code: code}}
  - db: pos
    table: account
    masters: [{db: mdm, table: customer, match: {customer_id: id}, set: {customer_name: name}}]
`
)

func startSoakPOS(t *testing.T, pollInterval string) *servers.Server {
	defaultEngine := "mysql"
	if pollInterval != "" {
		defaultEngine = "mariadb"
	}
	if cmp.Or(*posEngine, defaultEngine) == "mariadb" {
		return startSoakMariaDB(t)
	}
	server := testenv.StartServer(t, testenv.NewMySQLStarter())
	createUser := "CREATE USER cdc IDENTIFIED BY " + quoteLiteral(password)
	testenv.OpenDB(t, server.URL("")).Exec(createUser + "; GRANT ALL ON *.* TO cdc")
	return server
}

func generatePOSWrite(random *rand.Rand) string {
	update := chooseRandomly(random,
		"UPDATE invoice SET customer_id = %d, region_name = 'typed' WHERE id = %d",
		"UPDATE account SET customer_id = %d, paid = paid + 1 WHERE id = %d")
	return fmt.Sprintf(update, 1+random.IntN(soakMasterCount), 1+random.IntN(soakInvoiceCount))
}

// requireCorrectPOS also rolls account back, which must restore every name whatever the faults have interrupted.
func (s *soak) requireCorrectPOS(customerNames, regionNames map[string]*string) {
	s.pos.requireCorrectInvoices(s.t, customerNames, regionNames)
	s.pos.RequireRows("SELECT id FROM account WHERE paid <> (SELECT count(*) FROM receipt WHERE receipt.account = id)")
	s.pos.RequireRows("SELECT id FROM onesource." + s.JobName + "_history WHERE new_value = 'decoy' LIMIT 5")
	s.commands.runUntilSuccess("rollback --only pos.account")
	s.pos.RequireRows("SELECT id, customer_name FROM account WHERE customer_name <> concat('own', id)")
	s.commands.runUntilSuccess("cutover --only pos.account")
	var expected []string
	for _, row := range s.pos.QueryTable("SELECT id, customer_id FROM account ORDER BY id") {
		expected = append(expected, row[0]+"|"+*customerNames[row[1]])
	}
	s.pos.RequireRows("SELECT id, customer_name FROM account ORDER BY id", expected...)
}
