package mysql

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/xslices"
)

// catalogTable is a table that the account can see.
type catalogTable struct {
	schema            string
	name              string
	isInDefaultSchema bool
	isView            bool
}

// listSpellings returns the names by which a job file may refer to the table.
func (t catalogTable) listSpellings() []string {
	qualifiedName := t.schema + "." + t.name
	if t.isInDefaultSchema {
		return []string{t.name, QuoteIdentifier(t.name), qualifiedName}
	}
	return []string{qualifiedName}
}

// DescribeTable resolves a table name from the job file. It returns a Problem if the table has no usable key.
func (db *DB) DescribeTable(ctx context.Context, name string) (*schema.Table, error) {
	table, err := db.DescribeRelation(ctx, name)
	if err != nil {
		return nil, err
	}
	if table.Key == nil {
		return nil, source.NewKeylessProblem(table, "a primary key")
	}
	return table, nil
}

// DescribeRelation is DescribeTable, but also accepts a table or view without a key.
func (db *DB) DescribeRelation(ctx context.Context, name string) (*schema.Table, error) {
	match, err := db.resolveTableName(ctx, name)
	if err != nil {
		return nil, err
	}
	table, _, err := db.ReadTable(ctx, match.schema, match.name)
	if err != nil {
		return nil, err
	}
	table.IsView = match.isView
	return table, nil
}

// resolveTableName lists whole schemas, which is slow, only if name is not the exact name of one table.
func (db *DB) resolveTableName(ctx context.Context, name string) (catalogTable, error) {
	exactMatches, err := db.findExactMatches(ctx, name)
	// The server may reject a name that no table can have, for which the listing gives a better message.
	if err != nil && GetErrorNumber(err) == 0 {
		return catalogTable{}, err
	}
	if len(exactMatches) == 1 {
		return exactMatches[0], nil
	}
	schemaName, _, isQualified := strings.Cut(name, ".")
	if !isQualified {
		schemaName = db.GetDefaultSchema()
	}
	candidates, err := db.queryTables(ctx, listTablesSQL, schemaName)
	if err != nil {
		return catalogTable{}, err
	}
	match, err := config.FindByName("table", name, candidates, catalogTable.listSpellings)
	if err != nil {
		const hint = "Correct the job file, or grant the user SELECT on the table."
		return catalogTable{}, errs.NewProblem(db.Name, hint, "%v", err)
	}
	return match, nil
}

// findExactMatches reads name both as a table of the default schema and as SCHEMA.TABLE.
func (db *DB) findExactMatches(ctx context.Context, name string) ([]catalogTable, error) {
	matches, err := db.queryTables(ctx, findTableSQL, db.GetDefaultSchema(), name)
	if err != nil {
		return nil, err
	}
	if schemaName, tableName, ok := strings.Cut(name, "."); ok {
		qualifiedMatches, err := db.queryTables(ctx, findTableSQL, schemaName, tableName)
		if err != nil {
			return nil, err
		}
		matches = append(matches, qualifiedMatches...)
	}
	// Some servers compare the names without case.
	isInexact := func(table catalogTable) bool { return !slices.Contains(table.listSpellings(), name) }
	return slices.DeleteFunc(matches, isInexact), nil
}

func (db *DB) queryTables(ctx context.Context, query string, args ...any) ([]catalogTable, error) {
	rows, err := db.Session().QueryStrings(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	return xslices.Map(rows, func(row []string) catalogTable {
		return catalogTable{schema: row[0], name: row[1], isInDefaultSchema: row[2] == "1", isView: row[3] == "1"}
	}), nil
}

// ReadColumns returns the columns that the catalog shows, and their layout in a row event.
func (db *DB) ReadColumns(ctx context.Context, schemaName, tableName string) ([]schema.Column, RowLayout, error) {
	rows, err := db.Session().QueryStrings(ctx, listColumnsSQL, schemaName, tableName, tableName)
	if err != nil {
		return nil, RowLayout{}, err
	}
	var columns []schema.Column
	layout := RowLayout{indexes: map[string]int{}}
	for _, row := range rows {
		// The precision and scale are empty, and so zero, unless the type is numeric.
		precision, _ := strconv.Atoi(row[4])
		scale, _ := strconv.Atoi(row[5])
		ordinal, _ := strconv.Atoi(row[6])
		column := schema.Column{
			Name:         row[0],
			SQL:          QuoteIdentifier(row[0]),
			DeclaredType: row[1],
			BaseType:     MapBaseType(row[1]),
			NotNull:      row[2] == "NO",
			Collation:    row[3],
			Length:       precision,
			Scale:        scale,
		}
		layout.addColumn(column, ordinal)
		columns = append(columns, column)
	}
	return columns, layout, nil
}

// ReadTable describes a table by its exact name. A table that does not exist has no columns, and one without a usable
// unique index has a nil Key.
func (db *DB) ReadTable(ctx context.Context, schemaName, tableName string) (*schema.Table, RowLayout, error) {
	columns, layout, err := db.ReadColumns(ctx, schemaName, tableName)
	if err != nil {
		return nil, RowLayout{}, err
	}
	jsonChecks, err := db.readJSONChecks(ctx, schemaName, tableName)
	if err != nil {
		return nil, RowLayout{}, err
	}
	for i, column := range columns {
		if slices.Contains(jsonChecks, "json_valid("+column.SQL+")") {
			columns[i].BaseType = "json"
		}
	}
	indexes, err := db.readUniqueIndexes(ctx, schemaName, tableName)
	if err != nil {
		return nil, RowLayout{}, err
	}
	table := &schema.Table{
		DB:      db.Name,
		Schema:  schemaName,
		Name:    tableName,
		SQL:     QuoteIdentifier(schemaName, tableName),
		Columns: columns,
		Key:     selectKey(columns, indexes),
	}
	return table, layout, nil
}

// readUniqueIndexes returns the column names of each unique index, the primary key first. The name of an expression is
// empty.
func (db *DB) readUniqueIndexes(ctx context.Context, schemaName, tableName string) ([][]string, error) {
	rows, err := db.Session().QueryStrings(ctx, listUniqueIndexesSQL, schemaName, tableName, tableName)
	if err != nil {
		return nil, err
	}
	var indexes [][]string
	for i, row := range rows {
		startsIndex := i == 0 || row[0] != rows[i-1][0]
		if startsIndex {
			indexes = append(indexes, nil)
		}
		last := len(indexes) - 1
		indexes[last] = append(indexes[last], row[1])
	}
	return indexes, nil
}

// selectKey returns the first of uniqueIndexes whose columns are all visible and NOT NULL, or nil. The server logs such
// a key under binlog_row_image = MINIMAL.
func selectKey(columns []schema.Column, uniqueIndexes [][]string) []schema.Column {
	columnNames := schema.ListColumnNames(columns)
	for _, indexColumnNames := range uniqueIndexes {
		var key []schema.Column
		for _, name := range indexColumnNames {
			index := slices.Index(columnNames, name)
			if index >= 0 && columns[index].NotNull {
				key = append(key, columns[index])
			}
		}
		if len(key) == len(indexColumnNames) {
			return key
		}
	}
	return nil
}

var jsonCheckPattern = regexp.MustCompile("json_valid\\(`(?:[^`]|``)+`\\)")

// readJSONChecks returns the json_valid calls in a table's definition on MariaDB, where a JSON column is LONGTEXT with
// such a CHECK constraint. It returns none if the definition cannot be read, as after DROP TABLE.
func (db *DB) readJSONChecks(ctx context.Context, schemaName, tableName string) ([]string, error) {
	flavor, err := db.DetectFlavor(ctx)
	if flavor != FlavorMariaDB {
		return nil, err
	}
	rows, err := db.Session().QueryStrings(ctx, "SHOW CREATE TABLE "+QuoteIdentifier(schemaName, tableName))
	if len(rows) == 0 {
		return nil, nil
	}
	return jsonCheckPattern.FindAllString(rows[0][1], -1), err
}

// CheckIndex returns a warning unless one of columns is the leading column of an index.
func (db *DB) CheckIndex(ctx context.Context, table *schema.Table, columns []schema.Column) error {
	leadingColumns, err := db.Session().QueryStrings(ctx, listLeadingIndexColumnsSQL,
		table.Schema, table.Name, table.Name)
	if err != nil {
		return err
	}
	names := schema.ListColumnNames(columns)
	for _, row := range leadingColumns {
		if slices.Contains(names, row[0]) {
			return nil
		}
	}
	warning := schema.NewMissingIndexWarning(table, columns)
	return warning.WithSQL("ALTER TABLE %s ADD INDEX (%s);", table.SQL, JoinColumns(columns))
}
