package mysql

import (
	"regexp"

	"onesource/internal/schema"
)

// RowLayout gives the indexes of a table's columns in a row event. The catalog may hide some of the logged columns: a
// generated invisible primary key comes first, and the columns of a long unique or functional index come last.
//
// Stored schema fingerprints hash its fmt.Sprint, so it must hold no pointer, and its fields must keep their order.
type RowLayout struct {
	// indexes maps a column's name to its index in a logged row.
	indexes map[string]int
	// MinColumnCount is the minimum number of columns in a logged row.
	MinColumnCount int
	// UnsizedColumn names a column whose length the binlog does not give, so that no row can be decoded.
	UnsizedColumn string
}

// legacyTemporalPattern matches the fractional temporal types of a table that was created before MariaDB 10.1.
var legacyTemporalPattern = regexp.MustCompile(`^(time|datetime|timestamp)\([1-6]\).*mariadb-5\.3`)

func (l *RowLayout) addColumn(column schema.Column, ordinal int) {
	l.indexes[column.Name] = ordinal - 1
	l.MinColumnCount = max(l.MinColumnCount, ordinal)
	if legacyTemporalPattern.MatchString(column.DeclaredType) {
		l.UnsizedColumn = column.Name
	}
}

// FindIndexes returns the index of each named column, or nil if row events cannot give one of them.
func (l *RowLayout) FindIndexes(names []string) []int {
	if l.UnsizedColumn != "" {
		return nil
	}
	var indexes []int
	for _, name := range names {
		index, found := l.indexes[name]
		if !found {
			return nil
		}
		indexes = append(indexes, index)
	}
	return indexes
}
