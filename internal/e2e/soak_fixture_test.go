package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"onesource/internal/servers"
	"onesource/internal/testenv"
)

// soakFixture is a job with two business databases and two masters, one of each on PostgreSQL and on MariaDB.
// So erp keeps its state in PostgreSQL, and shop in MariaDB. A third business database, pos, has tables that are
// corrected on MySQL or MariaDB. onesource reaches each server through a proxy.
type soakFixture struct {
	*testenv.Workspace
	erp, shop, staging *soakDatabase
	mdm, crm, pos      *soakDatabase

	erpIndex, shopIndex, contractIndex *testenv.Index
	searchProxy                        *testenv.Proxy
	// searchServer is nil if the soak uses a shared server, which it must not crash.
	searchServer *servers.Server
	pollsMasters bool
}

// soakDatabase is a database of the job. The embedded DB bypasses the proxy.
type soakDatabase struct {
	*testenv.DB
	// alias is its name in the job file.
	alias  string
	server *servers.Server
	proxy  *testenv.Proxy
	// decoy is set for a master. It has the same name, tables and credentials on another server, and other values.
	decoy *testenv.DB
}

const (
	soakAccountCount = 3000
	soakInvoiceCount = 300
	// soakMasterCount is the number of rows in each master, so that some rows of the business tables match none.
	soakMasterCount = 50

	// In every table, only the staleness oracle writes the row whose id is 9999.
	soakOrdersSchema = documentSchema + `
		INSERT INTO orders VALUES (9999, NULL, 0, 'open');
		CREATE INDEX orders_buyer ON orders (buyer);
		CREATE INDEX line_order ON line (order_id);
		CREATE INDEX line_product ON line (product_id);
		CREATE INDEX tag_product ON tag (product_id);`
	// Each payment and its receipt are one transaction, so the receipts show which payments committed.
	soakERPSchema = soakOrdersSchema + `
		CREATE TABLE account (id int PRIMARY KEY, customer_id int, customer_name text, tax_no text,
		    paid int NOT NULL DEFAULT 0, probe int NOT NULL DEFAULT 0);
		CREATE INDEX ON account (customer_id);
		INSERT INTO account SELECT n, n % 60, 'own', 'own' FROM generate_series(1, 3000) n;
		INSERT INTO account VALUES (9999, 9999, 'own', 'own');
		CREATE TABLE receipt (account int);
		CREATE TABLE invoice (id int PRIMARY KEY, customer_id int, region_id int, customer_name text, tax_no text,
		    region_name text, region_code text);
		CREATE INDEX ON invoice (customer_id);
		CREATE INDEX invoice_region ON invoice (region_id);
		INSERT INTO invoice SELECT n, 1 + n % 50, 1 + n % 47, 'own', 'own', 'own', 'own' FROM generate_series(1, 300) n;
		INSERT INTO invoice VALUES (9999, 9999, 9999, 'own', 'own', 'own', 'own')`
	soakShopSchema = soakOrdersSchema + `
		CREATE TABLE contract (id int PRIMARY KEY, customer_id int, region_id int,
		    INDEX (customer_id), INDEX (region_id));
		INSERT INTO contract SELECT seq, seq % 60, seq % 53 FROM seq_1_to_100;
		INSERT INTO contract VALUES (9999, 9999, 9999)`
	// A master's third column is always NULL, and never is in its decoy. So a decoy's value stays in a live table.
	soakCustomerSchema = `
		CREATE TABLE customer (id int PRIMARY KEY, name varchar(50), tax_no varchar(50));
		INSERT INTO customer SELECT n, 'name' FROM generate_series(1, 50) n;
		INSERT INTO customer VALUES (9999, '0');`
	soakRegionSchema = `
		CREATE TABLE region (id int PRIMARY KEY, name varchar(50), code varchar(50));
		INSERT INTO region SELECT seq, 'name', NULL FROM seq_1_to_50;
		INSERT INTO region VALUES (9999, '0', NULL);`

	soakAccountPipeline = `
  - db: erp
    table: account
    staging: {db: staging, table: account}
    masters: [{db: mdm, table: customer, match: {customer_id: id}, set: {customer_name: name, tax_no: tax_no}}]
`
	soakInvoicePipeline = `
  - db: erp
    table: invoice
    cutover: in_place
    masters:
      - {db: mdm, table: customer, match: {customer_id: id}, set: {customer_name: name, tax_no: tax_no}}
      - {db: crm, table: region, match: {region_id: id}, set: {region_name: name, region_code: code}}
`
	soakContractPipeline = `
  - db: shop
    table: contract
    index: {db: search, name: %s}
    fields: {id: id}
    lookups:
      - {db: mdm, table: customer, match: {customer_id: id}, fields: {customer: name}}
      - {db: crm, table: region, match: {region_id: id}, fields: {region: name}}
`
)

// The job files besides onesource.yaml.
const (
	// serviceJobFile equals onesource.yaml, except during a fault. Only the streams read it.
	serviceJobFile = "service.yaml"
	// fewerPipelinesJobFile lacks a pipeline of each business database.
	fewerPipelinesJobFile = "fewer_pipelines.yaml"
	// olderDefinitionJobFile sets a column from another one.
	olderDefinitionJobFile = "older_definition.yaml"
)

// newSoakFixture polls the masters at pollInterval, unless that is empty.
func newSoakFixture(t *testing.T, pollInterval string) *soakFixture {
	f := &soakFixture{Workspace: testenv.NewWorkspace(t), pollsMasters: pollInterval != ""}
	erpServer := startSoakPostgres(t)
	shopServer := startSoakMariaDB(t)
	f.erp = f.addDatabase("erp", erpServer, soakERPSchema)
	f.shop = f.addDatabase("shop", shopServer, soakShopSchema)
	f.staging = f.addDatabase("staging", shopServer, "")
	f.mdm = f.addDatabase("mdm", startSoakPostgres(t), soakCustomerSchema)
	f.crm = f.addDatabase("crm", startSoakMariaDB(t), soakRegionSchema)
	f.pos = f.addDatabase("pos", startSoakPOS(t, pollInterval), soakPOSSchema)
	f.mdm.createDecoy(t, erpServer, soakCustomerSchema+"UPDATE customer SET name = 'decoy', tax_no = 'decoy'")
	f.crm.createDecoy(t, shopServer, soakRegionSchema+"UPDATE region SET name = 'decoy', code = 'decoy'")
	if f.pollsMasters {
		f.Databases["mdm"] = formatPolled(f.mdm.proxy.URL, pollInterval)
		f.Databases["crm"] = formatPolled(f.crm.proxy.URL, pollInterval)
		f.Databases["pos"] = formatPolled(f.pos.proxy.URL, pollInterval)
	}
	f.addIndexes(t)

	f.WriteJob("tables:" + soakAccountPipeline + "documents:\n" + f.formatOrdersPipelines())
	f.WriteFile(fewerPipelinesJobFile, f.ReadFile("onesource.yaml"))
	f.WriteJob("tables:" + soakAccountPipeline + soakInvoicePipeline + soakPOSPipelines +
		"documents:\n" + f.formatOrdersPipelines() + fmt.Sprintf(soakContractPipeline, f.contractIndex.Name))
	f.writeEditedJob(olderDefinitionJobFile, "tax_no: tax_no", "tax_no: name", "{region: name}", "{region: code}")
	f.writeEditedJob(serviceJobFile)
	return f
}

// startSoakPostgres starts a server whose data directory stays small, as a fault copies it.
func startSoakPostgres(t *testing.T) *servers.Server {
	server := testenv.StartServer(t, testenv.NewPostgresStarter("max_wal_size = 64MB", "min_wal_size = 32MB"))
	testenv.OpenDB(t, server.URL("")).Exec("CREATE ROLE cdc SUPERUSER LOGIN PASSWORD " + quoteLiteral(password))
	return server
}

func startSoakMariaDB(t *testing.T) *servers.Server {
	server := testenv.StartServer(t, testenv.NewMariaDBStarter("--innodb-log-file-size=8M"))
	testenv.OpenDB(t, server.URL("")).Exec("GRANT ALL ON *.* TO cdc@'%' IDENTIFIED BY " + quoteLiteral(password))
	return server
}

func (f *soakFixture) addDatabase(alias string, server *servers.Server, schema string) *soakDatabase {
	db := testenv.NewDB(f.T, server.URL(""), schema)
	proxy := testenv.NewProxy(f.T, withUser("cdc", db.URL))
	f.Databases[alias] = proxy.URL
	return &soakDatabase{DB: db, alias: alias, server: server, proxy: proxy}
}

func (db *soakDatabase) createDecoy(t *testing.T, server *servers.Server, schema string) {
	testenv.OpenDB(t, server.URL("")).Exec("CREATE DATABASE " + db.Name)
	db.decoy = testenv.OpenDB(t, server.URL(db.Name))
	db.decoy.Exec(schema)
}

func (f *soakFixture) addIndexes(t *testing.T) {
	var searchURL string
	if isLongSoak() && os.Getenv("ONESOURCE_TEST_SEARCH_URL") == "" {
		f.searchServer = testenv.StartServer(t, testenv.StartOpenSearch)
		searchURL = f.searchServer.URL("")
	} else {
		searchURL = testenv.GetSearchURL(t)
	}
	f.erpIndex = testenv.NewIndex(t, searchURL)
	f.shopIndex = testenv.NewIndex(t, searchURL)
	f.contractIndex = testenv.NewIndex(t, searchURL)
	f.searchProxy = testenv.NewProxy(t, f.erpIndex.URL)
	f.Databases["search"] = f.searchProxy.URL
}

// formatOrdersPipelines returns the pipeline of documentFixture for each business database.
func (f *soakFixture) formatOrdersPipelines() string {
	formatPipeline := func(db string, index *testenv.Index) string {
		section := (&documentFixture{index: index}).formatPipeline("")
		return strings.NewReplacer("documents:\n", "", "db: erp", "db: "+db).Replace(section)
	}
	return formatPipeline("erp", f.erpIndex) + formatPipeline("shop", f.shopIndex)
}

// writeEditedJob writes onesource.yaml as another file, with replacements given as pairs of old and new text.
func (f *soakFixture) writeEditedJob(name string, replacements ...string) {
	f.WriteFile(name, strings.NewReplacer(replacements...).Replace(f.ReadFile("onesource.yaml")))
}

func (f *soakFixture) listDatabases() []*soakDatabase {
	return []*soakDatabase{f.erp, f.shop, f.staging, f.mdm, f.crm, f.pos}
}

func (f *soakFixture) listProxies() []*testenv.Proxy {
	return []*testenv.Proxy{
		f.erp.proxy, f.shop.proxy, f.staging.proxy, f.mdm.proxy, f.crm.proxy, f.pos.proxy, f.searchProxy,
	}
}

// reconnectDatabases drops the test's own idle connections, which a restart of a server has broken.
func (f *soakFixture) reconnectDatabases() {
	for _, db := range f.listDatabases() {
		db.Reconnect()
	}
}

// startApplication writes random rows until stop is called, which returns the number of writes.
func (s *soak) startApplication() (stop func() int) {
	const writeInterval = 20 * time.Millisecond
	random := rand.New(rand.NewPCG(*seed, 1))
	return startBackgroundLoad(s.t, func(n int) error {
		time.Sleep(writeInterval)
		s.writing.RLock()
		defer s.writing.RUnlock()
		db, statement := s.generateWrite(random, n)
		_ = db.TryExec(statement) // faults also affect the application's servers
		return nil
	})
}

func (f *soakFixture) generateWrite(random *rand.Rand, n int) (db *soakDatabase, statement string) {
	drawDigit := func() int { return 1 + random.IntN(9) }
	masterID := 1 + random.IntN(soakMasterCount)
	switch n % 12 {
	case 0:
		return f.mdm, fmt.Sprintf("UPDATE customer SET name = 'n%d' WHERE id = %d", n, masterID)
	case 1:
		return f.crm, fmt.Sprintf("UPDATE region SET name = 'n%d' WHERE id = %d", n, masterID)
	case 2:
		return f.erp, fillPlaceholders(chooseRandomly(random, documentWrites...), drawDigit)
	case 3:
		return f.shop, fillPlaceholders(chooseRandomly(random, documentWrites...), drawDigit)
	case 4:
		const update = "UPDATE contract SET customer_id = %d, region_id = %d WHERE id = %d"
		return f.shop, fmt.Sprintf(update, random.IntN(60), random.IntN(60), 1+random.IntN(100))
	case 5:
		const update = "UPDATE invoice SET customer_id = %d, region_name = 'typed' WHERE id = %d"
		return f.erp, fmt.Sprintf(update, masterID, 1+random.IntN(soakInvoiceCount))
	case 6, 7:
		return f.pos, generatePOSWrite(random)
	}
	const pay = "UPDATE account SET paid = paid + 1, customer_id = %d WHERE id = %d; INSERT INTO receipt VALUES (%[2]d)"
	return f.erp, fmt.Sprintf(pay, random.IntN(60), 1+random.IntN(soakAccountCount))
}
