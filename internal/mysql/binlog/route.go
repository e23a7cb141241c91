package binlog

import (
	"context"
	"reflect"
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"

	"onesource/internal/mysql"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/xslices"
)

// route passes the row events of one table to one watch: as keys, or as a resync if they cascade to the watched table.
type route struct {
	watchIndex     int
	minColumnCount int
	// columnIndexes locates the key's columns in a row event, or the columns that the cascade references. It is nil if
	// row events cannot give their values.
	columnIndexes []int
	// Either keyDecoders or cascade is set.
	keyDecoders []keyDecoder
	cascade     *cascade
	// reportsRowEvents is set to pass inserts and key changes, instead of changed keys.
	reportsRowEvents bool
	// originMarker, unless it is empty, is a savepoint after which a transaction's rows are not passed.
	originMarker string
}

// routeTable is keyed by names in lower case. On a server with case-sensitive names, that only adds harmless keys.
type routeTable map[tableName][]route

func buildRoutes(ctx context.Context, db *mysql.DB, watches []source.Watch) (routeTable, error) {
	cascades, err := readCascades(ctx, db)
	if err != nil {
		return nil, err
	}
	routes := routeTable{}
	addRoute := func(name tableName, columnNames []string, newRoute route) error {
		_, layout, err := db.ReadColumns(ctx, name.schema, name.table)
		if err != nil {
			return err
		}
		newRoute.minColumnCount = layout.MinColumnCount
		newRoute.columnIndexes = layout.FindIndexes(columnNames)
		foldedName := name.foldCase()
		routes[foldedName] = append(routes[foldedName], newRoute)
		return nil
	}
	newDecoder := func(column schema.Column) keyDecoder { return newKeyDecoder(db, column) }
	for watchIndex, watch := range watches {
		key := watch.Table.Key
		keyRoute := route{
			watchIndex:       watchIndex,
			reportsRowEvents: watch.RowEvents,
			originMarker:     findOriginMarker(watches, watch),
			keyDecoders:      xslices.Map(key, newDecoder),
		}
		if err := addRoute(getTableName(watch.Table), schema.ListColumnNames(key), keyRoute); err != nil {
			return nil, err
		}
		if watch.RowEvents {
			continue
		}
		for _, reaching := range findReachingCascades(cascades, watch) {
			cascadeRoute := route{watchIndex: watchIndex, cascade: &reaching}
			if err := addRoute(reaching.parent, reaching.referencedColumns, cascadeRoute); err != nil {
				return nil, err
			}
		}
	}
	return routes, nil
}

// findOriginMarker gives a watch for row events the marker of its table's corrections, which change no key.
func findOriginMarker(watches []source.Watch, watch source.Watch) string {
	if !watch.RowEvents {
		return watch.OriginMarker
	}
	for _, other := range watches {
		if other.Table == watch.Table && other.OriginMarker != "" {
			return other.OriginMarker
		}
	}
	return ""
}

func (t routeTable) findRoutes(event *replication.RowsEvent) []route {
	name := tableName{schema: string(event.Table.Schema), table: string(event.Table.Table)}
	return t[name.foldCase()]
}

func (r route) needsRows() bool {
	return r.columnIndexes != nil
}

// canReadRows is false if the event's rows were not decoded, or have fewer columns than the table has now.
func (r route) canReadRows(event *replication.RowsEvent) bool {
	return r.needsRows() && event.Rows != nil && int(event.ColumnCount) >= r.minColumnCount
}

// isUpdate reports whether the event's rows are pairs of a before image and an after image. A partial JSON update has a
// type of its own, but two column bitmaps like any update.
func isUpdate(event *replication.RowsEvent) bool {
	return event.Type() == replication.EnumRowsEventTypeUpdate || event.ColumnBitmap2 != nil
}

// handleRows adds the event's keys to buffer, or a resync if they are unknown.
func (r route) handleRows(
	ctx context.Context, event *replication.RowsEvent, tx source.Transaction, buffer *source.Buffer,
) error {
	if r.cascade != nil {
		if r.mayCascade(event) {
			buffer.AddResync(tx, r.watchIndex)
		}
		return nil
	}
	if !r.canReadRows(event) {
		buffer.AddResync(tx, r.watchIndex)
		return nil
	}
	hasAfterImages := isUpdate(event)
	values := make(schema.Row, len(r.columnIndexes))
	var previousKey schema.Key
	for i, row := range event.Rows {
		isAfterImage := hasAfterImages && i%2 == 1
		if !isAfterImage {
			clear(values)
		}
		isComplete, err := r.decodeKey(ctx, row, values)
		if err != nil {
			return err
		}
		if !isComplete {
			buffer.AddResync(tx, r.watchIndex)
			return nil
		}
		key := schema.EncodeKey(values)
		if i > 0 && key == previousKey {
			continue
		}
		previousKey = key
		if err := buffer.AddKey(ctx, tx, r.watchIndex, key); err != nil {
			return err
		}
	}
	return nil
}

// decodeKey overwrites the values that row has. Under binlog_row_image = MINIMAL, an after image has only the columns
// that were set, and the others keep their values from the before image.
func (r route) decodeKey(ctx context.Context, row []eventValue, values schema.Row) (isComplete bool, err error) {
	for i, columnIndex := range r.columnIndexes {
		decode := r.keyDecoders[i]
		if row[columnIndex] != nil && decode != nil {
			values[i], err = decode(ctx, row[columnIndex])
		}
		if values[i] == nil {
			return false, err
		}
	}
	return true, nil
}

// mayCascade reports whether an event of the referenced table may have run a referential action.
func (r route) mayCascade(event *replication.RowsEvent) bool {
	if r.cascade.onDelete && event.Type() == replication.EnumRowsEventTypeDelete {
		return true
	}
	if !r.cascade.onUpdate || !isUpdate(event) {
		return false
	}
	return !r.canReadRows(event) || r.mayChangeColumns(event)
}

// mayChangeColumns reports whether an update may have changed the route's columns.
func (r route) mayChangeColumns(event *replication.RowsEvent) bool {
	for after := 1; after < len(event.Rows); after += 2 {
		before := after - 1
		for _, columnIndex := range r.columnIndexes {
			if slices.Contains(event.SkippedColumns[after], columnIndex) {
				continue
			}
			if slices.Contains(event.SkippedColumns[before], columnIndex) {
				return true
			}
			if !reflect.DeepEqual(event.Rows[before][columnIndex], event.Rows[after][columnIndex]) {
				return true
			}
		}
	}
	return false
}
