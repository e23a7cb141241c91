package plan

import (
	"context"
	"slices"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/state"
)

// The first letter of an id tells what it belongs to. The id of a pipeline's target starts with the pipeline's.
const (
	tableIDPrefix    = "t"
	documentIDPrefix = "d"
	// MirrorIDPrefix starts the id of every mirror.
	MirrorIDPrefix = "m"
)

// FormatOldTableID returns the id of the target that keeps a pipeline's old table ready for a rollback.
func FormatOldTableID(pipeline state.Pipeline) string {
	return pipeline.ID + "_old"
}

// assignIDs gives each pipeline of the job file its id. A table keeps its id when it is renamed.
func (s *Scope) assignIDs(ctx context.Context, stored []state.Pipeline) ([]ConfiguredPipeline, error) {
	definitions := s.ListDefinitions()
	ids := make([]string, len(definitions))
	// Renamed tables go first, as a new table may have taken a name from which their id was derived.
	for i, definition := range definitions {
		if definition.Table == nil || len(stored) == 0 || findIDByName(stored, definition) != "" {
			continue
		}
		id, err := s.findRenamedID(ctx, stored, definition.Table.Table)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(ids, id) {
			ids[i] = id
		}
	}
	// Documents with their stored id template go next, so that none takes the id of a pipeline that the file lacks.
	for i, definition := range definitions {
		if definition.Document != nil {
			ids[i] = findDocumentID(stored, definition.Document)
		}
	}
	configured := make([]ConfiguredPipeline, len(definitions))
	for i, definition := range definitions {
		switch {
		case ids[i] != "":
		case definition.Table != nil:
			ids[i] = chooseTableID(definition, ids, stored)
		default:
			ids[i] = chooseDocumentID(definition.Document, ids, definitions[:i])
		}
		configured[i] = ConfiguredPipeline{ID: ids[i], Definition: definition}
	}
	return configured, nil
}

func findIDByName(stored []state.Pipeline, definition state.Definition) string {
	for _, pipeline := range stored {
		if pipeline.Definition.Table != nil && pipeline.Definition.Ref() == definition.Ref() {
			return pipeline.ID
		}
	}
	return ""
}

// findDocumentID returns the id of the stored pipeline that has the table, index and id template of document, or "".
func findDocumentID(stored []state.Pipeline, document *config.Document) string {
	for _, pipeline := range stored {
		other := pipeline.Definition.Document
		if other != nil && other.HasSameRoute(document) && other.ID == document.ID {
			return pipeline.ID
		}
	}
	return ""
}

// chooseDocumentID gives the first pipeline of a table and an index an id that does not depend on its id template,
// so that template can be edited.
func chooseDocumentID(document *config.Document, takenIDs []string, earlier []state.Definition) string {
	id := documentIDPrefix + config.HashStrings(document.Table, document.Index.DB, document.Index.Name)
	hasSameRoute := func(other state.Definition) bool {
		return other.Document != nil && other.Document.HasSameRoute(document)
	}
	// One table may give several kinds of document in one index.
	if slices.Contains(takenIDs, id) || slices.ContainsFunc(earlier, hasSameRoute) {
		return documentIDPrefix + config.HashStrings(id, document.ID)
	}
	return id
}

// chooseTableID skips an id that belongs to another stored table, which once had this one's name.
func chooseTableID(definition state.Definition, takenIDs []string, stored []state.Pipeline) string {
	isTaken := func(id string) bool {
		return slices.Contains(takenIDs, id) || slices.ContainsFunc(stored, func(pipeline state.Pipeline) bool {
			return pipeline.ID == id && pipeline.Definition.Ref().Table != definition.Table.Table
		})
	}
	id := findIDByName(stored, definition)
	if id == "" {
		id = tableIDPrefix + config.HashStrings(definition.Table.Table)
	}
	for isTaken(id) {
		id = tableIDPrefix + config.HashStrings(id)
	}
	return id
}

func (s *Scope) hasTable(ref config.TableRef) bool {
	return slices.ContainsFunc(s.Job.Tables, func(table config.Table) bool {
		return table.DB == ref.DB && table.Table == ref.Table
	})
}

// findRenamedID returns the id of the stored pipeline whose table the job file now calls name, or "" if there is none.
func (s *Scope) findRenamedID(ctx context.Context, stored []state.Pipeline, name string) (string, error) {
	table, err := s.getTableEngine().DescribeTable(ctx, name)
	if errs.Is[*errs.Problem](err) {
		return "", nil // the builder reports it
	}
	if err != nil {
		return "", err
	}
	for _, pipeline := range stored {
		if pipeline.Definition.Table == nil {
			continue
		}
		hasName := pipeline.Names.Schema == table.Schema && GetLiveTableName(pipeline) == table.Name
		// If the job file has both names, it lists one table twice, which the builder reports.
		isListed := s.hasTable(config.TableRef{DB: s.Name, Table: pipeline.Definition.Table.Table})
		isOtherSpelling := hasName && !isListed
		isRenamed := !hasName && table.ID != 0 && pipeline.Identity.TableID == table.ID
		if isOtherSpelling || isRenamed {
			return pipeline.ID, nil
		}
	}
	return "", nil
}
