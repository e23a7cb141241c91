package mysql

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.RunTests(m)) }

func TestDescribeTable_ResolvesNames(t *testing.T) {
	testenv.SkipIfShort(t)
	servers := map[string]func(testenv.TestingT) string{"MariaDB": testenv.GetMariaDBURL, "MySQL": testenv.GetMySQLURL}
	for flavor, getURL := range servers {
		t.Run(flavor, func(t *testing.T) {
			const columns = " (id int PRIMARY KEY)"
			crm := testenv.NewDB(t, getURL(t), "CREATE TABLE customer"+columns)
			shop := testenv.NewDB(t, getURL(t), "CREATE TABLE orders"+columns+"; CREATE TABLE `a.b`"+columns)
			db := Open(&config.Database{Name: "shop", ParsedURL: parseURL(t, shop.URL)})
			t.Cleanup(db.Close)

			for name, expected := range map[string]string{
				"orders":               QuoteIdentifier(shop.Name, "orders"),
				"Orders":               QuoteIdentifier(shop.Name, "orders"),
				"`orders`":             QuoteIdentifier(shop.Name, "orders"),
				"a.b":                  QuoteIdentifier(shop.Name, "a.b"),
				shop.Name + ".orders":  QuoteIdentifier(shop.Name, "orders"),
				crm.Name + ".customer": QuoteIdentifier(crm.Name, "customer"),
				crm.Name + ".CUSTOMER": QuoteIdentifier(crm.Name, "customer"),
			} {
				table, err := db.DescribeTable(t.Context(), name)
				require.NoError(t, err, name)
				assert.Equal(t, expected, table.SQL, name)
			}

			for _, name := range []string{"customer", "orders ", "😀", strings.Repeat("x", 300)} {
				_, err := db.DescribeTable(t.Context(), name)
				assert.True(t, errs.Is[*errs.Problem](err), name)
				assert.ErrorContains(t, err, "no table", name)
			}

			shop.Exec("CREATE TABLE " + QuoteIdentifier(crm.Name+".customer") + columns)
			_, err := db.DescribeTable(t.Context(), crm.Name+".customer")
			assert.ErrorContains(t, err, "exactly")
		})
	}
}
