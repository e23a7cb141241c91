package e2e

import (
	"fmt"
	"strings"

	"onesource/internal/testenv"
)

// mysqlType is one row of the MySQL and MariaDB type matrix.
type mysqlType struct {
	declared string
	// postgres is the type of the business columns that match and receive it.
	postgres string
	// samples holds sampleCount distinct values, as SQL.
	samples []string
	// keyPart is the column as it appears in a primary key, or empty if the server allows the type in none.
	keyPart string
	// oracle is SQL that gives the value of column $ as text that PostgreSQL reads.
	oracle string
}

const (
	sampleCount = 5
	textOracle  = "CONVERT($ USING utf8mb4)"
	bytesOracle = `concat('\\x', lower(hex($)))`
	// timeOracle prints a fraction as PostgreSQL does, with no trailing zeros.
	timeOracle = "trim(TRAILING '.' FROM trim(TRAILING '0' FROM concat(CAST($ AS TIME(6)))))"
)

func newMySQLType(declared, postgres string, samples ...string) mysqlType {
	t := mysqlType{declared: declared, postgres: postgres, samples: samples, keyPart: "k", oracle: textOracle}
	switch postgres {
	case "bytea":
		t.oracle = bytesOracle
	case "real":
		t.oracle = "CONVERT(CAST($ AS DOUBLE) USING utf8mb4)"
	case "timestamptz":
		t.oracle = "concat($, '+00')"
	}
	return t
}

func (t mysqlType) withKeyPart(keyPart string) mysqlType {
	t.keyPart = keyPart
	return t
}

func (t mysqlType) withOracle(oracle string) mysqlType {
	t.oracle = oracle
	return t
}

func (t mysqlType) formatOracle(column string) string {
	return strings.ReplaceAll(t.oracle, "$", column)
}

// listMySQLTypes returns every built-in type of the server.
func listMySQLTypes(db *testenv.DB) []mysqlType {
	var types []mysqlType
	types = append(types, listNumericTypes()...)
	types = append(types, listTemporalTypes()...)
	types = append(types, listTextTypes()...)
	types = append(types, listBinaryTypes(db)...)
	if isMariaDB(db) {
		types = append(types,
			newMySQLType("uuid", "uuid", "'11223344-5566-4788-99aa-bbccddeeff01'",
				"'11223344-5566-1788-99aa-bbccddee0000'",
				"'00000000-0000-0000-0000-000000000000'", "'01923344-5566-7788-99aa-bbccddeeff00'",
				"'ffffffff-ffff-ffff-ffff-ffffffffffff'"),
			newMySQLType("inet4", "inet", "'192.0.2.1'", "'192.0.2.0'", "'0.0.0.0'", "'255.255.255.255'", "'10.0.0.0'"),
			newMySQLType("inet6", "inet", "'2001:db8::1'", "'2001:db8:0:1:1:1:1:0'", "'::'", "'::ffff:192.0.2.1'",
				"'::192.0.2.1'"))
	} else {
		types = append(types, newMySQLType("varchar(9) COLLATE utf8mb4_0900_as_cs", "text",
			"'x'", "'a'", "'A'", "'á'", "'a '"))
	}
	if db.TryExec("CREATE TEMPORARY TABLE vector_probe (v vector(2))") == nil {
		types = append(types, newMySQLType("vector(2)", "bytea", "X'0000803f00000040'", "X'0000000000000000'",
			"X'0000803f00000000'", "X'cdcccc3d0000803f'", "X'000080bf0000803f'").withKeyPart(""))
	}
	return types
}

func listNumericTypes() (types []mysqlType) {
	integers := []struct {
		name string
		bits int
	}{{name: "tinyint", bits: 8}, {name: "smallint", bits: 16}, {name: "mediumint", bits: 24}, {
		name: "int",
		bits: 32,
	}, {name: "bigint", bits: 64}}
	for _, integer := range integers {
		half := uint64(1) << (integer.bits - 1)
		unsigned := []string{"1", fmt.Sprint(2*half - 1), "0", fmt.Sprint(half), fmt.Sprint(2*half - 2)}
		types = append(types,
			newMySQLType(integer.name, "bigint", "1", fmt.Sprint("-", half), "0", fmt.Sprint(half-1), "-1"),
			newMySQLType(integer.name+" unsigned", "numeric", unsigned...),
			newMySQLType(integer.name+"(20) zerofill", "numeric", unsigned...))
	}
	widest := strings.Repeat("9", 35) + "." + strings.Repeat("9", 29)
	const bitOracle = "CONVERT($ + 0 USING utf8mb4)"
	return append(types,
		newMySQLType("decimal(9,3)", "numeric", "1", "-0.5", "0", "999999.999", "100"),
		newMySQLType("decimal(20,0)", "numeric", "1", "9007199254740993", "0", "9007199254740992",
			"-99999999999999999999"),
		newMySQLType("decimal(4,4)", "numeric", "0.1", "-0.0001", "0", "0.9999", "0.01"),
		newMySQLType("decimal(65,30)", "numeric", "1", widest+"9", "0", widest+"8", "-"+widest+"9"),
		newMySQLType("decimal(9,2) zerofill", "numeric", "1", "0.5", "0", "1000", "9999999.99"),
		newMySQLType("float", "real", "1", "1234567", "116.40739", "-3.4e38", "1.2e-38"),
		newMySQLType("float zerofill", "real", "1", "1234568", "0", "0.1", "123456792"),
		newMySQLType("float(12,2)", "real", "1", "1234567.25", "0", "-1.14", "99999.99"),
		newMySQLType("double", "float8", "1", "0.30000000000000004e0", "1234567", "-1.7976931348623157e308", "1e-300"),
		newMySQLType("double zerofill", "float8", "1", "0.1", "0", "1e22", "9007199254740992"),
		newMySQLType("double(12,2)", "float8", "1", "1.14", "0", "-1.14", "1234567890.99"),
		newMySQLType("bit(3)", "numeric", "1", "7", "0", "4", "2").withOracle(bitOracle),
		newMySQLType("bit(9)", "numeric", "1", "257", "0", "511", "49").withOracle(bitOracle),
		newMySQLType("bit(64)", "numeric", "1", "18446744073709551615", "0", "9223372036854775808",
			"18446744073709551614").withOracle(bitOracle),
		newMySQLType("year", "bigint", "2020", "1901", "0", "2155", "2000"))
}

func listTemporalTypes() []mysqlType {
	types := []mysqlType{
		newMySQLType("date", "date", "'2020-01-02'", "'0001-01-01'", "'9999-12-31'", "'2024-02-29'", "'1582-10-10'"),
	}
	for precision := range 7 {
		// addFractions appends no fraction, the greatest one, the least one, and one with trailing zeros.
		addFractions := func(values ...string) []string {
			fractions := []string{"", "999999"[:precision], "000001"[6-precision:], "500000"[:precision], ""}
			for i, fraction := range fractions {
				values[i] = "'" + strings.TrimSuffix(values[i]+"."+fraction, ".") + "'"
			}
			return values
		}
		suffix := fmt.Sprintf("(%d)", precision)
		types = append(types,
			newMySQLType("time"+suffix, "text",
				addFractions("09:30:00", "-838:59:58", "-00:00:00", "100:00:10", "-00:00:01")...).
				withOracle(timeOracle),
			newMySQLType("datetime"+suffix, "timestamp", addFractions("2020-01-02 03:04:05", "9999-12-31 23:59:59",
				"1000-01-01 00:00:00", "2021-03-14 02:30:00", "1969-12-31 00:00:00")...),
			newMySQLType("timestamp"+suffix, "timestamptz", addFractions("2020-01-02 03:04:05", "2038-01-19 03:14:06",
				"1970-01-01 00:00:01", "2021-11-07 06:30:00", "2020-01-01 00:00:00")...))
	}
	return types
}

func listTextTypes() (types []mysqlType) {
	texts := [][]string{
		{"varchar(9) COLLATE utf8mb4_bin", "'a'", "'A'", "'😀,'", `'\\N\t\''`},
		{"varchar(300) COLLATE utf8mb4_general_ci", "''", "repeat('é', 200)", "'NULL'", "'a '"},
		{"char(70) COLLATE utf8mb4_unicode_ci", "''", "'ß'", "' a'", "'客户'"},
		{"varchar(9) CHARACTER SET utf8mb3", "'?'", "'客户'", "'é'", `'"'`},
		{"char(9) CHARACTER SET ascii", "'?'", "'a b'", "''", "'%'"},
		{"char(9) CHARACTER SET latin1", "'?'", "'é€'", "_latin1 X'81'", "'ÿ'"},
		{"varchar(9) CHARACTER SET cp1251", "'?'", "'Жук'", "'ё'", "'№'"},
		{"varchar(9) CHARACTER SET gbk", "'?'", "'客户,'", "_gbk X'955C'", "'a镕'"},
		{"varchar(9) CHARACTER SET gb2312", "'?'", "_gb2312 X'A1A4'", "_gb2312 X'A1AA'", "'客户'"},
		{"varchar(9) CHARACTER SET big5", "'?'", "'許功蓋'", "_big5 X'A145'", "_big5 X'C6A1'"},
		{"varchar(9) CHARACTER SET sjis", "'?'", "'表示'", "'ｱ'", "_sjis X'8160'"},
		{"varchar(9) CHARACTER SET euckr", "'?'", "'고객'", "'a한'", "''"},
		{"char(9) CHARACTER SET utf16", "'😀'", "'a b'", "'Ā'", "''"},
		{"varchar(9) CHARACTER SET utf32", "'😀'", "'a'", "'客'", "''"},
	}
	for _, text := range texts {
		types = append(types, newMySQLType(text[0], "text", append([]string{"'x'"}, text[1:]...)...))
	}
	for _, declared := range []string{"tinytext", "text CHARACTER SET gbk", "mediumtext", "longtext"} {
		types = append(types, newMySQLType(declared, "text", "'x'", "'客户 and a long suffix'", "''", `'a\nb'`,
			"repeat('y', 200)").withKeyPart("k(4)"))
	}
	return append(types,
		newMySQLType(`enum('z', 'it''s', 'a\\b', 'c,d', '客', 'unsigned')`, "text",
			"'z'", "'it''s'", `'a\\b'`, "'c,d'", "'客'"),
		newMySQLType("enum('3', '2', '1', '', '10') CHARACTER SET latin1", "text", "'3'", "'1'", "''", "'10'", "'2'"),
		newMySQLType("set('z', 'b', 'it''s', '客')", "text", "'z'", "'b,z'", "''", "'it''s,客'", "'b'"))
}

func listBinaryTypes(db *testenv.DB) (types []mysqlType) {
	samples := []string{"X'01'", "X'ff002c00'", "X''", "X'5c20'", "X'0001'"}
	types = append(types, newMySQLType("binary(4)", "bytea", samples...),
		newMySQLType("varbinary(300)", "bytea", samples...))
	for _, declared := range []string{"tinyblob", "blob", "mediumblob", "longblob"} {
		types = append(types, newMySQLType(declared, "bytea", samples...).withKeyPart("k(2)"))
	}
	types = append(types, newMySQLType("json", "jsonb",
		`'{"a": 1}'`, `'{"n": 9007199254740993}'`, `'"客"'`, "'[1.5, null]'",
		"'true'").withKeyPart(""))
	geometries := []struct{ name, wkt string }{
		{
			name: "geometry",
			wkt:  "POINT(# 2)",
		}, {name: "point", wkt: "POINT(# 0.1)"}, {name: "linestring", wkt: "LINESTRING(0 0, # 1)"},
		{name: "polygon", wkt: "POLYGON((0 0, # 0, 1 1, 0 0))"}, {name: "multipoint", wkt: "MULTIPOINT(0 0, # 1)"},
		{
			name: "multilinestring",
			wkt:  "MULTILINESTRING((0 0, # 1))",
		}, {name: "multipolygon", wkt: "MULTIPOLYGON(((0 0, # 0, 1 1, 0 0)))"},
		{name: "geometrycollection", wkt: "GEOMETRYCOLLECTION(POINT(# 1))"},
	}
	for _, geometry := range geometries {
		spatial := newMySQLType(geometry.name, "bytea").withKeyPart("")
		for n := range sampleCount {
			spatial.samples = append(spatial.samples,
				"ST_GeomFromText('"+strings.ReplaceAll(geometry.wkt, "#", fmt.Sprint(n+1))+"')")
		}
		if geometry.name == "point" && isMariaDB(db) {
			spatial.keyPart = "k(25)"
		}
		types = append(types, spatial)
	}
	return types
}
