package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"onesource/internal/errs"
	"onesource/internal/schema"
)

var (
	describeTypeSQL    = renderFixed("describe_type")
	mutableFunctionSQL = renderFixed("mutable_function")
)

// These patterns apply to expressions as EXPLAIN prints them.
var (
	stringConstantPattern = regexp.MustCompile(`'[^']*'`)
	functionCallPattern   = regexp.MustCompile(`("[^"]+"|[\pL\pN_]+)\(`)
	sessionValuePattern   = regexp.MustCompile(
		`\b(CURRENT_(DATE|TIME|TIMESTAMP|USER|ROLE)|SESSION_USER|LOCALTIME|LOCALTIMESTAMP)\b`)
)

// DescribeExpression returns the type of sql over one row of table, without executing it.
// It returns a Problem if sql is invalid, or depends on anything but the row.
func (db *DB) DescribeExpression(ctx context.Context, table *schema.Table, sql string) (schema.Column, error) {
	// The newline ends a trailing comment.
	expression := "(" + sql + "\n)"
	var column schema.Column
	err := db.withTypeSchemas(table).WithConn(ctx, func(conn Conn) error {
		var err error
		column, err = describeResult(ctx, conn, "SELECT "+expression+" FROM "+buildRowSource(table))
		return err
	})
	column.Name = sql
	column.SQL = expression
	if GetSQLState(err) == InsufficientPrivilege {
		return column, err
	}
	return column, schema.ExplainSQLError(err, table, sql)
}

// buildRowSource returns a FROM item with the columns of table. For a view it has no rows, as the plan would otherwise
// include the view's own aggregates and functions.
func buildRowSource(table *schema.Table) string {
	if !table.IsView {
		return table.SQL
	}
	return "pg_catalog.unnest(ARRAY[]::" + table.SQL + "[]) " + QuoteIdentifier(table.Name)
}

// describeResult returns the type of query's only result column.
func describeResult(ctx context.Context, conn Conn, query string) (schema.Column, error) {
	description, err := conn.PgConn().Prepare(ctx, "", query, nil)
	if err != nil {
		return schema.Column{}, conn.ClassifyError(err)
	}
	if len(description.Fields) != 1 || len(description.ParamOIDs) > 0 {
		return schema.Column{}, &errs.RowError{Reason: "it must be a single expression without parameters"}
	}
	if err := checkImmutable(ctx, conn, query); err != nil {
		return schema.Column{}, err
	}
	field := description.Fields[0]
	typeModifier := strconv.Itoa(int(field.TypeModifier))
	columns, err := QueryCatalog[columnRow](ctx, conn, describeTypeSQL, FormatOID(field.DataTypeOID), typeModifier)
	if err != nil {
		return schema.Column{}, err
	}
	return columns[0].toColumn(ctx, conn)
}

// checkImmutable returns a RowError if query's value could change while its row does not.
// The WAL would not report such a change.
func checkImmutable(ctx context.Context, conn Conn, query string) error {
	encodedPlans, err := QueryValue(ctx, conn, "EXPLAIN (VERBOSE, FORMAT JSON) "+query)
	if err != nil {
		return err
	}
	var plans []struct{ Plan planNode }
	if err := json.Unmarshal([]byte(encodedPlans), &plans); err != nil {
		return fmt.Errorf("decoding the output of EXPLAIN: %w", err)
	}
	var usage planUsage
	usage.collect(plans[0].Plan)
	if len(usage.mutableConstructs) > 0 {
		return newMutableExpressionError(usage.mutableConstructs[0])
	}
	functionName, err := QueryValue(ctx, conn, mutableFunctionSQL, FormatTextArray(usage.functionNames))
	if err != nil {
		return err
	}
	if functionName != "" {
		return newMutableExpressionError(functionName + "(), which is not IMMUTABLE")
	}
	return nil
}

func newMutableExpressionError(construct string) error {
	return &errs.RowError{Reason: "it must depend on the row alone, but uses " + construct}
}

// planNode is a node in the output of EXPLAIN (VERBOSE, FORMAT JSON).
type planNode struct {
	NodeType           string     `json:"Node Type"`
	ParentRelationship string     `json:"Parent Relationship"`
	Output             []string   `json:"Output"`
	Children           []planNode `json:"Plans"`
}

func (n planNode) involvesOtherRows() bool {
	switch n.NodeType {
	case "Aggregate", "WindowAgg", "ProjectSet":
		return true
	}
	return n.ParentRelationship == "InitPlan" || n.ParentRelationship == "SubPlan"
}

// planUsage is what a plan uses besides the columns of its row.
type planUsage struct {
	mutableConstructs []string
	functionNames     []string
}

func (u *planUsage) collect(node planNode) {
	if node.involvesOtherRows() {
		u.mutableConstructs = append(u.mutableConstructs, "a subquery, an aggregate or a set-returning function")
	}
	output := stringConstantPattern.ReplaceAllString(strings.Join(node.Output, " "), "")
	keyword := sessionValuePattern.FindString(output)
	if keyword != "" {
		u.mutableConstructs = append(u.mutableConstructs, keyword)
	}
	for _, match := range functionCallPattern.FindAllStringSubmatch(output, -1) {
		u.functionNames = append(u.functionNames, strings.Trim(match[1], `"`))
	}
	for _, child := range node.Children {
		u.collect(child)
	}
}
