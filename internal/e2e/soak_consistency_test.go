package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// selectCorrectedAccounts names the table that holds the corrected accounts in the current phase.
const selectCorrectedAccounts = "SELECT coalesce(to_regclass('account_new')::text, 'account')"

// requireConsistency pauses the application, catches up without a repair, and compares every row without using verify.
func (s *soak) requireConsistency() {
	s.recordEvent("comparing every row")
	s.writing.Lock()
	defer s.writing.Unlock()
	s.commands.waitForAll()
	s.reconnectDatabases()
	s.commands.start("stream --until-caught-up").RequireExit(0)

	s.erp.RequireRows(`SELECT id FROM account
		LEFT JOIN (SELECT account AS id, count(*) FROM receipt GROUP BY 1) r USING (id)
		WHERE paid <> coalesce(count, 0)`)
	customerNames := s.mdm.readNames("customer")
	regionNames := s.crm.readNames("region")
	s.requireCorrectAccounts(customerNames)
	s.erp.requireCorrectInvoices(s.t, customerNames, regionNames)
	require.Equal(s.t, buildExpectedDocuments(s.erp.DB), s.erpIndex.ReadDocuments(), "the index of erp.orders")
	require.Equal(s.t, buildExpectedDocuments(s.shop.DB), s.shopIndex.ReadDocuments(), "the index of shop.orders")
	s.requireCorrectContracts(customerNames, regionNames)
	s.requireCorrectPOS(customerNames, regionNames)
	s.requireDecoysUnused()
	s.consistencyCount++
}

// readNames returns the name of each row of a master table, by id.
func (db *soakDatabase) readNames(table string) map[string]*string {
	names := map[string]*string{}
	for _, row := range db.QueryTable("SELECT id, name FROM " + table) {
		names[row[0]] = &row[1]
	}
	return names
}

// requireCorrectAccounts compares every column, including those that a migration has added.
func (s *soak) requireCorrectAccounts(customerNames map[string]*string) {
	const (
		customerIDIndex   = 1
		customerNameIndex = 2
		taxNumberIndex    = 3
	)
	var expected []string
	for _, row := range s.erp.QueryTable("SELECT * FROM account ORDER BY id") {
		if name := customerNames[row[customerIDIndex]]; name != nil {
			row[customerNameIndex] = *name
		}
		row[taxNumberIndex] = "own"
		expected = append(expected, strings.Join(row, "|"))
	}
	require.Len(s.t, expected, soakAccountCount+1)
	s.erp.RequireRows("SELECT * FROM "+s.erp.QueryValue(selectCorrectedAccounts)+" ORDER BY id", expected...)
	s.staging.RequireRows("SELECT * FROM account ORDER BY id", expected...)
}

func (db *soakDatabase) requireCorrectInvoices(t *testing.T, customerNames, regionNames map[string]*string) {
	var expected []string
	for _, row := range db.QueryTable("SELECT id, customer_id, region_id FROM invoice ORDER BY id") {
		line := fmt.Sprintf("%s|%s|own|%s|own", row[0], *customerNames[row[1]], *regionNames[row[2]])
		expected = append(expected, line)
	}
	require.Len(t, expected, soakInvoiceCount+1)
	const selectOwnedColumns = "SELECT id, customer_name, tax_no, region_name, region_code FROM invoice ORDER BY id"
	db.RequireRows(selectOwnedColumns, expected...)
}

func (s *soak) requireCorrectContracts(customerNames, regionNames map[string]*string) {
	// The fields are in alphabetical order, as in testenv.CanonicalizeJSON.
	type contractDocument struct {
		Customer *string     `json:"customer"`
		ID       json.Number `json:"id"`
		Region   *string     `json:"region"`
	}
	expected := map[string]string{}
	for _, row := range s.shop.QueryTable("SELECT id, customer_id, region_id FROM contract") {
		encoded, err := json.Marshal(contractDocument{
			ID: json.Number(row[0]), Customer: customerNames[row[1]], Region: regionNames[row[2]],
		})
		require.NoError(s.t, err)
		expected[row[0]] = string(encoded)
	}
	require.Equal(s.t, expected, s.contractIndex.ReadDocuments(), "the index of shop.contract")
}

// requireDecoysUnused requires that no decoy's value was ever in a live table, and that onesource created nothing in
// the decoy on PostgreSQL.
func (s *soak) requireDecoysUnused() {
	s.erp.RequireRows("SELECT h::text FROM onesource." + s.JobName + "_history h WHERE h::text LIKE '%decoy%' LIMIT 5")
	s.mdm.decoy.Reconnect()
	s.mdm.decoy.RequireRows(`SELECT pubname FROM pg_publication
		UNION ALL SELECT slot_name FROM pg_replication_slots WHERE database = current_database()`)
}
