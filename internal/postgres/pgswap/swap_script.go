package pgswap

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/postgres/pgtable"
	"onesource/internal/state"
)

// step is one statement of a swap. Steps run in the order of Stage and then Ordinal.
type step struct {
	Stage   int    `json:"stage"`
	Ordinal int    `json:"ordinal"`
	SQL     string `json:"sql"`
}

// sql/swap_steps.sql generates the steps from stageDetach, from stageAttach and of stagePostSwap.
const (
	stageDropTriggers      = 1
	stageDetach            = 10
	stageMarkStale         = 20
	stageRetireOriginals   = 21
	stageRename            = 40
	stagePromoteSuccessors = 45
	stageAttach            = 50
	stageFinalRename       = 70
	stageGuard             = 80
	stageCutoverTime       = 85
	stagePostSwap          = 90
)

// ordinalRefresh follows the other steps of stagePostSwap.
const ordinalRefresh = 2

// Script swaps one or more pairs in one transaction.
type Script struct {
	// PostSwapStatements must run after the commit, with RunPostSwapStatement. They are idempotent.
	PostSwapStatements []string

	backend *pgstate.Backend
	pairs   []Pair
	// replacedOIDs holds the materialized views, indexes and routines that have successors.
	replacedOIDs []uint32
	// relations holds the live tables and the relations that are linked to them.
	relations []relation
	// steps holds the statements that run under the locks, in order.
	steps       []step
	fingerprint string
}

// PrepareScript generates the script from the catalog. It takes no exclusive lock and changes nothing.
// It fails with ErrStale if successors is outdated, and Run does if the catalog changes in between.
func PrepareScript(ctx context.Context, successors *Successors) (*Script, error) {
	backend := successors.backend
	pairs := successors.pairs
	script := &Script{
		backend:      backend,
		pairs:        pairs,
		replacedOIDs: successors.listOIDs(kindMaterializedView, kindIndex, kindRoutine),
	}
	for _, pair := range pairs {
		relations, err := postgres.QueryCatalog[relation](ctx, backend.DB, renderStatic("list_locked_relations"),
			postgres.FormatOID(pair.LiveTable().ID), state.Schema)
		if err != nil {
			return nil, err
		}
		script.relations = appendMissing(script.relations, relations)
	}
	// The fingerprint is read before the steps, so that DDL between the two reads makes the script stale.
	fingerprint, err := postgres.QueryValue(ctx, backend.DB, script.renderFingerprintQuery())
	if err != nil {
		return nil, err
	}
	script.fingerprint = fingerprint
	if _, err := successors.rereadObjects(ctx); err != nil {
		return nil, err
	}
	steps := successors.buildSwapSteps()
	for _, pair := range pairs {
		moveSteps, err := readMoveSteps(ctx, backend, pair)
		if err != nil {
			return nil, err
		}
		// A foreign key or view that links two of the tables is listed for both.
		steps = appendMissing(steps, moveSteps)
		steps = append(steps, buildFixedSteps(backend, pair)...)
	}
	script.setSteps(steps)
	return script, nil
}

// appendMissing appends the candidates that elements did not contain before the call.
func appendMissing[T comparable](elements, candidates []T) []T {
	existing := elements
	for _, candidate := range candidates {
		if !slices.Contains(existing, candidate) {
			elements = append(elements, candidate)
		}
	}
	return elements
}

type swapStepsFields struct {
	IndexQuery    string
	HasRowFilters bool
}

// readMoveSteps returns the steps that move the live table's dependent objects to the shadow table.
func readMoveSteps(ctx context.Context, backend *pgstate.Backend, pair Pair) ([]step, error) {
	version, err := backend.DB.ReadVersion(ctx)
	if err != nil {
		return nil, err
	}
	query := templates.Render("swap_steps", swapStepsFields{
		IndexQuery:    pgtable.IndexesQuery,
		HasRowFilters: version >= postgres15,
	})
	return postgres.QueryCatalog[step](ctx, backend.DB, query,
		postgres.FormatOID(pair.LiveTable().ID), postgres.FormatOID(pair.ShadowTarget.ID), state.Schema)
}

// buildFixedSteps returns the steps that do not depend on the catalog: the renames, and onesource's own triggers.
// In a redirect, the shadow table has the live table's name only while the dependent objects bind to it.
func buildFixedSteps(backend *pgstate.Backend, pair Pair) []step {
	liveTable := pair.LiveTable()
	renameTable := func(stage int, oldName, newName string) step {
		return step{Stage: stage, SQL: pair.renderRename(oldName, newName)}
	}
	temporaryName := pair.getTemporaryName()
	retiredName, successorName := pair.GetFinalNames()
	steps := []step{
		{Stage: stageDropTriggers, SQL: renderGuardDrop(pair)},
		{Stage: stageDropTriggers, SQL: newSyncObjects(backend, pair.TargetID).renderDrop()},
		renameTable(stageRename, liveTable.Name, temporaryName),
		renameTable(stageRename, pair.ShadowTarget.Name, liveTable.Name),
	}
	if pair.IsRedirect {
		steps = append(steps, renameTable(stageFinalRename, liveTable.Name, successorName))
	}
	return append(steps,
		renameTable(stageFinalRename, temporaryName, retiredName),
		step{Stage: stageGuard, SQL: renderGuardAttach(backend, pair)})
}

// setSteps sorts the steps, and separates those that run after the commit.
func (s *Script) setSteps(steps []step) {
	slices.SortStableFunc(steps, func(a, b step) int {
		return cmp.Or(cmp.Compare(a.Stage, b.Stage), cmp.Compare(a.Ordinal, b.Ordinal))
	})
	for _, step := range steps {
		if step.Stage == stagePostSwap {
			s.PostSwapStatements = append(s.PostSwapStatements, s.applyFinalNames(step.SQL))
			continue
		}
		step.SQL = strings.TrimRight(step.SQL, "; \n")
		s.steps = append(s.steps, step)
	}
}

// applyFinalNames makes a post-swap statement about a redirected table name that table's successor.
func (s *Script) applyFinalNames(statement string) string {
	for _, pair := range s.pairs {
		if !pair.IsRedirect {
			continue
		}
		index := slices.IndexFunc(s.relations, func(r relation) bool { return r.ID == pair.LiveTable().ID })
		for _, command := range []string{"ALTER TABLE ", "ANALYZE "} {
			rest, hasPrefix := strings.CutPrefix(statement+" ", command+s.relations[index].Name+" ")
			if hasPrefix {
				return command + pair.ShadowTarget.QuoteName() + " " + rest
			}
		}
	}
	return statement
}

// AddCutoverTimeUpdate makes the script save the pipelines' cutover time under its locks, after every earlier write.
func (s *Script) AddCutoverTimeUpdate(pipelineIDs []string) {
	sql := templates.Render("update_cutover_time", struct{ PipelinesTable, Column, JSONKey, PipelineIDs string }{
		PipelinesTable: s.backend.QualifyName(state.PipelinesTable),
		Column:         state.PipelineColumn,
		JSONKey:        state.CutoverTimeKey,
		PipelineIDs:    postgres.QuoteLiteral(postgres.FormatTextArray(pipelineIDs)),
	})
	s.steps = append(s.steps, step{Stage: stageCutoverTime, SQL: sql})
}

func (s *Script) renderFingerprintQuery() string {
	oids := listOIDs(slices.DeleteFunc(slices.Clone(s.relations), relation.isMaterializedView))
	for _, pair := range s.pairs {
		oids = append(oids, pair.ShadowTarget.ID)
	}
	formatConstant := func(oids []uint32) string { return "'" + formatOIDs(oids) + "'::oid[]" }
	fields := struct{ OIDs, ReplacedOIDs, AllOIDs string }{
		OIDs:    formatConstant(oids),
		AllOIDs: formatConstant(slices.Concat(oids, s.replacedOIDs)),
	}
	if len(s.replacedOIDs) > 0 {
		fields.ReplacedOIDs = formatConstant(s.replacedOIDs)
	}
	return templates.Render("catalog_fingerprint", fields)
}

// section is a commented group of consecutive steps in sql/sections.sql.
type section struct {
	Comment    string
	Statements []string
}

func describeStage(stage int) string {
	switch {
	case stage < stageDetach:
		return "Drop the sync triggers, and any guard trigger of an earlier swap."
	case stage < stageMarkStale:
		return "Detach the dependent objects from the live tables, and exchange the index names."
	case stage < stageRetireOriginals:
		return "Mark the materialized views that need a refresh after the swap."
	case stage < stageRename:
		return "Retire the materialized views and routines that have successors. They are dropped after the swap."
	case stage < stagePromoteSuccessors:
		return "Give each shadow table the name of its live table."
	case stage < stageAttach:
		return "Give each successor the name of its original."
	case stage < stageFinalRename:
		return "Recreate the dependent objects, which now bind to the shadow tables."
	case stage < stageGuard:
		return "Assign the final names."
	case stage < stageCutoverTime:
		return "Make the retired tables reject writes."
	default:
		return "Save the cutover time."
	}
}

func groupSteps(steps []step) []section {
	var sections []section
	for _, step := range steps {
		comment := describeStage(step.Stage)
		if len(sections) == 0 || sections[len(sections)-1].Comment != comment {
			sections = append(sections, section{Comment: comment})
		}
		last := &sections[len(sections)-1]
		last.Statements = append(last.Statements, step.SQL)
	}
	return sections
}
