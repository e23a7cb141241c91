package pgswap

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/xslices"
)

const createSuccessorsTask = "creation of materialized views and routines"

// Successors replaces the objects that the server cannot bind to another table: materialized views, and routines with
// a row type in their signature. Each gets a successor on the shadow table beforehand, so the swap only renames them.
type Successors struct {
	backend *pgstate.Backend
	pairs   []Pair
	// objects has each object after those that it uses.
	objects []replacedObject
}

// PlanSuccessors reads the objects that a swap of pairs replaces. It changes nothing.
func PlanSuccessors(ctx context.Context, backend *pgstate.Backend, pairs []Pair) (*Successors, error) {
	successors := &Successors{backend: backend, pairs: pairs}
	objects, err := successors.readObjects(ctx)
	successors.objects = objects
	return successors, err
}

// IsEmpty reports whether the swap replaces nothing but its tables.
func (s *Successors) IsEmpty() bool { return len(s.objects) == 0 }

func (s *Successors) readObjects(ctx context.Context) ([]replacedObject, error) {
	shadowOIDs := xslices.Map(s.pairs, func(p Pair) uint32 { return p.ShadowTarget.ID })
	return postgres.QueryCatalog[replacedObject](ctx, s.backend.DB, renderStatic("list_replaced_objects"),
		formatOIDs(s.listLiveOIDs()), formatOIDs(shadowOIDs), formatNamePrefix(s.backend, successorInfix))
}

func (s *Successors) listLiveOIDs() []uint32 {
	return xslices.Map(s.pairs, func(p Pair) uint32 { return p.LiveTable().ID })
}

// rereadObjects returns the objects with their present versions, or ErrStale if anything else has changed.
func (s *Successors) rereadObjects(ctx context.Context) ([]replacedObject, error) {
	objects, err := s.readObjects(ctx)
	if err != nil {
		return nil, err
	}
	if !slices.EqualFunc(objects, s.objects, hasEqualDefinition) {
		return nil, fmt.Errorf("%w: concurrent DDL changed a materialized view or a routine", ErrStale)
	}
	return objects, nil
}

func hasEqualDefinition(a, b replacedObject) bool {
	if a.Contents != nil && b.Contents != nil {
		contents := *a.Contents
		contents.Version = b.Contents.Version
		a.Contents = &contents
	}
	return reflect.DeepEqual(a, b)
}

// filterObjects returns the objects of each kind in turn.
func (s *Successors) filterObjects(kinds ...objectKind) []replacedObject {
	var objects []replacedObject
	for _, kind := range kinds {
		for _, object := range s.objects {
			if object.Kind == kind {
				objects = append(objects, object)
			}
		}
	}
	return objects
}

func (s *Successors) listOIDs(kinds ...objectKind) []uint32 {
	return xslices.Map(s.filterObjects(kinds...), func(o replacedObject) uint32 { return o.ID })
}

// Create creates the successors, with no rows. It pauses the application once, within budget.
// Nothing else may be using the shadow tables.
func (s *Successors) Create(ctx context.Context, budget *PauseBudget) error {
	request := lockRequest{
		task:             createSuccessorsTask,
		oids:             slices.Concat(s.listLiveOIDs(), s.listOIDs(kindMaterializedView)),
		conflictingModes: readWriteLockModes,
	}
	err := budget.retryOnLockTimeout(ctx, s.backend, request, func(timeouts attemptTimeouts) error {
		return s.newAttempt(timeouts).run(ctx, s.backend, budget, func(postgres.Conn) error { return nil })
	})
	if err != nil {
		return err
	}
	// Renaming the originals has changed their versions. Any later change is a REFRESH that Load may have missed.
	s.objects, err = s.rereadObjects(ctx)
	return err
}

func (s *Successors) newAttempt(timeouts attemptTimeouts) lockedAttempt {
	var tables []string
	for _, pair := range s.pairs {
		tables = append(tables, pair.ShadowTarget.QuoteName(), pair.LiveTable().SQL)
	}
	return lockedAttempt{
		task:       createSuccessorsTask,
		setupSQL:   renderMaintenanceLock(tables...),
		prepareSQL: renderStatic("successors_settings") + ";\n" + timeouts.renderSettings(),
		lockedSQL:  renderDoBlock("successors_create", s.buildCreateSections()) + ";\nCOMMIT",
	}
}

// buildCreateSections exchanges the names for the length of one transaction, so that each definition binds to the
// shadow tables as the server printed it. A routine is renamed only while the types in its signature have their names.
func (s *Successors) buildCreateSections() []section {
	routinesFirst := s.filterObjects(kindRoutine, kindMaterializedView)
	routinesLast := s.filterObjects(kindMaterializedView, kindRoutine)
	var exchanges, reversals, definitions []string
	for _, pair := range s.pairs {
		liveName := pair.LiveTable().Name
		exchanges = append(exchanges,
			pair.renderRename(liveName, pair.getTemporaryName()), pair.renderRename(pair.ShadowTarget.Name, liveName))
		reversals = append(reversals,
			pair.renderRename(liveName, pair.ShadowTarget.Name), pair.renderRename(pair.getTemporaryName(), liveName))
	}
	for _, object := range s.objects {
		if object.Kind != kindIndex {
			definitions = append(definitions, object.Statements...)
		}
	}
	return []section{{
		Comment:    "Free the original names, and give each shadow table the name of its live table.",
		Statements: slices.Concat(xslices.Map(routinesFirst, replacedObject.renderRetireOriginal), exchanges),
	}, {
		Comment:    "Create the successors, which bind to the shadow tables.",
		Statements: definitions,
	}, {
		Comment: "Give the successors their temporary names, and restore every other name.",
		Statements: slices.Concat(
			xslices.Map(routinesFirst, replacedObject.renderHideSuccessor),
			reversals,
			xslices.Map(routinesLast, replacedObject.renderRestoreOriginal)),
	}}
}

// loadStep is one transaction of Load.
type loadStep struct {
	object replacedObject
	sql    string
}

func (s *Successors) buildLoadSteps() []loadStep {
	var steps, analyzeSteps []loadStep
	for _, object := range s.objects {
		if object.Kind == kindIndex {
			steps = append(steps, loadStep{object: object, sql: strings.Join(object.Statements, ";\n")})
		}
		if object.Contents != nil {
			steps = append(steps, loadStep{object: object, sql: object.renderLoad()})
			analyze := "ANALYZE " + object.qualifyName(object.SuccessorName)
			analyzeSteps = append(analyzeSteps, loadStep{object: object, sql: analyze})
		}
	}
	return slices.Concat(steps, analyzeSteps)
}

// Load populates and indexes the successors of materialized views. It blocks no read or write of the application.
func (s *Successors) Load(ctx context.Context) error {
	// A query gets this SQLSTATE from a materialized view that is not populated.
	const objectNotInPrerequisiteState = "55000"
	for _, step := range s.buildLoadSteps() {
		name := step.object.String()
		slog.InfoContext(ctx, "building a successor on the shadow table", "db", s.backend.DB.Name, "object", name)
		err := s.backend.ExecDDL(ctx, step.sql)
		isRefused := errs.Is[*errs.RowError](err) || errs.Is[*errs.Problem](err)
		if isRefused || postgres.GetSQLState(err) == objectNotInPrerequisiteState {
			return errs.NewProblem(s.backend.DB.Name,
				"Fix its definition or the rows that it reads, drop it, or use cutover: in_place.",
				"cannot build %s from the rows that the swap would make live: %v", name, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// buildSwapSteps returns the steps that give each successor its original's name.
// An original is dropped only after the swap, as a statement that waits for the swap may have resolved its OID.
func (s *Successors) buildSwapSteps() []step {
	var steps []step
	for _, object := range s.objects {
		if object.Contents != nil {
			steps = append(steps,
				step{Stage: stageMarkStale, SQL: object.renderMarkStale(s.backend)},
				step{Stage: stagePostSwap, Ordinal: ordinalRefresh, SQL: object.renderRefreshStale(s.backend)})
		}
	}
	for _, object := range s.filterObjects(kindRoutine, kindMaterializedView, kindIndex) {
		steps = append(steps, step{Stage: stageRetireOriginals, SQL: object.renderRetireOriginal()})
	}
	for _, object := range s.filterObjects(kindIndex, kindMaterializedView, kindRoutine) {
		steps = append(steps, step{Stage: stagePromoteSuccessors, SQL: object.renderPromoteSuccessor()})
	}
	return steps
}
