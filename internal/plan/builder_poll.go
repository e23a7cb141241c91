package plan

import (
	"context"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/pipe"
	"onesource/internal/poll"
	"onesource/internal/schema"
	"onesource/internal/source"
)

// transactionIDColumn changes with each write to a row of a PostgreSQL table, even one that restores its values.
var transactionIDColumn = schema.Column{Name: "xmin", SQL: "xmin", BaseType: "xid"}

// openReader returns the reader of a source that the graph has.
func (b *builder) openReader(db string) (source.Reader, error) {
	if poller, isPolled := b.graph.findSource(db).Changes.(*poll.Source); isPolled {
		return poller.NewReader(), nil
	}
	return b.scope.Runtime.OpenReader(b.scope.Job, db)
}

// describeTable describes a master or a document's table, which reader reads.
func (b *builder) describeTable(
	ctx context.Context, reader source.Reader, table config.SourceTable,
) (*schema.Table, error) {
	name := b.resolveRedirect(table.DB, table.Table)
	switch {
	case b.scope.Job.Databases[table.DB].Poll != "":
		return poll.DescribeTable(ctx, reader.(poll.Database), name, table.Polling)
	case len(table.Key) > 0:
		const hint = "Put poll back, or remove key and apply that with onesource backfill."
		return nil, errs.NewProblem(table.DB, hint, "%s is applied with key, which needs poll", table.Table)
	}
	return reader.DescribeTable(ctx, name)
}

// addPolledWatch tells a polled source which columns the watch depends on.
func (b *builder) addPolledWatch(poller *poll.Source, watchIndex int, watch source.Watch, feed Feed) {
	if writer, ok := feed.Target.Writer.(*pipe.Pipe); ok && feed.Target.Capabilities.IsMirror {
		watch.Query = new(writer.Source.(pipe.QueryReader).Query)
	}
	// The rule reads a business table by its own statements, which the source cannot repeat.
	if watch.Query == nil && b.scope.Job.Databases[watch.Table.DB].Engine == config.Postgres {
		watch.VersionColumns = []schema.Column{transactionIDColumn}
	}
	poller.AddWatch(watchIndex, watch)
}

// checkPolledBusinessTable refuses an applied pipeline whose database has been given poll since.
func (b *builder) checkPolledBusinessTable(table *config.Table) error {
	if table == nil || table.Cutover == config.CutoverInPlace || b.scope.Job.Databases[b.scope.Name].Poll == "" {
		return nil
	}
	return errs.NewProblem(b.scope.Name, "Remove poll, or tear the pipeline down.",
		"table %s has cutover %s, which needs the WAL, and the database has poll", table.Table, table.Cutover)
}
