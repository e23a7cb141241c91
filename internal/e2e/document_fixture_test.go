package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"onesource/internal/testenv"
)

// documentFixture is a job with one document pipeline. Its SQL runs on PostgreSQL, MySQL and MariaDB.
type documentFixture struct {
	*fixture
	index *testenv.Index
}

const documentSchema = `
	CREATE TABLE buyer (id bigint PRIMARY KEY, code varchar(9) UNIQUE, name varchar(50));
	CREATE TABLE product (id int PRIMARY KEY, name varchar(50));
	CREATE TABLE orders (id bigint PRIMARY KEY, buyer varchar(9), total decimal(25, 2), state varchar(9));
	CREATE TABLE line (id int PRIMARY KEY, order_id bigint, line_no int, product_id bigint);
	CREATE TABLE tag (order_id bigint, product_id int, PRIMARY KEY (order_id, product_id));
	INSERT INTO buyer VALUES (1, 'b1', '安');
	INSERT INTO product VALUES (1, 'pen');
	INSERT INTO orders VALUES (1, 'b1', 9007199254740993.10, 'open'), (2, 'b2', 0, 'open'), (3, NULL, 0, 'void');
	INSERT INTO line VALUES (1, 1, 1, 1), (2, 1, 2, 5000000000), (3, 1, 0, 1);
	INSERT INTO tag VALUES (1, 1);`

var sourceURLGetters = map[string]func(testenv.TestingT) string{
	"PostgreSQL": testenv.GetBusinessURL,
	"MariaDB":    testenv.GetMariaDBURL,
	"MySQL":      testenv.GetMySQLURL,
}

func newDocumentFixtureOn(t testenv.TestingT, server string) *documentFixture {
	f := &documentFixture{fixture: &fixture{Workspace: testenv.NewWorkspace(t)}}
	f.erp = f.AddDatabase("erp", testenv.NewDB(t, server, documentSchema))
	f.index = f.addIndex()
	f.WriteJob(f.formatPipeline(""))
	return f
}

func newDocumentFixture(t *testing.T) *documentFixture {
	t.Parallel()
	return newDocumentFixtureOn(t, testenv.GetBusinessURL(t))
}

// formatPipeline returns the documents section of the job file, followed by suffix.
func (f *documentFixture) formatPipeline(suffix string) string {
	return `documents:
  - db: erp
    table: orders
    index: {db: search, name: ` + f.index.Name + `}
    id: "{id}$orders"
    where: state <> 'void'
    fields: {id: id, total: total}
    lookups:
      - {table: buyer, field: buyer, match: {buyer: code}, fields: {name: name}}
    nested:
      - field: lines
        table: line
        match: {id: order_id}
        where: line_no > 0
        order_by: line_no DESC
        fields: {line_no: line_no}
        lookups: [{table: product, match: {product_id: id}, fields: {product: name}}]
      - {field: tags, table: tag, match: {id: order_id}, value: tag,
         lookups: [{table: product, match: {product_id: id}, fields: {tag: upper(name)}}]}
` + suffix
}

const (
	firstOrder = `{"id": 1, "total": 9007199254740993.10, "buyer": {"name": "安"}, "tags": ["PEN"],
		"lines": [{"line_no": 2, "product": null}, {"line_no": 1, "product": "pen"}]}`
	emptyOrder = `{"id": 2, "total": 0.00, "buyer": null, "tags": [], "lines": []}`
)

// interceptor reports whether it has responded to the request itself.
type interceptor func(w http.ResponseWriter, r *http.Request, body []byte) bool

// newInterceptingProxy returns an unstarted reverse proxy for clusterURL, which forwards the requests that
// intercept declines.
func newInterceptingProxy(t *testing.T, clusterURL string, intercept interceptor) *httptest.Server {
	address, err := url.Parse(clusterURL)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(address)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !intercept(w, r, body) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server
}

// useProxy starts server, and rewrites the job file to use it as the search cluster.
func (f *documentFixture) useProxy(server *httptest.Server) {
	server.Start()
	f.Databases["search"] = server.URL
	f.WriteJob(f.formatPipeline(""))
}

// writeProcessor writes a Python processor that runs statements for each row. They read id and doc, and must assign the
// list of documents to out.
func (f *documentFixture) writeProcessor(statements string) {
	f.WriteFile("code.py", `import json, sys, time
for line in sys.stdin:
    row = json.loads(line); id, doc = row['id'], row['doc']
    `+statements+`
    print(json.dumps(out), flush=True)
`)
	f.WriteJob(f.formatPipeline("    processor: [python3, code.py]\n"))
}

// buildExpectedDocuments builds the documents of documentSchema with a nested loop join, independently of the product.
func buildExpectedDocuments(db *testenv.DB) map[string]string {
	productNames := map[string]*string{}
	for _, product := range db.QueryTable("SELECT id, name FROM product") {
		productNames[product[0]] = parseNullable(product[1])
	}
	buyers := db.QueryTable("SELECT code, name FROM buyer")
	lines := db.QueryTable("SELECT order_id, line_no, product_id FROM line ORDER BY line_no DESC, id")
	tags := db.QueryTable("SELECT * FROM tag ORDER BY 1, 2")

	// The fields are in alphabetical order, as in testenv.CanonicalizeJSON.
	type buyerObject struct {
		Name *string `json:"name"`
	}
	type lineObject struct {
		LineNo  json.Number `json:"line_no"`
		Product *string     `json:"product"`
	}
	type orderDocument struct {
		Buyer *buyerObject `json:"buyer"`
		ID    json.Number  `json:"id"`
		Lines []lineObject `json:"lines"`
		Tags  []*string    `json:"tags"`
		Total json.Number  `json:"total"`
	}
	documents := map[string]string{}
	for _, row := range db.QueryTable("SELECT id, buyer, total FROM orders WHERE state = 'open'") {
		id := row[0]
		buyerCode := row[1]
		document := orderDocument{
			ID:    json.Number(id),
			Total: json.Number(row[2]),
			Lines: []lineObject{},
			Tags:  []*string{},
		}
		for _, buyer := range buyers {
			if buyer[0] == buyerCode && buyerCode != null {
				document.Buyer = &buyerObject{Name: parseNullable(buyer[1])}
			}
		}
		for _, line := range lines {
			if line[0] == id && line[1] != "0" {
				object := lineObject{LineNo: json.Number(line[1]), Product: productNames[line[2]]}
				document.Lines = append(document.Lines, object)
			}
		}
		for _, tag := range tags {
			name := productNames[tag[1]]
			if name != nil {
				name = new(strings.ToUpper(*name))
			}
			if tag[0] == id {
				document.Tags = append(document.Tags, name)
			}
		}
		encoded, _ := json.Marshal(document)
		documents[id+"$orders"] = string(encoded)
	}
	return documents
}

// parseNullable returns nil for the text that testenv.DB gives a NULL.
func parseNullable(value string) *string {
	if value == null {
		return nil
	}
	return &value
}

// documentWrites are statements in which each ? is a placeholder for a small number.
// Some violate a unique constraint, and then change nothing.
var documentWrites = []string{
	"INSERT INTO orders VALUES (?, 'b?', ?, 'open')",
	"UPDATE orders SET buyer = 'b?' WHERE id = ?",
	"UPDATE orders SET id = ? WHERE id = ?",
	"UPDATE orders SET state = CASE WHEN ? > 3 THEN 'void' ELSE 'open' END WHERE id = ?",
	"DELETE FROM orders WHERE id = ? AND total > ?",
	"INSERT INTO line VALUES (?, ?, ? - 1, ?)",
	"UPDATE line SET order_id = ? WHERE id = ?",
	"UPDATE line SET line_no = ? - 1, product_id = ? WHERE id = ?",
	"UPDATE line SET id = ? WHERE id = ?",
	"DELETE FROM line WHERE id = ? AND line_no > ?",
	"INSERT INTO buyer VALUES (?, 'b?', 'n?')",
	"UPDATE buyer SET code = 'b?' WHERE id = ?",
	"UPDATE buyer SET name = 'n?' WHERE id = ?",
	"DELETE FROM buyer WHERE id = ?",
	"INSERT INTO product VALUES (?, 'p?')",
	"UPDATE product SET name = 'p?' WHERE id = ?",
	"DELETE FROM product WHERE id = ?",
	"INSERT INTO tag VALUES (?, ?)",
	"UPDATE tag SET order_id = ? WHERE product_id = ?",
	"DELETE FROM tag WHERE order_id = ?",
}

func fillPlaceholders(statement string, drawNumber func() int) string {
	for strings.Contains(statement, "?") {
		statement = strings.Replace(statement, "?", fmt.Sprint(drawNumber()), 1)
	}
	return statement
}
