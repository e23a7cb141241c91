package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"onesource/internal/config"
	"onesource/internal/plan"
	"onesource/internal/postgres/pgtable"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
)

// CreatedObject is something that onesource creates on a server.
type CreatedObject struct {
	DB          string `json:"db"`
	Description string `json:"what"`
	// Bytes is the disk space that a shadow table needs, and otherwise zero.
	Bytes int64 `json:"bytes,omitempty"`
}

// ListCreatedObjects covers the selected pipelines. It changes nothing.
func ListCreatedObjects(ctx context.Context, graph *plan.Graph) ([]CreatedObject, error) {
	scope := graph.Scope
	stateTables := fmt.Sprintf("tables %s.%s_*, for state and history", state.Schema, scope.Store.Prefix)
	objects := []CreatedObject{{DB: scope.StateDB, Description: stateTables}}
	for _, src := range graph.Sources {
		for _, description := range src.Changes.ListCreatedObjects() {
			objects = append(objects, CreatedObject{DB: src.DB, Description: description})
		}
	}
	targets, _ := graph.ListTargets(graph.ListSelected()...) // Check reports stopped pipelines
	for _, t := range targets {
		name := strings.TrimPrefix(t.Name, t.Server+".")
		object := CreatedObject{DB: t.Server, Description: string(t.Kind) + " " + name}
		switch t.Capabilities.BackfillStage {
		case target.NoBackfill:
			continue
		case target.MirrorStage:
			object.DB = scope.Name
			object.Description = fmt.Sprintf("table %s, the mirror of %s", scope.Store.QualifyName(t.ID), t.Name)
		case target.ShadowStage:
			size, err := t.Pipeline.Rule.MeasureSize(ctx)
			if err != nil {
				return objects, err
			}
			object.Bytes = size
		case target.ExternalStage:
		}
		objects = append(objects, object)
	}
	for _, pipeline := range graph.ListSelected() {
		if table := pipeline.State.Definition.Table; table != nil && table.OnWrite == config.OnWriteCorrect {
			description := "the trigger of on_write on " + table.Table + ", from its cutover on"
			objects = append(objects, CreatedObject{DB: scope.Name, Description: description})
		}
	}
	return objects, nil
}

// MigrationNote tells the application's developers how to run a schema migration that would otherwise fail.
type MigrationNote struct {
	DB   string `json:"db"`
	Text string `json:"text"`
}

const (
	replicaIdentityNote = "PostgreSQL refuses UPDATE and DELETE on a published table that has no replica identity. " +
		"A migration that drops a table's key and then updates rows must run ALTER TABLE ... REPLICA IDENTITY FULL " +
		"first, and set the identity back once the new key exists."
	dependencyNoteFormat = "Like %s, its copy %s depends on %s. A migration that drops one of those, " +
		"as the usual change of an enum does, must first run each of its ALTER TABLE statements on %[2]s too."
)

// ListMigrationNotes covers the selected pipelines. It changes nothing.
func ListMigrationNotes(ctx context.Context, graph *plan.Graph) ([]MigrationNote, error) {
	var notes []MigrationNote
	for _, src := range graph.Sources {
		if _, ok := src.Changes.(source.Publisher); ok {
			notes = append(notes, MigrationNote{DB: src.DB, Text: replicaIdentityNote})
		}
	}
	for _, pipeline := range graph.ListSelected() {
		text, err := describeShadowDependencies(ctx, graph.Scope, pipeline)
		if err != nil {
			return nil, err
		}
		if text != "" {
			notes = append(notes, MigrationNote{DB: graph.Scope.Name, Text: text})
		}
	}
	return notes, nil
}

// describeShadowDependencies returns "" unless the pipeline has a shadow table that depends on other objects.
func describeShadowDependencies(ctx context.Context, scope *plan.Scope, pipeline *plan.Pipeline) (string, error) {
	isRunningTable := pipeline.Err == nil && pipeline.Rule != nil
	if !isRunningTable || pipeline.State.Definition.Table.Cutover == config.CutoverInPlace {
		return "", nil
	}
	shadow := scope.NewShadowTable(pipeline.State)
	if pipeline.State.Phase == state.Finished {
		// After finish, the old table may have been dropped or replaced.
		existing, _ := shadow.FindTable(ctx)
		if existing == nil {
			return "", nil
		}
	}
	dependencies, err := pgtable.ListDependencies(ctx, scope.Postgres, pipeline.Table())
	if err != nil || len(dependencies) == 0 {
		return "", err
	}
	slices.Sort(dependencies)
	return fmt.Sprintf(dependencyNoteFormat, pipeline.Table().Name, shadow.Name, strings.Join(dependencies, ", ")), nil
}
