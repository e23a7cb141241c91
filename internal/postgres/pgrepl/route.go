package pgrepl

import (
	"context"
	"slices"

	"onesource/internal/postgres"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/xslices"
)

var listPartitionsSQL = renderFixed("list_partitions")

// route connects a relation in the stream to a watch.
type route struct {
	watchIndex int
	// keyIndexes locates the key's columns in the relation's rows. It is nil if the stream does not carry them all.
	keyIndexes []int
}

// extractKey reports false if row is absent, or does not carry the key.
func (r route) extractKey(row schema.Row) (schema.Key, bool) {
	if r.keyIndexes == nil || slices.Max(r.keyIndexes) >= len(row) {
		return "", false
	}
	return row.EncodeKeyAt(r.keyIndexes)
}

// readPartitionRoots maps the OID of each leaf partition to that of the watched table above it.
func (s *Source) readPartitionRoots(ctx context.Context, watches []source.Watch) (map[uint32]uint32, error) {
	type partition struct{ Root, Leaf uint32 }
	tables := xslices.Map(watches, func(watch source.Watch) *schema.Table { return watch.Table })
	oids := postgres.FormatOIDArray(tables...)
	partitions, err := postgres.QueryCatalog[partition](ctx, s.db, listPartitionsSQL, oids)
	if err != nil {
		return nil, err
	}
	roots := make(map[uint32]uint32, len(partitions))
	for _, partition := range partitions {
		roots[partition.Leaf] = partition.Root
	}
	return roots, nil
}

// buildRoutes returns a route for each watch of the relation, or of the partitioned table above it.
func (d *decoder) buildRoutes(relation relationMessage) []route {
	var routes []route
	for watchIndex, watch := range d.watches {
		if relation.relationID != watch.Table.ID && d.partitionRoots[relation.relationID] != watch.Table.ID {
			continue
		}
		var keyIndexes []int
		if watch.RowEvents {
			keyIndexes = d.findEventKeyIndexes(watch.Table, relation.columns)
		} else {
			keyIndexes = d.findKeyIndexes(watch.Table, relation.columns)
		}
		if slices.Contains(keyIndexes, -1) {
			keyIndexes = nil
		}
		routes = append(routes, route{watchIndex: watchIndex, keyIndexes: keyIndexes})
	}
	return routes
}

// findKeyIndexes returns the index of each of table's key columns in columns, or -1 unless it is in the replica
// identity. It searches by name, as a partition may order its columns differently.
func (d *decoder) findKeyIndexes(table *schema.Table, columns []relationColumn) []int {
	return xslices.Map(table.Key, func(keyColumn schema.Column) int {
		return slices.Index(columns, relationColumn{name: d.transcoder.encodeName(keyColumn.Name), isInIdentity: true})
	})
}

// findEventKeyIndexes is findKeyIndexes for row events, which a resync cannot replace.
// The relation may predate a rename of key columns. Those then pair, in column order, with the identity columns whose
// names the table no longer has.
func (d *decoder) findEventKeyIndexes(table *schema.Table, columns []relationColumn) []int {
	currentNames := xslices.Map(schema.ListColumnNames(table.Columns), d.transcoder.encodeName)
	var renamedIndexes []int
	hasFullIdentity := true
	for i, column := range columns {
		if !column.isInIdentity {
			hasFullIdentity = false
		} else if !slices.Contains(currentNames, column.name) {
			renamedIndexes = append(renamedIndexes, i)
		}
	}
	streamNames := xslices.Map(columns, func(column relationColumn) string { return column.name })
	keyNames := schema.ListColumnNames(table.Key)
	keyIndexes := make([]int, len(table.Key))
	for i, column := range table.Columns {
		indexInKey := slices.Index(keyNames, column.Name)
		isKeyColumn := indexInKey >= 0
		indexInStream := slices.Index(streamNames, currentNames[i])
		if indexInStream < 0 && len(renamedIndexes) > 0 && (isKeyColumn || hasFullIdentity) {
			indexInStream = renamedIndexes[0]
			renamedIndexes = renamedIndexes[1:]
		}
		if isKeyColumn {
			keyIndexes[indexInKey] = indexInStream
		}
	}
	return keyIndexes
}
