package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestInit_MatchesCodesThatDifferInTypeCaseOrPadding(t *testing.T) {
	f := newCustomFixture(t, `
		CREATE TABLE by_case (id int PRIMARY KEY, customer_code varchar(9), customer_name text);
		INSERT INTO by_case VALUES (1, 'AA', 'Ann'), (2, ' bb', 'Bob'), (3, 'cc ', 'old'), (4, 'ZZ', 'none');
		CREATE TABLE by_padding (id int PRIMARY KEY, customer_code char(5), customer_name text);
		INSERT INTO by_padding VALUES (1, 'AA', 'Ann'), (2, 'BB', 'Bob'), (3, 'CC', 'old'), (4, 'ZZ', 'none');
		CREATE TABLE by_text (id int PRIMARY KEY, customer_id text, customer_name text);
		INSERT INTO by_text VALUES (1, '11', 'Ann'), (2, '012', 'Bob'), (3, '13', 'old'), (4, 'n/a', 'none');
		CREATE TABLE by_number (id int PRIMARY KEY, customer_no smallint, customer_name text);
		INSERT INTO by_number VALUES (1, 71, 'Ann'), (2, 72, 'Bob'), (3, 73, 'old'), (4, 79, 'none');
		CREATE TABLE by_uuid (id int PRIMARY KEY, customer_ref text, customer_name text);
		INSERT INTO by_uuid SELECT id, upper(md5((id + 10)::text)::uuid::text), customer_name FROM by_text;
		CREATE TABLE unrelated (id int PRIMARY KEY, weight float8, taken date);
		INSERT INTO unrelated VALUES (11, 1.5, '2020-01-01')`, `
		CREATE TABLE customer (id int PRIMARY KEY, code text UNIQUE, customer_no varchar(9) UNIQUE, name text);
		INSERT INTO customer VALUES (11, 'AA', '0071', 'Ann'), (12, 'BB', '0072', 'Bob'), (13, 'CC', '0073', 'Cy');
		ALTER TABLE customer ADD ref uuid UNIQUE;
		UPDATE customer SET ref = md5(id::text)::uuid`)
	f.Env = []string{"BUSINESS_URL=" + f.erp.URL, "MASTER_URL=" + f.mdm.URL}
	runInit := func(table string) string {
		return f.RequireExit(0, "init", "-c", table+".yaml", "--business", f.erp.URL, "--table", table,
			"--master", f.mdm.URL, "--master-table", "customer").Stdout()
	}
	matches := map[string]string{
		"by_case": "upper(trim(customer_code)): code  # 75% of the sampled rows match a master row, " +
			"and 25% would without trimming and folding case",
		"by_padding": " customer_code: code  # 75%",
		"by_text":    " customer_id: id  # 75%",
		"by_uuid":    "upper(customer_ref): upper(cast(ref as char(36)))  # 75%",
		"by_number":  " customer_no: customer_no  # 75%",
	}
	for table, match := range matches {
		assert.Contains(t, runInit(table), "in 75% of the sampled rows", table)
		assert.Contains(t, f.ReadFile(table+".yaml"), match)
		assert.Equal(t, "\ufefftable,key,column,old,new,nulls,rejected\nbusiness."+table+",3,customer_name,old,Cy,,\n",
			f.MustRun("preview --csv -c "+table+".yaml").Stdout())
	}

	assert.Contains(t, runInit("unrelated"), "as a skeleton")
	skeleton := f.ReadFile("unrelated.yaml")
	assert.Contains(t, skeleton, "# Business columns: id, weight, taken")
	assert.Contains(t, skeleton, "# Master columns: id, code, customer_no, name")
	assert.Contains(t, skeleton, "\napproval: {max_rows: 10000, window: 10m}\n")
	assert.Regexp(t, `unrelated\.yaml.*match`, f.RequireExit(2, "check", "-c", "unrelated.yaml").Stderr())
}
