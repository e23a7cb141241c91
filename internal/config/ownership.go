package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"onesource/internal/xslices"
)

var (
	stringLiteralPattern = regexp.MustCompile(`'[^']*'`)
	identifierPattern    = regexp.MustCompile("\"[^\"]+\"|`[^`]+`|[\\pL_][\\pL\\pN_$]*")
)

// ExtractIdentifiers returns the tokens of sql that may be column names, unquoted and in lower case.
func ExtractIdentifiers(sql string) []string {
	withoutLiterals := stringLiteralPattern.ReplaceAllString(sql, "")
	identifiers := identifierPattern.FindAllString(strings.ToLower(withoutLiterals), -1)
	for i, identifier := range identifiers {
		identifiers[i] = strings.Trim(identifier, "\"`")
	}
	return identifiers
}

// ownedColumn is a node of the ownership graph.
type ownedColumn struct {
	table, name string
	// origins holds the owned columns that its value may be computed from.
	origins   []*ownedColumn
	isVisited bool
	// isOnPath is set while the search is among its origins.
	isOnPath bool
}

func (c *ownedColumn) String() string { return c.table + "." + c.name }

func formatTablePath(db, table string) string {
	return strings.ToLower(db + "." + strings.TrimPrefix(table, "public."))
}

// buildOwnershipGraph returns each column that a master sets, sorted by table and name.
func buildOwnershipGraph(tables []Table) []*ownedColumn {
	var columns []*ownedColumn
	columnsByTable := map[string]map[string]*ownedColumn{}
	for _, table := range tables {
		tablePath := formatTablePath(table.DB, table.Table)
		if columnsByTable[tablePath] == nil {
			columnsByTable[tablePath] = map[string]*ownedColumn{}
		}
		WalkMasters(table.Masters, func(master *Master) {
			for _, assignment := range master.Set {
				name := strings.ToLower(assignment.Key)
				column := &ownedColumn{table: tablePath, name: name}
				columnsByTable[tablePath][name] = column
				columns = append(columns, column)
			}
		})
	}
	for _, table := range tables {
		ownedColumns := columnsByTable[formatTablePath(table.DB, table.Table)]
		WalkMasters(table.Masters, func(master *Master) {
			masterColumns := columnsByTable[formatTablePath(master.DB, master.Table)]
			for _, assignment := range master.Set {
				ownedColumns[strings.ToLower(assignment.Key)].addOrigins(assignment.Value, masterColumns)
			}
		})
	}
	slices.SortStableFunc(columns, func(a, b *ownedColumn) int {
		return cmp.Or(strings.Compare(a.table, b.table), strings.Compare(a.name, b.name))
	})
	return columns
}

// addOrigins adds each of masterColumns that expression may read.
func (c *ownedColumn) addOrigins(expression string, masterColumns map[string]*ownedColumn) {
	if len(masterColumns) == 0 {
		return
	}
	// The whole expression may also be one column name that needs quoting.
	for _, name := range append(ExtractIdentifiers(expression), strings.ToLower(expression)) {
		if origin := masterColumns[name]; origin != nil {
			c.origins = append(c.origins, origin)
		}
	}
}

// cycleSearch is a depth-first search that visits each column once.
type cycleSearch struct{ path []*ownedColumn }

// findCycle returns a path from column onward that ends at its own first element, or nil.
func (s *cycleSearch) findCycle(column *ownedColumn) []*ownedColumn {
	if column.isOnPath {
		return append(s.path[slices.Index(s.path, column):], column)
	}
	if column.isVisited {
		return nil
	}
	column.isVisited = true
	column.isOnPath = true
	defer func() { column.isOnPath = false }()
	s.path = append(s.path, column)
	for _, origin := range column.origins {
		if cycle := s.findCycle(origin); cycle != nil {
			return cycle
		}
	}
	s.path = s.path[:len(s.path)-1]
	return nil
}

// FindOwnershipCycles describes the columns of tables whose value is derived, directly or not, from itself.
func FindOwnershipCycles(tables []Table) []string {
	var descriptions []string
	for _, column := range buildOwnershipGraph(tables) {
		if cycle := new(cycleSearch).findCycle(column); cycle != nil {
			names := xslices.Map(cycle, (*ownedColumn).String)
			descriptions = append(descriptions, strings.Join(names, " comes from "))
		}
	}
	return descriptions
}
