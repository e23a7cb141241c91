package pgstate

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/rule"
	"onesource/internal/state"
)

// A job declares the columns that it sets in the comment of its table of pipelines, which every role can read.

// lockClaimsSQL serializes the claims of all jobs in the database.
const lockClaimsSQL = "SELECT pg_advisory_xact_lock(hashtext('" + state.Schema + "'), 1)"

var (
	listOtherJobsSQL     = renderFixed("list_other_jobs")
	listRelatedTablesSQL = renderFixed("list_related_tables")
)

// claim says that a job sets columns of a table. Its JSON encoding is stored.
type claim struct {
	Schema string `json:"schema"`
	// Tables holds the table's name, and that of its shadow table, which a redirect makes the live one.
	Tables []string `json:"tables"`
	// Columns are in lower case, as a job file may spell a name in either.
	Columns []string `json:"columns"`
}

// otherJob is a row of sql/list_other_jobs.sql.
type otherJob struct {
	Prefix     string
	Comment    string
	IsReadable bool
}

// tableName is a row of sql/list_related_tables.sql.
type tableName struct {
	Schema string
	Name   string
}

func listClaims(pipelines []state.Pipeline) []claim {
	claims := []claim{}
	for _, pipeline := range pipelines {
		if pipeline.Definition.Table == nil || pipeline.Names.Table == "" {
			continue
		}
		owned := claim{Schema: pipeline.Names.Schema, Tables: []string{pipeline.Names.Table}}
		if pipeline.Names.Shadow != "" {
			owned.Tables = append(owned.Tables, pipeline.Names.Shadow)
		}
		owned.Columns = rule.ListSetColumns(pipeline.Definition.Table)
		claims = append(claims, owned)
	}
	slices.SortStableFunc(claims, func(a, b claim) int {
		return strings.Compare(a.Schema+"."+a.Tables[0], b.Schema+"."+b.Tables[0])
	})
	return claims
}

// CheckColumns returns a Problem for each column that both pipelines and another job set. It changes nothing.
func (b *Backend) CheckColumns(ctx context.Context, pipelines []state.Pipeline) error {
	jobs, err := postgres.QueryCatalog[otherJob](ctx, b, listOtherJobsSQL, state.Schema, b.Prefix)
	if len(jobs) == 0 || err != nil {
		return err
	}

	var problems []error
	claimsByJob := make([][]claim, len(jobs))
	for i, job := range jobs {
		claimsByJob[i], err = b.readClaims(ctx, job)
		problems = append(problems, err)
	}
	for _, own := range listClaims(pipelines) {
		related, err := postgres.QueryCatalog[tableName](ctx, b, listRelatedTablesSQL, own.Schema, own.Tables[0])
		if err != nil {
			return err
		}
		related = append(related, tableName{Schema: own.Schema, Name: own.Tables[0]})
		for i, job := range jobs {
			for _, column := range findSharedColumns(own, related, claimsByJob[i]) {
				problems = append(problems, rule.NewClaimProblem(b.DB.Name, own.Tables[0], column, job.Prefix))
			}
		}
	}
	return errors.Join(problems...)
}

// readClaims reads the pipelines of a job that has not declared its columns, as one of state format 1 has not.
func (b *Backend) readClaims(ctx context.Context, job otherJob) ([]claim, error) {
	var claims []claim
	if err := json.Unmarshal([]byte(job.Comment), &claims); err == nil {
		return claims, nil
	}
	if !job.IsReadable {
		const format = "cannot tell whether job %s sets the same columns, as its state is not readable"
		return nil, errs.NewProblem(b.DB.Name, "Run that job with this release.", format, job.Prefix).AsWarning()
	}

	store := &state.Store{Backend: NewBackend(b.DB, job.Prefix), DB: b.DB.Name, Prefix: job.Prefix}
	instanceID, err := store.ReadInstanceID(ctx)
	if instanceID == "" || err != nil {
		return nil, err
	}
	pipelines, err := store.ListPipelines(ctx)
	return listClaims(pipelines), err
}

// findSharedColumns returns the columns of own that others claim in one of the related tables.
func findSharedColumns(own claim, related []tableName, others []claim) []string {
	var shared []string
	for _, other := range others {
		isClaimed := func(table tableName) bool {
			return table.Schema == other.Schema && slices.Contains(other.Tables, table.Name)
		}
		if !slices.ContainsFunc(related, isClaimed) {
			continue
		}
		for _, column := range own.Columns {
			if slices.Contains(other.Columns, column) {
				shared = append(shared, column)
			}
		}
	}
	return shared
}

// ClaimColumns declares the columns of stored and proposed, unless another job sets one of proposed's.
// Of two jobs that claim a column at the same time, one is refused.
func (b *Backend) ClaimColumns(ctx context.Context, stored, proposed []state.Pipeline) error {
	return b.RunTx(ctx, TxOptions{Durable: true, SetupSQL: lockClaimsSQL}, func(conn postgres.Conn) error {
		if err := errs.DropWarnings(b.CheckColumns(ctx, proposed)); err != nil {
			return err
		}
		_, err := conn.ExecScript(ctx, b.buildDeclaration(encodeClaims(slices.Concat(stored, proposed))))
		return err
	})
}

// DeclareColumns declares exactly the columns of pipelines. It runs no DDL if the job has declared those already.
func (b *Backend) DeclareColumns(ctx context.Context, pipelines []state.Pipeline) error {
	const query = "SELECT obj_description($1::regclass, 'pg_class')"
	declared, err := postgres.QueryValue(ctx, b, query, b.QualifyName(state.PipelinesTable))
	expected := encodeClaims(pipelines)
	if declared == expected || err != nil {
		return err
	}
	return b.ExecDDL(ctx, b.buildDeclaration(expected))
}

func encodeClaims(pipelines []state.Pipeline) string {
	encoded, _ := json.Marshal(listClaims(pipelines)) // cannot fail: a claim holds only strings
	return string(encoded)
}

func (b *Backend) buildDeclaration(encodedClaims string) string {
	return "COMMENT ON TABLE " + b.QualifyName(state.PipelinesTable) + " IS " + postgres.QuoteLiteral(encodedClaims)
}
