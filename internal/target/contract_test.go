package target_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/engine"
	"onesource/internal/plan"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/internal/testenv"
)

func TestMain(m *testing.M) {
	os.Exit(testenv.RunTests(m))
}

const (
	contractSchema = `
		CREATE TABLE customer (id int PRIMARY KEY, name text);
		CREATE TABLE orders (id int PRIMARY KEY, name text);
		INSERT INTO customer VALUES (1, 'Al'), (2, 'Bo');
		INSERT INTO orders VALUES (1, 'Al'), (2, 'Bo'), (3, 'no master')`
	contractTables = `
tables:
  - db: erp
    table: orders
    staging: {db: staging, table: orders}
    masters: [{db: erp, table: customer, match: {id: id}, set: {name: name}}]
`
	contractDocuments = `documents:
  - {db: erp, table: customer, index: {db: search, name: %s}, fields: {name: name}}
`
)

// targetCase gives the contract direct access to the stored name of row 2, which is "Bo" when it is correct.
type targetCase struct {
	kind     plan.Kind
	corrupt  func(*plan.Target)
	readName func(*plan.Target) string
}

func newSQLCase(kind plan.Kind, db *testenv.DB, table string) targetCase {
	return targetCase{
		kind:     kind,
		corrupt:  func(*plan.Target) { db.Exec("UPDATE " + table + " SET name = 'wrong' WHERE id = 2") },
		readName: func(*plan.Target) string { return db.QueryValue("SELECT name FROM " + table + " WHERE id = 2") },
	}
}

func newMirrorCase(workspace *testenv.Workspace, db *testenv.DB, keyColumn, nameColumn string) targetCase {
	formatTable := func(mirror *plan.Target) string { return "onesource." + workspace.JobName + "_" + mirror.ID }
	condition := " WHERE " + keyColumn + " = 2"
	return targetCase{
		kind: plan.KindMirror,
		corrupt: func(m *plan.Target) {
			db.Exec("UPDATE " + formatTable(m) + " SET " + nameColumn + " = 'wrong'" + condition)
		},
		readName: func(m *plan.Target) string {
			return db.QueryValue("SELECT " + nameColumn + " FROM " + formatTable(m) + condition)
		},
	}
}

func TestTargetContract_MySQLBusinessDatabase(t *testing.T) {
	testenv.SkipIfShort(t)
	servers := map[string]string{"MariaDB": testenv.GetMariaDBURL(t), "MySQL": testenv.GetMySQLURL(t)}
	for name, server := range servers {
		for sourceKind, format := range map[string]string{"binlog": "%q", "poll": "{url: %q, poll: 1h}"} {
			t.Run(name+" "+sourceKind, func(t *testing.T) {
				workspace := testenv.NewWorkspace(t)
				erp := testenv.NewDB(t, server, contractSchema)
				workspace.Databases["erp"] = fmt.Sprintf(format, erp.URL)
				staging := workspace.AddDatabase("staging", testenv.NewDB(t, testenv.GetStagingURL(t), ""))
				workspace.WriteJob(contractTables)
				stagingCase := newSQLCase(plan.KindStaging, staging, "orders")
				workspace.MustRun("backfill")
				runContract(t, workspace, newMirrorCase(workspace, erp, "onesource_key", "onesource_c2"), stagingCase)
				workspace.MustRun("cutover")
				runContract(t, workspace, newSQLCase(plan.KindLiveTable, erp, "orders"), stagingCase)
			})
		}
	}
}

func TestTargetContract(t *testing.T) {
	testenv.SkipIfShort(t)
	workspace := testenv.NewWorkspace(t)
	erp := workspace.AddDatabase("erp", testenv.NewDB(t, testenv.GetBusinessURL(t), contractSchema))
	staging := workspace.AddDatabase("staging", testenv.NewDB(t, testenv.GetStagingURL(t), ""))
	index := testenv.NewIndex(t, testenv.GetSearchURL(t))
	workspace.Databases["search"] = index.URL
	workspace.WriteJob(contractTables + fmt.Sprintf(contractDocuments, index.Name))

	mirrorCase := newMirrorCase(workspace, erp, "c1", "c2")
	indexCase := targetCase{
		kind:    plan.KindIndex,
		corrupt: func(*plan.Target) { index.Request(http.MethodPut, "/_doc/2?refresh=true", `{"name": "wrong"}`) },
		readName: func(*plan.Target) string {
			names := map[string]string{`{"name":"Bo"}`: "Bo", `{"name":"wrong"}`: "wrong"}
			return names[index.ReadDocuments()["2"]]
		},
	}
	workspace.MustRun("backfill")
	runContract(t, workspace, mirrorCase, indexCase,
		newSQLCase(plan.KindShadowTable, erp, "orders_new"), newSQLCase(plan.KindStaging, staging, "orders"))
	workspace.MustRun("cutover")
	// The old table's guard trigger refuses any other session.
	oldTableWriter := erp.OpenSession("SET onesource.writer = on")
	runContract(t, workspace,
		newSQLCase(plan.KindOldTable, oldTableWriter, "orders_old"), newSQLCase(plan.KindLiveTable, erp, "orders"))
}

// runContract takes the lease but starts no worker, so only the contract's own calls write to the targets.
func runContract(t *testing.T, workspace *testenv.Workspace, cases ...targetCase) {
	job, err := config.Load(filepath.Join(workspace.Dir, "onesource.yaml"))
	require.NoError(t, err)
	selection, err := job.Select(nil)
	require.NoError(t, err)
	runtime := &plan.Runtime{Workers: 2}
	defer runtime.Close()
	scopes, err := runtime.NewScopes(job, selection)
	require.NoError(t, err)
	checkTargets := func(ctx context.Context, runner *engine.Runner) (engine.Outcome, error) {
		targets := runner.Graph.Targets
		for _, c := range cases {
			index := slices.IndexFunc(targets, func(t *plan.Target) bool { return t.Kind == c.kind })
			require.GreaterOrEqual(t, index, 0, c.kind)
			t.Run(string(c.kind), func(t *testing.T) { checkTarget(ctx, t, runner.Scope, targets[index], c) })
		}
		return engine.Done, nil
	}
	command := engine.Command[struct{}, struct{}]{
		Run: func(ctx context.Context, leader *engine.Leader, none struct{}) (struct{}, error) {
			return none, leader.WithRunner(ctx, checkTargets)
		},
	}
	_, err = command.Execute(t.Context(), scopes[0], struct{}{})
	require.NoError(t, err)
}

func checkTarget(ctx context.Context, t *testing.T, scope *plan.Scope, subject *plan.Target, c targetCase) {
	writer := subject.Writer
	// Key 9 names no row.
	batch := target.Batch{
		Keys:    []schema.Key{"1", "2", "9"},
		Forward: func(state.Querier, []schema.Key) error { return nil },
	}
	for range 2 {
		require.NoError(t, writer.SyncSchema(ctx), "SyncSchema is idempotent")
	}
	assert.Empty(t, scanKeys(ctx, t, scope, writer), "Scan of a correct target")

	c.corrupt(subject)
	assert.Equal(t, []schema.Key{"2"}, scanKeys(ctx, t, scope, writer), "Scan of a wrong row")
	differences, err := writer.Compare(ctx, batch)
	require.NoError(t, err)
	require.Len(t, differences, 1)
	assert.Equal(t, schema.Key("2"), differences[0].Key)
	assert.Equal(t, "wrong", c.readName(subject), "Scan and Compare write nothing")

	for range 2 {
		result, err := writer.Apply(ctx, batch)
		require.NoError(t, err)
		assert.Empty(t, result.Rejected)
		assert.Empty(t, result.LockedKeys)
		assert.Equal(t, "Bo", c.readName(subject), "Apply corrects the row, and is idempotent")
	}
	differences, err = writer.Compare(ctx, batch)
	require.NoError(t, err)
	assert.Empty(t, differences)
}

func scanKeys(ctx context.Context, t *testing.T, scope *plan.Scope, writer target.Target) []schema.Key {
	var mutex sync.Mutex
	var emitted []schema.Key
	err := writer.Scan(ctx, scope.NewLimits(""), func(keys []schema.Key, _ state.Priority) error {
		mutex.Lock()
		defer mutex.Unlock()
		emitted = append(emitted, keys...)
		return nil
	})
	require.NoError(t, err)
	return emitted
}
