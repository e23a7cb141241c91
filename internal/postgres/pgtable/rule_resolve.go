package pgtable

import (
	"context"
	"errors"

	"onesource/internal/config"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
)

// NewRule resolves the pipeline spec against table and its masters. It reports every error that it finds.
func NewRule(
	ctx context.Context, backend *pgstate.Backend, table *schema.Table, spec *config.Table, open rule.OpenMasterFunc,
) (*Rule, error) {
	where, err := source.CompileCondition(ctx, backend.DB, table, spec.Where)
	problems := []error{err}
	r := &Rule{Table: table, backend: backend, where: where}
	for i := range spec.Masters {
		masterSpec := &spec.Masters[i]
		parentColumns, err := resolveSides(ctx, masterSpec, r.resolveBusinessSide)
		problems = append(problems, err)
		problems = append(problems, r.addMaster(ctx, masterSpec, nil, parentColumns, open))
	}
	problems = append(problems, r.checkOwnedColumns())
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	r.constraints, err = readConstraints(ctx, backend, table, r.ListOwnedColumns())
	return r, err
}

// resolveSides returns the parent's side of the match of spec. A column that is not found has no name.
func resolveSides(
	ctx context.Context, spec *config.Master, resolve func(context.Context, string) (matchColumn, error),
) ([]matchColumn, error) {
	var columns []matchColumn
	var problems []error
	for _, pair := range spec.Match {
		column, err := resolve(ctx, pair.Key)
		columns = append(columns, column)
		problems = append(problems, err)
	}
	return columns, errors.Join(problems...)
}

// addMaster adds the master spec, and then its nested masters.
// The order of the steps numbers the mirror's columns, so changing it would change the mirror's ID.
func (r *Rule) addMaster(
	ctx context.Context, spec *config.Master, parent *Master, parentColumns []matchColumn, open rule.OpenMasterFunc,
) error {
	masterTable, err := open(ctx, spec.DB, spec.Table)
	if err != nil {
		return err
	}
	where, err := source.CompileCondition(ctx, masterTable.DB, masterTable.Table, spec.Where)
	problems := []error{err}
	mirror := newMirror(r.backend, masterTable, where)
	master := &Master{
		Mirror:        mirror,
		ordinal:       len(r.Masters) + 1,
		parent:        parent,
		parentColumns: parentColumns,
		onNull:        spec.OnNull,
	}
	r.Masters = append(r.Masters, master)

	problems = append(problems, r.resolveAssignments(ctx, master, spec))
	problems = append(problems, resolveLinks(ctx, mirror, spec))
	problems = append(problems, r.resolveMatch(ctx, master, spec))
	problems = append(problems, r.checkMoneyFormat(ctx, mirror))
	mirror.assignID(spec.DB, spec.Table)
	problems = append(problems, mirror.reuseExistingID(ctx))
	master.Input = rule.HashInputID(mirror.ID, master.ordinal)

	for i := range spec.Masters {
		problems = append(problems, r.addMaster(ctx, &spec.Masters[i], master, mirror.links[i], open))
	}
	return errors.Join(problems...)
}

func (r *Rule) resolveAssignments(ctx context.Context, master *Master, spec *config.Master) error {
	mirror := master.Mirror
	var problems []error
	for _, pair := range spec.Set {
		column, columnErr := r.Table.FindOwnedColumn(pair.Key)
		masterColumn, masterErr := mirror.Master.ResolveColumn(ctx, pair.Value)
		if columnErr != nil || masterErr != nil {
			problems = append(problems, columnErr, masterErr)
			continue
		}
		master.addAssignment(column, masterColumn)
		problems = append(problems, r.checkAssignable(ctx, column, masterColumn, mirror.Master))
	}
	return errors.Join(problems...)
}

// resolveLinks adds the columns on which the nested masters of spec are matched to mirror.
func resolveLinks(ctx context.Context, mirror *Mirror, spec *config.Master) error {
	resolveLink := func(ctx context.Context, text string) (matchColumn, error) {
		column, err := mirror.Master.ResolveColumn(ctx, text)
		if err != nil {
			return matchColumn{}, err
		}
		return matchColumn{column: column, text: text}, checkLinkCollation(ctx, column, mirror.Master)
	}
	var problems []error
	for i := range spec.Masters {
		link, err := resolveSides(ctx, &spec.Masters[i], resolveLink)
		problems = append(problems, err)
		mirror.addLink(link)
	}
	return errors.Join(problems...)
}

func (r *Rule) resolveMatch(ctx context.Context, master *Master, spec *config.Master) error {
	mirror := master.Mirror
	var masterColumns []schema.Column
	var problems []error
	for i, pair := range spec.Match {
		parent := &master.parentColumns[i]
		masterColumn, err := mirror.Master.ResolveColumn(ctx, pair.Value)
		if err == nil && parent.column.Name != "" {
			if master.parent == nil && parent.column.IsText() && masterColumn.IsExactNumeric() {
				*parent = parent.convertToNumber(masterColumn)
			}
			masterColumn, err = convertForMatch(parent.column, masterColumn, mirror.Master)
			err = errors.Join(err, r.checkComparable(ctx, parent.column, mirror.Master))
		}
		masterColumns = append(masterColumns, masterColumn)
		problems = append(problems, err)
	}
	mirror.setMatch(masterColumns, master.parentColumns)
	return errors.Join(problems...)
}

func (r *Rule) checkOwnedColumns() error {
	return rule.CheckOwnedColumns(r.Table, r.ListOwnedColumns(), r.listMatchColumns())
}
