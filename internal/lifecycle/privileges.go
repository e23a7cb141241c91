package lifecycle

import (
	"context"
	"errors"
	"slices"
	"strings"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/xslices"
)

func checkSource(ctx context.Context, graph *plan.Graph, src *plan.Source, tables []*schema.Table) error {
	err := src.Changes.Check(ctx, tables)
	checker, ok := src.Changes.(source.PrivilegeChecker)
	// A server that has failed the first check would fail this one in the same way.
	isOutage := func(err error) bool { return !errs.Is[*errs.Problem](err) }
	if !ok || slices.ContainsFunc(errs.Flatten(err), isOutage) {
		return err
	}
	accesses := xslices.Map(tables, func(table *schema.Table) source.TableAccess {
		return describeAccess(graph, table)
	})
	// A table can be described once as a master, and once as a business table.
	for i, access := range accesses {
		isReadWhole := func(other source.TableAccess) bool {
			return other.Table.ID == access.Table.ID && other.Columns == nil
		}
		if slices.ContainsFunc(accesses, isReadWhole) {
			accesses[i].Columns = nil
		}
	}
	return errors.Join(err, checker.CheckPrivileges(ctx, accesses))
}

// describeAccess goes by the names in the definitions, as none resolves for a role that may not read its tables.
func describeAccess(graph *plan.Graph, table *schema.Table) source.TableAccess {
	access := source.TableAccess{Table: table}
	var texts []string
	isReadWhole := false
	for _, pipeline := range graph.ListSelected() {
		definition := pipeline.State.Definition
		if definition.Document != nil {
			definition.Document.Walk(func(node *config.Node) {
				isReadWhole = isReadWhole || plan.MayNameTable(node.DB, node.Table, table)
			})
			continue
		}
		isOwnTable := table.DB == graph.Scope.Name && table.Schema == pipeline.State.Names.Schema &&
			table.Name == plan.GetLiveTableName(pipeline.State)
		isReadWhole = isReadWhole || isOwnTable
		access.NeedsOwner = access.NeedsOwner || (isOwnTable && definition.Table.Cutover != config.CutoverInPlace)
		config.WalkMasters(definition.Table.Masters, func(master *config.Master) {
			if plan.MayNameTable(master.DB, master.Table, table) {
				texts = append(texts, listMasterSQL(master)...)
			}
		})
	}
	if isReadWhole || texts == nil {
		return access
	}
	names := slices.Concat(xslices.Map(texts, strings.ToLower), config.ExtractIdentifiers(strings.Join(texts, "\n")))
	for _, column := range table.Columns {
		if slices.Contains(table.Key, column) || slices.Contains(names, strings.ToLower(column.Name)) {
			access.Columns = append(access.Columns, column)
		}
	}
	return access
}

// listMasterSQL returns each column or expression of the job file that is evaluated on the master's table.
func listMasterSQL(master *config.Master) []string {
	texts := []string{master.Where}
	for _, pair := range slices.Concat(master.Match, master.Set) {
		texts = append(texts, pair.Value)
	}
	for _, nested := range master.Masters {
		for _, pair := range nested.Match {
			texts = append(texts, pair.Key)
		}
	}
	return texts
}
