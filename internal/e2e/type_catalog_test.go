package e2e

import (
	"strings"
)

// userTypes defines the types of the matrix that are not built in. The extensions are outside the search_path.
// A server without ICU has no nondeterministic collations, so there caseless compares bytes.
const userTypes = `
	CREATE SCHEMA ext;
	CREATE EXTENSION citext SCHEMA ext;
	CREATE EXTENSION ltree SCHEMA ext;
	CREATE EXTENSION hstore SCHEMA ext;
	DO $$ BEGIN
		CREATE COLLATION caseless (provider = icu, locale = '@colStrength=secondary', deterministic = false);
	EXCEPTION WHEN feature_not_supported THEN
		CREATE COLLATION caseless FROM "C";
	END $$;
	CREATE TYPE mood AS ENUM ('sad', 'so, so', '好', 'Glad', 'a\b');
	CREATE DOMAIN feeling AS mood;
	CREATE DOMAIN amount AS numeric CHECK (VALUE > 0);
	CREATE DOMAIN code AS varchar(4);
	CREATE DOMAIN email AS ext.citext;
	CREATE TYPE pair AS (n numeric, s text);
	CREATE TYPE report AS (m feeling, s text);
	CREATE TYPE moods AS RANGE (subtype = mood);
	CREATE TYPE floatrange AS RANGE (subtype = float8);`

// sqlType is one row of the type matrix.
type sqlType struct {
	name, declared string
	// values holds four unequal values, as input text.
	values []string
	// alternateText equals values[0], but prints differently. It is empty if the type has no such value.
	alternateText string
	// unordered marks a type with no B-tree operators: it cannot be a key, and check refuses it in a match.
	unordered bool
	// variant marks a type that differs from another only in its input. It is a key only in a composite key.
	variant bool
	// minVersion is the first server_version_num that has the type.
	minVersion int
}

// newOrderedType describes a type by four values, separated by "|".
// An optional fifth is the alternateText of the first.
func newOrderedType(name, declared, values string) sqlType {
	parts := append(strings.Split(values, "|"), "")
	return sqlType{name: name, declared: declared, values: parts[:4], alternateText: parts[4]}
}

func newUnorderedType(name, declared, values string) sqlType {
	columnType := newOrderedType(name, declared, values)
	columnType.unordered = true
	return columnType
}

func newVariantType(name, declared, values string) sqlType {
	columnType := newOrderedType(name, declared, values)
	columnType.variant = true
	return columnType
}

func withMinVersion(version int, columnType sqlType) sqlType {
	columnType.minVersion = version
	return columnType
}

var sqlTypes = []sqlType{
	newOrderedType("bool", "boolean", "t|f|t|f"),
	newVariantType("int2", "smallint", "-32768|0|32767|7"),
	newOrderedType("int4", "integer", "-2147483648|0|2147483647|7"),
	newOrderedType("int8", "bigint", "-9223372036854775808|9007199254740993|9223372036854775807|7"),
	newOrderedType("numeric", "numeric", "1.0|12345678901234567890.123456789012345678900|-0.00001|100|1.00"),
	newOrderedType("decimal", "numeric(8,2)", "1|-0.5|999999.99|0"),
	newOrderedType("float4", "real", "0|0.1|1234567|1e-30|-0"),
	newOrderedType("float8", "double precision", "0|1e23|1234567.1234567892|5e-324|-0"),
	newOrderedType("money", "money", "1234.5|-0.01|0|92233720368547758.07"),
	newOrderedType("text", "text", `a,b\|A |客户 😀|`),
	newOrderedType("varchar", "varchar(5)", `a|a |A|"{}"`),
	newOrderedType("char", "char(5)", `a|A| a|客,\`),
	newOrderedType("bpchar", "bpchar", `a|A| a|b  |a  `),
	newOrderedType("byte", `"char"`, `a|A|,|\`),
	newOrderedType("name", "name", `a|A|a,b|客户`),
	newOrderedType("caseless", "text COLLATE caseless", "ann|bob|Éva|eva|ANN"),
	newOrderedType("bytea", "bytea", `\x00ff|\x|\x5c2c|\x0a09`),
	newOrderedType("date", "date", "0001-01-01|9999-12-31|2024-02-29|1582-10-10"),
	newOrderedType("time", "time", "00:00|24:00|12:30:00.5|23:59:59.999999"),
	newVariantType("time3", "time(3)", "10:00|10:00:00.1|10:00:00.12|10:00:10"),
	newOrderedType("timetz", "timetz", "12:00+08|04:00+00|12:00:00.5-03:30|24:00+00"),
	newOrderedType("timestamp", "timestamp",
		"2020-01-01|2020-03-08 02:30:00.5|0001-01-01 00:00:10|9999-12-31 23:59:59.999999"),
	newOrderedType("timestamptz", "timestamptz",
		"2020-01-01 00:00+08|2020-11-01 01:30:00.25-04|2020-11-01 01:30-05|1900-01-01Z"),
	newOrderedType("interval", "interval", "1 day|-1 year 2 days -00:00:01.5|0|1 mon|24:00:00"),
	newVariantType("days", "interval day", "1 day|2 days|-3 days|0"),
	newOrderedType("uuid", "uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|00000000-0000-0000-0000-000000000000|"+
		"FFFFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF|10000000-0000-0000-0000-000000000001"),
	newOrderedType("bit", "bit(3)", "101|000|111|001"),
	newOrderedType("varbit", "varbit(5)", "1|10||00001"),
	newOrderedType("inet", "inet", "10.0.0.1|10.0.0.1/8|::1|::ffff:1.2.3.4"),
	newVariantType("cidr", "cidr", "10.0.0.0/8|10.0.0.1|::/0|192.168.0.0/24"),
	newOrderedType("macaddr", "macaddr", "08:00:2b:01:02:03|00:00:00:00:00:00|ff:ff:ff:ff:ff:ff|08:00:2b:01:02:04"),
	newVariantType("macaddr8", "macaddr8",
		"08:00:2b:01:02:03:04:05|00:00:00:00:00:00|ff:ff:ff:ff:ff:ff|08:00:2b:01:02:04"),
	newOrderedType("jsonb", "jsonb", `{"n": 1.0}|{"n": 12345678901234567890123}|{"a": [null, "\\"]}|{}|{"n": 1.00}`),
	newOrderedType("tsvector", "tsvector", `a:1 b:2|'it''s'|客户:3A|`),
	newOrderedType("tsquery", "tsquery", `a & b|!a|a <-> b|'c,d':*`),
	newOrderedType("oid", "oid", "0|1|4294967295|7"),
	newVariantType("regtype", "regtype", "integer|text|timestamptz|int[]"),
	newOrderedType("regclass", "regclass", "pg_class|pg_type|pg_proc|pg_index"),
	newVariantType("regconfig", "regconfig", "english|simple|german|french"),
	newVariantType("regproc", "regproc", "now|pi|version|pg_backend_pid"),
	newVariantType("regprocedure", "regprocedure", "now()|abs(int)|abs(numeric)|left(text,int)"),
	newVariantType("regoper", "regoper", "*>|*=|*<>|*<"),
	newVariantType("regoperator", "regoperator", "+(int,int)|-(int,int)|=(text,text)|-(NONE,int)"),
	newVariantType("regnamespace", "regnamespace", "pg_catalog|public|ext|information_schema"),
	newVariantType("regrole", "regrole", "pg_monitor|pg_signal_backend|pg_read_all_stats|pg_read_all_settings"),
	newVariantType("regdictionary", "regdictionary", "simple|english_stem|german_stem|french_stem"),
	withMinVersion(130000, newVariantType("regcollation", "regcollation", `"C"|"POSIX"|"default"|ucs_basic`)),
	newVariantType("int2vector", "int2vector", "1 2|1|2 1|3 4 5"),
	newOrderedType("tid", "tid", "(0,1)|(1,0)|(4294967295,65535)|(7,7)"),
	newOrderedType("lsn", "pg_lsn", "0/0|16/B374D848|FFFFFFFF/FFFFFFFF|0/A"),
	newOrderedType("oidvector", "oidvector", "1 2|1|2 1|3 4 5"),
	newOrderedType("int4range", "int4range", "[1,3]|empty|(,)|[5,)"),
	newVariantType("int8range", "int8range", "[1,3]|empty|(,)|[9007199254740993,)"),
	newOrderedType("numrange", "numrange", "[1.0,2]|empty|(,)|(1,2)|[1.00,2]"),
	newVariantType("daterange", "daterange", "[2020-01-01,2020-02-01]|empty|(,)|[2020-01-01,infinity)"),
	newVariantType("tsrange", "tsrange", "[2020-01-01,2020-02-01]|empty|(,)|[2020-01-01 00:00:00.5,)"),
	newOrderedType("tstzrange", "tstzrange", "[2020-01-01 00:00+08,2020-02-01Z]|empty|(,)|[2020-01-01Z,)"),
	withMinVersion(130000, newOrderedType("xid8", "xid8", "0|3|9007199254740993|7")),
	withMinVersion(140000, newOrderedType("int4multi", "int4multirange", "{[1,3],[7,9)}|{}|{(,)}|{[5,)}")),
	withMinVersion(140000, newVariantType("nummulti", "nummultirange", "{[1.0,3]}|{}|{(,)}|{[5,6),[7,8)}|{[1.00,3]}")),
	withMinVersion(140000, newVariantType("int8multi", "int8multirange", "{[1,3],[7,9)}|{}|{(,)}|{[5,)}")),
	withMinVersion(140000, newVariantType("datemulti", "datemultirange",
		"{[2020-01-01,2020-02-01]}|{}|{(,)}|{[2021-01-01,)}")),
	withMinVersion(140000, newVariantType("tsmulti", "tsmultirange",
		"{[2020-01-01,2020-02-01]}|{}|{(,)}|{[2021-01-01,)}")),
	withMinVersion(140000, newVariantType("tstzmulti", "tstzmultirange",
		"{[2020-01-01Z,2020-02-01Z]}|{}|{(,)}|{[2021-01-01Z,)}")),
	newOrderedType("ints", "integer[]", "{1,2}|{}|{{1,NULL},{3,4}}|[0:1]={1,2}"),
	newOrderedType("numerics", "numeric[]", "{1.0}|{}|{NULL}|{1,2.50}|{1.00}"),
	newOrderedType("texts", "varchar(5)[]", `{a,"b,c"}|{""}|{NULL,"NULL"}|{"\\\""}`),
	newOrderedType("enum", "mood", `sad|so, so|好|a\b`),
	newOrderedType("enums", "mood[]", `{sad,好}|{}|{"so, so",NULL}|{Glad}`),
	newOrderedType("enumdomain", "feeling", `sad|so, so|好|Glad`),
	newOrderedType("enumdomains", "feeling[]", `{sad,好}|{}|{"so, so"}|{Glad}`),
	newOrderedType("numdomain", "amount", "1.0|2|0.001|100|1.00"),
	newOrderedType("numdomains", "amount[]", "{1.0}|{2}|{}|{1,2}|{1.00}"),
	newVariantType("textdomain", "code", "a|A|a |客户"),
	newOrderedType("composite", "pair", `(1.0,a)|(2,)|(,)|(3,"b,""c")|(1.00,a)`),
	newOrderedType("enumrecord", "report", `(sad,a)|(sad,)|(,"")|("so, so",A)`),
	newOrderedType("userrange", "floatrange", "[0,1]|empty|(,)|(0.1,0.2)|[-0,1]"),
	newOrderedType("citext", "ext.citext", "ann|Bob|a,Z|Zed|ANN"),
	newOrderedType("citextdomain", "email", "ann|Bob|a,Z|Zed|ANN"),
	newOrderedType("citexts", "ext.citext[]", "{ann}|{Bob}|{}|{a,Z}|{ANN}"),
	newOrderedType("ltree", "ext.ltree", "a.b|a|A.b|a_b"),
	newOrderedType("hstore", "ext.hstore", `a=>1|a=>NULL|a=>1,b=>"x,y"|`),
	newUnorderedType("json", "json", `{"n": 9007199254740993,  "n2": 1.0}|{}|{"a": "\u00e9"}|{"b": [1, 2]}`),
	newUnorderedType("jsons", "json[]", `{"{}"}|{}|{NULL}|{"{\"a\": 1}"}`),
	newUnorderedType("jsonpath", "jsonpath", `$.a|$[*]|strict $."b,c"|$ ? (@ > 1.0)`),
	newUnorderedType("xml", "xml", `<a/>|<a></a>|text &amp; <b/>|`),
	newUnorderedType("point", "point", "(0,0)|(0.1,1e-7)|(-0,1)|(1e300,2)"),
	newUnorderedType("line", "line", "{1,2,3}|{0,1,0}|{1,0,0.1}|{2,4,6}"),
	newUnorderedType("lseg", "lseg", "[(0,0),(1,1)]|[(1,1),(0,0)]|[(0,0),(0.1,2)]|[(3,3),(4,4)]"),
	newUnorderedType("box", "box", "(1,1),(0,0)|(2,2),(1,1)|(0.5,2),(0,0)|(9,9),(0,0)"),
	newUnorderedType("boxes", "box[]", "{(1,1),(0,0);(2,2),(1,1)}|{}|{NULL}|{(9,9),(0,0)}"),
	newUnorderedType("path", "path", "[(0,0),(1,1)]|((0,0),(1,1))|[(0,0),(2,2)]|[(1,1)]"),
	newUnorderedType("polygon", "polygon", "((0,0),(1,1),(1,0))|((1,1),(1,0),(0,0))|((0,0))|((0,0),(2,2),(2,0))"),
	newUnorderedType("circle", "circle", "<(0,0),1>|<(1,1),1>|<(0,0),0.1>|<(2,2),0>"),
	newUnorderedType("xid", "xid", "3|4|4294967295|7"),
	newUnorderedType("cid", "cid", "0|1|4294967295|7"),
	newUnorderedType("snapshot", "txid_snapshot", "10:20:10,14|10:10:|3:9:4|7:8:"),
	withMinVersion(130000, newUnorderedType("pgsnapshot", "pg_snapshot", "10:20:10,14|10:10:|3:9:4|7:8:")),
	newUnorderedType("aclitem", "aclitem", "pg_monitor=r/pg_monitor|=w/pg_monitor|=rw/pg_monitor|=a/pg_monitor"),
	newUnorderedType("refcursor", "refcursor", "a|A|a,b|"),
}
