package binlog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"onesource/internal/mysql"
	"onesource/internal/schema"
	"onesource/internal/source"
)

// tableName is an unquoted, qualified name.
type tableName struct {
	schema string
	table  string
}

func getTableName(table *schema.Table) tableName {
	return tableName{schema: table.Schema, table: table.Name}
}

func (n tableName) foldCase() tableName {
	return tableName{schema: strings.ToLower(n.schema), table: strings.ToLower(n.table)}
}

// cascade is a foreign key with a referential action, by which InnoDB changes child rows without logging row events.
type cascade struct {
	name              string
	child             tableName
	parent            tableName
	columns           []string
	referencedColumns []string
	onDelete          bool
	onUpdate          bool
}

// String is part of stored schema fingerprints, so its format must not change.
func (c cascade) String() string {
	child := []string{c.child.schema, c.child.table}
	parent := []string{c.parent.schema, c.parent.table}
	return fmt.Sprintf("{%s %v %v %v %v %t %t}",
		c.name, child, parent, c.columns, c.referencedColumns, c.onDelete, c.onUpdate)
}

// readCascades returns those that the account can see.
func readCascades(ctx context.Context, db *mysql.DB) ([]cascade, error) {
	rows, err := db.Session().QueryStrings(ctx, listForeignKeysSQL)
	if err != nil {
		return nil, err
	}
	return parseCascades(rows), nil
}

// parseCascades takes one row for each column of each foreign key. The rows of one key are adjacent.
func parseCascades(rows [][]string) []cascade {
	var cascades []cascade
	for _, row := range rows {
		current := cascade{
			name:     row[0],
			child:    tableName{schema: row[1], table: row[2]},
			parent:   tableName{schema: row[3], table: row[4]},
			onDelete: row[7] == "1",
			onUpdate: row[8] == "1",
		}
		if !current.onDelete && !current.onUpdate {
			continue
		}
		last := len(cascades) - 1
		if last < 0 || cascades[last].name != current.name || cascades[last].child != current.child {
			cascades = append(cascades, current)
			last++
		}
		cascades[last].columns = append(cascades[last].columns, row[5])
		cascades[last].referencedColumns = append(cascades[last].referencedColumns, row[6])
	}
	return cascades
}

// findReachingCascades returns the cascades that can change a watched table, directly or through other tables.
func findReachingCascades(cascades []cascade, watch source.Watch) []cascade {
	var reaching []cascade
	// The queue of a breadth-first search. It keeps visited tables, as foreign keys can form cycles.
	queue := []tableName{getTableName(watch.Table)}
	for i := 0; i < len(queue); i++ {
		for _, candidate := range cascades {
			if candidate.child != queue[i] {
				continue
			}
			if i == 0 && candidate.isParentMatch(watch) {
				continue
			}
			reaching = append(reaching, candidate)
			if !slices.Contains(queue, candidate.parent) {
				queue = append(queue, candidate.parent)
			}
		}
	}
	return reaching
}

// isParentMatch reports whether the foreign key is the match between a watched table and its parent, whose own row
// events cover the cascaded changes.
func (c cascade) isParentMatch(watch source.Watch) bool {
	if watch.Parent == nil || c.parent != getTableName(watch.Parent) {
		return false
	}
	return slices.Equal(c.columns, schema.ListColumnNames(watch.ParentMatch))
}
