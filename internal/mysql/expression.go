package mysql

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"onesource/internal/errs"
	"onesource/internal/schema"
)

// volatilePattern matches SQL whose value could change while its row does not.
var volatilePattern = regexp.MustCompile(`(?i)@` +
	`|\b(select|current_(date|time|timestamp|user|role)|localtime(stamp)?|utc_(date|time|timestamp))\b` +
	`|\b(now|sysdate|curdate|curtime|rand|random_bytes|uuid|uuid_short|sleep)\s*\(` +
	`|\b(user|connection_id|last_insert_id|load_file|nextval)\s*\(` +
	`|\bunix_timestamp\s*\(\s*\)`)

var quotedPattern = regexp.MustCompile("'[^']*'|\"[^\"]*\"|`[^`]*`")

// findVolatileToken returns the first variable marker, keyword or function that makes expression volatile, or "".
func findVolatileToken(expression string) string {
	unquoted := quotedPattern.ReplaceAllString(expression, "")
	return strings.TrimRight(volatilePattern.FindString(unquoted), "( ")
}

// DescribeExpression returns the type of SQL over one row of table. It returns a Problem for SQL that is invalid or
// volatile.
func (db *DB) DescribeExpression(ctx context.Context, table *schema.Table, expression string) (schema.Column, error) {
	column, err := db.probeExpression(ctx, table, expression)
	return column, schema.ExplainSQLError(err, table, expression)
}

func (db *DB) probeExpression(ctx context.Context, table *schema.Table, expression string) (schema.Column, error) {
	// The newline ends a trailing comment.
	column := schema.Column{Name: expression, SQL: "(" + expression + "\n)"}
	token := findVolatileToken(expression)
	if token != "" {
		return column, &errs.RowError{Reason: "it must depend on the row alone, but uses " + token}
	}
	declaredType, err := db.probeType(ctx, table, column.SQL)
	column.DeclaredType = declaredType
	column.BaseType = MapBaseType(declaredType)
	if err != nil || !column.IsText() {
		return column, err
	}
	narrowerType, err := db.findNarrowerType(ctx, table, column.SQL)
	if narrowerType == "" {
		return column, err
	}
	column.DeclaredType = narrowerType
	column.BaseType = MapBaseType(narrowerType)
	column.IsSentAsText = true
	return column, nil
}

// probeType returns the type that the server reports for an expression.
func (db *DB) probeType(ctx context.Context, table *schema.Table, expression string) (string, error) {
	query := templates.Render("probe_type", probeFields{Expression: expression, Table: table.SQL})
	rows, err := db.pool.QueryContext(ctx, query)
	if err != nil {
		return "", db.classifyError(err)
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return "", db.classifyError(err)
	}
	declaredType, isUnsigned := strings.CutPrefix(strings.ToLower(types[0].DatabaseTypeName()), "unsigned ")
	if isUnsigned {
		declaredType += " unsigned"
	}
	return declaredType, db.classifyError(rows.Err())
}

// findNarrowerType returns the type of an expression that the server reports as a string, or "" if it is one.
func (db *DB) findNarrowerType(ctx context.Context, table *schema.Table, expression string) (string, error) {
	flavor, err := db.DetectFlavor(ctx)
	if err != nil {
		return "", err
	}
	if flavor == FlavorMariaDB {
		return db.probeJSON(ctx, table, expression)
	}
	// MySQL reports NULLIF of a temporal value as a string. Its values are those of its first argument.
	unwrapped := unwrapNullif(expression)
	if unwrapped == expression {
		return "", nil
	}
	declaredType, err := db.probeType(ctx, table, unwrapped)
	if !slices.Contains([]string{"date", "datetime", "timestamp", "time", "year"}, ParseDataType(declaredType)) {
		return "", err
	}
	return declaredType, nil
}

// jsonKeysPattern matches the one function that returns JSON although MariaDB does not mark it so.
var jsonKeysPattern = regexp.MustCompile(`(?i)\bjson_keys\s*\(`)

// probeJSON returns "json" or "" on MariaDB, where JSON is a string with a type attribute that the driver does not
// receive.
func (db *DB) probeJSON(ctx context.Context, table *schema.Table, expression string) (string, error) {
	expression = jsonKeysPattern.ReplaceAllString(expression, "json_array(")
	query := templates.Render("probe_json", probeFields{Expression: expression, Table: table.SQL})
	result, err := db.Session().QueryString(ctx, query)
	if result == "[[]]" {
		return "json", nil
	}
	if errs.IsTransient(err) && !isCollationConflict(err) {
		return "", err
	}
	return "", nil
}

// isCollationConflict reports an illegal mix of collations or of parameter types, which no JSON expression causes.
func isCollationConflict(err error) bool {
	return slices.Contains([]uint16{1267, 1270, 1271, 4078}, GetErrorNumber(err))
}

var sqlTokenPattern = regexp.MustCompile(`(?is)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|` + "`[^`]*`" +
	`|/\*.*?\*/|(?:#|--\s)[^\n]*|nullif\s*\(|[\pL\pN_$]+|.`)

// unwrapNullif replaces each NULLIF(a, b) in valid SQL by (a).
func unwrapNullif(expression string) string {
	var result strings.Builder
	// isNullif has an element for each open parenthesis. skipDepth is the depth of a second argument, or zero.
	var isNullif []bool
	skipDepth := 0
	for _, token := range sqlTokenPattern.FindAllString(expression, -1) {
		depth := len(isNullif)
		switch {
		case token == "(":
			isNullif = append(isNullif, false)
		case strings.HasPrefix(strings.ToLower(token), "nullif") && strings.HasSuffix(token, "("):
			isNullif = append(isNullif, true)
			token = "("
		case token == "," && skipDepth == 0 && depth > 0 && isNullif[depth-1]:
			skipDepth = depth
		case token == ")" && depth > 0:
			isNullif = isNullif[:depth-1]
			if depth == skipDepth {
				skipDepth = 0
			}
		}
		if skipDepth == 0 {
			result.WriteString(token)
		}
	}
	return result.String()
}
