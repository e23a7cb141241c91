package plan

import (
	"context"
	"slices"
	"strconv"

	"onesource/internal/config"
	"onesource/internal/document"
	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/search"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
)

// addDocumentPipeline gives a rebuild a target of its own, so the live index stays current meanwhile.
func (b *builder) addDocumentPipeline(ctx context.Context, pipeline *Pipeline) error {
	current := pipeline.State
	definition := current.Definition.Document
	client, err := b.scope.Runtime.openClient[*search.Client](b.scope.Job, definition.Index.DB)
	if err != nil {
		return err
	}
	liveID := current.ID + "_" + strconv.Itoa(current.Generation)
	liveIndex := search.Index{Client: client, Name: definition.Index.Name}
	if current.RebuildIndex == "" {
		live, err := b.newDocumentWriter(ctx, pipeline, current, liveID, liveIndex)
		if err != nil {
			return err
		}
		b.addIndex(pipeline, current.Definition, live)
		return nil
	}

	successorIndex := search.Index{Client: client, Name: current.RebuildIndex}
	successor, err := b.newDocumentWriter(ctx, pipeline, current, current.GetSuccessorID(), successorIndex)
	if err != nil {
		return err
	}
	liveState := current
	liveState.Definition = chooseLiveDefinition(b.scope.Job, current)
	live, err := b.newDocumentWriter(ctx, pipeline, liveState, liveID, liveIndex)
	if errs.Is[*errs.Problem](err) {
		// The former definition no longer matches the tables, which may be the reason for the edit.
		liveState = current
		live, err = b.newDocumentWriter(ctx, pipeline, liveState, liveID, liveIndex)
	}
	if err != nil {
		return err
	}
	successor.Predecessor = live
	b.addIndex(pipeline, liveState.Definition, live)
	b.addIndex(pipeline, current.Definition, successor)
	return nil
}

// chooseLiveDefinition returns the definition that the live index follows during a rebuild.
// That is the former one, unless it reads a database that the job no longer streams for the pipeline, or has
// a processor that the job file no longer names.
func chooseLiveDefinition(job *config.Job, pipeline state.Pipeline) state.Definition {
	if pipeline.LiveDefinition == nil || !job.AllowsProcessor(pipeline.LiveDefinition) {
		return pipeline.Definition
	}
	former := state.Definition{Document: pipeline.LiveDefinition}
	streamed := ListDatabases(pipeline.Definition)
	for _, db := range ListDatabases(former) {
		if !slices.Contains(streamed, db) {
			return pipeline.Definition
		}
	}
	return former
}

func (b *builder) newDocumentWriter(
	ctx context.Context, pipeline *Pipeline, stored state.Pipeline, id string, index search.Index,
) (*document.Target, error) {
	if err := b.checkProcessor(stored.Definition.Document); err != nil {
		return nil, err
	}
	openTable := func(ctx context.Context, db, name string) (source.Reader, *schema.Table, error) {
		described, err := b.describeSourceTable(ctx, pipeline, stored.Definition.FindSourceTable(db, name))
		if err != nil {
			return nil, nil, err
		}
		return described.reader, described.table, nil
	}
	root, err := document.NewTree(ctx, stored.Definition.Document, openTable)
	if err != nil {
		return nil, err
	}
	processors := &b.scope.Runtime.Processors
	processors.HideVariables(b.scope.Job.ListVariableNames())
	return document.NewTarget(id, stored, root, index, b.scope.Store, processors)
}

// checkProcessor keeps whoever can write the state tables from running a program as onesource's user.
func (b *builder) checkProcessor(definition *config.Document) error {
	if b.scope.Job.AllowsProcessor(definition) {
		return nil
	}
	const hint = "Compare the two with onesource check. Either apply the job file with onesource backfill, " +
		"or put that processor in the job file and send SIGHUP to a running stream."
	const format = "pipeline %s has the processor %q, which %s does not give it; " +
		"only the local job file names a program"
	return errs.NewProblem(b.scope.Name, hint, format, definition.Ref(), definition.Processor[0], b.scope.Job.Path)
}

// addIndex makes writer the pipeline's main target, and the first of its Documents.
func (b *builder) addIndex(pipeline *Pipeline, definition state.Definition, writer *document.Target) {
	server := definition.Document.Index.DB
	t := &Target{
		Writer:         writer,
		Capabilities:   target.Capabilities{AllowsParallelWrites: true, BackfillStage: target.ExternalStage},
		ID:             writer.ID,
		Name:           server + "." + writer.Index.Name,
		Kind:           KindIndex,
		Pipeline:       pipeline,
		Server:         server,
		DefinitionHash: config.HashStrings(definition.Encode()),
	}
	b.addTarget(t)
	pipeline.Main = t
	pipeline.Documents = slices.Insert(pipeline.Documents, 0, writer)
	writer.HasBackfilledRows = hasBackfilledRows(t)
	writer.IsRegistered = t.State.ID != ""
	for _, node := range writer.Root.ListNodes() {
		watch := source.Watch{Table: node.Table, ParentMatch: node.Match, Query: new(node.GetQuery())}
		if node.Parent != nil && node.Parent.Table.DB == node.Table.DB {
			watch.Parent = node.Parent.Table
		}
		b.addWatch(watch, Feed{Target: t, Input: node.ID})
	}
}
