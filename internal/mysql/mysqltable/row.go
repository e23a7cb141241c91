package mysqltable

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"onesource/internal/schema"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// expectedRow is a row of the business table with the changes that it needs.
type expectedRow struct {
	key schema.Key
	// image holds the values of rowQuery.listImageColumns. It is nil if the query failed for the row.
	image schema.Row
	// problem is why the row must keep its values. It then has no changes.
	problem string
	changes []change
	// coverage has a code for each master, and isSupplied an element for each assignment.
	coverage   []byte
	isSupplied []bool
	// valueIndex is set by a query with valueRows.
	valueIndex int
}

// change replaces one value of a row.
type change struct {
	// columnIndex locates the column in rowQuery.columns, and its old value in the row's image.
	columnIndex int
	newValue    []byte
	// master is empty if the history supplies the value. effectiveTime is then that of the record that it restores.
	master        string
	masterKey     []byte
	effectiveTime int64
	// masterChangeTime is when the master's row, or one that it is matched through, last changed in its mirror.
	masterChangeTime int64
}

// needsAttention reports whether the row would be written or rejected.
func (row *expectedRow) needsAttention() bool { return row.problem != "" || len(row.changes) > 0 }

func (row *expectedRow) getKey() schema.Key { return row.key }

func (row *expectedRow) countBytes() int {
	byteCount := row.image.Size()
	for _, change := range row.changes {
		byteCount += len(change.newValue)
	}
	return byteCount
}

// reject keeps the first problem.
func (row *expectedRow) reject(problem string) { row.problem = cmp.Or(row.problem, problem) }

// describeDifference takes the columns of the query that read the row.
func (row *expectedRow) describeDifference(columns []schema.Column) target.Difference {
	difference := target.Difference{Key: row.key, Kind: target.Different}
	for _, change := range row.changes {
		name, actual := columns[change.columnIndex].Name, row.image[change.columnIndex]
		difference.Columns = append(difference.Columns, target.NewColumnDifference(name, change.newValue, actual))
	}
	return difference
}

// describeChanges returns the suffix of a reason that names no value. It takes the columns of the row's query.
func (row *expectedRow) describeChanges(columns []schema.Column) string {
	details := xslices.Map(row.changes, func(c change) string { return describeValue(c, columns[c.columnIndex]) })
	return " (" + strings.Join(details, "; ") + ")"
}

// describeValue names a master's value and its row, for a rejection's reason.
func describeValue(c change, column schema.Column) string {
	const maxCharacters = 200
	value := "NULL"
	if c.newValue != nil {
		value = fmt.Sprintf(`"%.*s"`, maxCharacters, bytes.ToValidUTF8(c.newValue, []byte("?")))
	}
	if c.master == "" {
		return fmt.Sprintf("the history has %s for %s", value, column.Name)
	}
	return fmt.Sprintf("%s row %s has %s for %s", c.master, c.masterKey, value, column.Name)
}

// The number of values that the query selects for each master and for each assignment.
const masterWidth, assignmentWidth = 4, 4

// masterRow is the row of a mirror that a business row matches.
type masterRow struct {
	key        []byte
	changeTime int64
}

// decodeRow applies the rule to a row of rowQuery.buildSelect. The result keeps parts of values.
func (r *Rule) decodeRow(values schema.Row, imageWidth int) *expectedRow {
	takeValues := func(count int) schema.Row {
		taken := values[:count]
		values = values[count:]
		return taken
	}
	row := &expectedRow{key: schema.EncodeKey(takeValues(len(r.table.Key)))}
	row.image = takeValues(imageWidth)
	masterRows := make([]masterRow, len(r.masters))
	for i, m := range r.masters {
		selected := takeValues(masterWidth)
		code, key, otherKey, changeTime := selected[0][0], selected[1], selected[2], parseInteger(selected[3])
		row.coverage = append(row.coverage, code)
		if otherKey != nil {
			row.reject(fmt.Sprintf("several rows of %s match (keys %s; %s)", m.getName(), key, otherKey))
		}
		if m.parent != nil {
			changeTime = max(changeTime, masterRows[slices.Index(r.masters, m.parent)].changeTime)
		}
		masterRows[i] = masterRow{key: key, changeTime: changeTime}
	}
	for i, a := range r.assignments {
		selected := takeValues(assignmentWidth)
		isSupplied, differs, charsetCode := isTrue(selected[0]), isTrue(selected[1]), selected[2]
		row.isSupplied = append(row.isSupplied, isSupplied)
		if !differs {
			continue
		}
		matched := masterRows[slices.Index(r.masters, a.master)]
		c := change{
			columnIndex:      i,
			newValue:         selected[3],
			master:           a.master.getName(),
			masterKey:        matched.key,
			masterChangeTime: matched.changeTime,
		}
		row.reject(a.describeCharsetProblem(charsetCode, c))
		row.addChange(c, a.column, a.convert)
	}
	if len(values) > 0 {
		row.valueIndex = int(parseInteger(values[0]))
	}
	if row.problem != "" {
		row.changes = nil
	}
	return row
}

// addChange converts the new value of c to column. It rejects the row if that fails, and skips an unchanged value.
func (row *expectedRow) addChange(c change, column schema.Column, convert convertFunc) {
	owner := "the master's"
	if c.master == "" {
		owner = "the original"
	}
	if c.newValue == nil && column.NotNull {
		row.reject(fmt.Sprintf("column %s: %s NULL breaks NOT NULL (%s)", column.Name, owner, describeValue(c, column)))
		return
	}
	if c.newValue != nil {
		converted, err := convert(c.newValue)
		if err != nil {
			row.reject(fmt.Sprintf("column %s: %s value %v %s (%s)",
				column.Name, owner, err, column.DeclaredType, describeValue(c, column)))
			return
		}
		c.newValue = converted
	}
	if !equalValues(column, c.newValue, row.image[c.columnIndex]) {
		row.changes = append(row.changes, c)
	}
}
