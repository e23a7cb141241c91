package plan

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgswap"
	"onesource/internal/schema"
	"onesource/internal/state"
)

const shadowSuffix = "_new"

// GetLiveTableName returns the table that the application uses in the pipeline's phase.
func GetLiveTableName(pipeline state.Pipeline) string {
	if isRedirected(pipeline) {
		return pipeline.Names.Shadow
	}
	return pipeline.Names.Table
}

// getShadowTableName returns the table that the application does not use, or "" for in_place.
func getShadowTableName(pipeline state.Pipeline) string {
	switch {
	case pipeline.Definition.Table.Cutover == config.CutoverInPlace:
		return ""
	case pipeline.Phase == state.BeforeCutover:
		return pipeline.Names.Shadow
	case isRedirected(pipeline):
		return pipeline.Names.Table
	default:
		return pipeline.Names.Retired
	}
}

// HasNewTable reports whether the pipeline has a shadow table that the application has never used.
func HasNewTable(pipeline state.Pipeline) bool {
	isTable := pipeline.Definition.Table != nil
	return isTable && pipeline.Phase == state.BeforeCutover && getShadowTableName(pipeline) != ""
}

func isRedirected(pipeline state.Pipeline) bool {
	table := pipeline.Definition.Table
	return table != nil && table.Cutover == config.CutoverRedirect && pipeline.Phase != state.BeforeCutover
}

// proposeDefinition gives pipeline a definition from the job file, and the table names that follow from it.
func (s *Scope) proposeDefinition(ctx context.Context, pipeline *state.Pipeline, definition state.Definition) error {
	former := pipeline.Definition
	pipeline.Definition = definition
	pipeline.Phase = cmp.Or(pipeline.Phase, state.BeforeCutover)
	if definition.Table == nil {
		if former.Document != nil && former.Document.ID != definition.Document.ID {
			pipeline.FormerID = &former.Document.ID
		}
		return nil
	}

	table := definition.Table
	isCutOver := pipeline.Phase != state.BeforeCutover
	if isCutOver && (table.Cutover != former.Table.Cutover || table.NewTable != former.Table.NewTable) {
		return errs.NewProblem(s.Name, "Put them back as they were.",
			"table %s has been cut over, so cutover and new_table cannot change", table.Table)
	}
	if pipeline.Identity.TableID != 0 {
		if err := s.followRename(ctx, pipeline); err != nil {
			return err
		}
	}
	if isCutOver {
		return nil
	}
	return s.chooseTableNames(ctx, table, &pipeline.Names)
}

func (s *Scope) chooseTableNames(ctx context.Context, definition *config.Table, names *state.TableNames) error {
	if names.Table == "" {
		table, err := s.getTableEngine().DescribeTable(ctx, definition.Table)
		if err != nil {
			return err
		}
		names.Schema = table.Schema
		names.Table = table.Name
	}
	names.Shadow = ""
	names.Retired = ""
	if definition.Cutover == config.CutoverInPlace {
		return nil
	}
	names.Shadow = chooseShadowName(definition, names.Schema, names.Table)
	retired, err := pgswap.ChooseRetiredName(ctx, s.Postgres, names.Schema, names.Table)
	if err != nil {
		return err
	}
	names.Retired = retired

	isTooLong := config.AppendSuffix(names.Shadow, "") != names.Shadow
	isInOtherSchema := definition.NewTable != "" && strings.Contains(names.Shadow, ".")
	if names.Shadow == names.Table || isTooLong || isInOtherSchema {
		return errs.NewProblem(s.Name, "Give it a name of its own, of at most 63 bytes, in the same schema.",
			"table %s: new_table cannot be %s", definition.Table, names.Shadow)
	}
	return nil
}

func chooseShadowName(definition *config.Table, schemaName, tableName string) string {
	configured := strings.TrimPrefix(definition.NewTable, schemaName+".")
	return cmp.Or(configured, config.AppendSuffix(tableName, shadowSuffix))
}

// followRename updates the stored names if the job file refers to the pipeline's table by a new name.
func (s *Scope) followRename(ctx context.Context, pipeline *state.Pipeline) error {
	definition := pipeline.Definition.Table
	table, err := s.getTableEngine().DescribeTable(ctx, definition.Table)
	if errs.Is[*errs.Problem](err) {
		return nil // a redirected table may have been dropped; otherwise the builder reports it
	}
	if err != nil {
		return err
	}
	names := &pipeline.Names
	hasStoredName := table.Schema == names.Schema && table.Name == GetLiveTableName(*pipeline)
	if hasStoredName || table.ID != pipeline.Identity.TableID {
		return nil
	}
	const nameQuery = "SELECT relname FROM pg_class WHERE oid = $1::oid"
	shadowName, err := postgres.QueryValue(ctx, s.Postgres.DB, nameQuery, fmt.Sprint(pipeline.ShadowTableID))
	if err != nil {
		return err
	}
	names.Schema = table.Schema
	names.Table = table.Name
	switch {
	case pipeline.Phase == state.BeforeCutover || definition.Cutover == config.CutoverInPlace:
	case isRedirected(*pipeline):
		names.Shadow = table.Name
		names.Table = cmp.Or(shadowName, table.Name)
	default:
		names.Retired = cmp.Or(shadowName, names.Retired)
		names.Shadow = chooseShadowName(definition, table.Schema, table.Name)
	}
	return nil
}

// MayNameTable reports whether db and name of the job file can refer to table. It is for a definition that need not
// resolve, and ignores the schema.
func MayNameTable(db, name string, table *schema.Table) bool {
	unquoted := strings.ToLower(strings.ReplaceAll(name, `"`, ""))
	tableName := strings.ToLower(table.Name)
	return db == table.DB && (unquoted == tableName || strings.HasSuffix(unquoted, "."+tableName))
}
