package pgstate

import (
	"cmp"
	"context"
	"strings"

	"onesource/internal/postgres"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// typeReplacer expands the engine-neutral type names in the state's definitions.
var typeReplacer = strings.NewReplacer("$bytes", "bytea", "$text", "text")

// Check reports missing privileges on the state's schema, and a publication that would publish the state.
func (b *Backend) Check(ctx context.Context) error {
	fields := struct{ SubscriberSlots string }{SubscriberSlots: postgres.BuildSubscriberSlotsQuery("$2")}
	slotPrefix := cmp.Or(b.SlotPrefix, b.Prefix) + "_"
	return b.DB.QueryProblems(ctx, templates.Render("check_state_schema", fields), state.Schema, slotPrefix)
}

// AddTables gives the tables the owner of the epoch sequence, as another role may be the one that migrates.
func (b *Backend) AddTables(ctx context.Context, tx state.Querier, names, definitions []string) error {
	statements := xslices.Map(definitions, typeReplacer.Replace)
	for _, name := range names {
		table := b.QualifyName(name)
		fields := struct{ Table, EpochSequence string }{Table: table, EpochSequence: b.QualifyName(epochSequence)}
		setOwner := postgres.BuildDoBlock(templates.Render("copy_owner", fields))
		statements = append(statements, setOwner, b.BuildResetGrants(table))
	}
	for _, statement := range statements {
		if err := tx.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// ListTables returns the unqualified names of the tables of all jobs in the state's schema.
func (b *Backend) ListTables(ctx context.Context) ([]string, error) {
	const query = "SELECT relname FROM pg_class WHERE relnamespace = to_regnamespace($1) AND relkind = 'r'"
	return postgres.QueryStrings(ctx, b, query, state.Schema)
}

// CreateTables runs definitions, and resets the grants on every state table, in one transaction.
func (b *Backend) CreateTables(ctx context.Context, definitions []string) error {
	statements := []string{typeReplacer.Replace(strings.Join(definitions, ";\n"))}
	for _, name := range state.StateTables {
		statements = append(statements, b.BuildResetGrants(b.QualifyName(name)))
	}
	queue := struct{ Table string }{Table: b.QualifyName(state.QueueTable)}
	statements = append(statements, templates.Render("configure_queue", queue))
	_, err := b.DB.ExecScript(ctx, strings.Join(statements, ";\n"))
	return err
}

// DropSchema drops the job's epoch sequence and unused functions, and then the schema if that is empty.
func (b *Backend) DropSchema(ctx context.Context) error {
	fields := struct{ Schema, Prefix string }{Schema: state.Schema, Prefix: b.Prefix}
	statements := []string{
		"DROP SEQUENCE IF EXISTS " + b.QualifyName(epochSequence),
		postgres.BuildDoBlock(templates.Render("drop_unused_functions", fields)),
		postgres.BuildDoBlock(templates.Render("drop_empty_schema", fields)),
	}
	_, err := b.DB.ExecScript(ctx, strings.Join(statements, ";\n"))
	return err
}
