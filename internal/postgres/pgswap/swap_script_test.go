package pgswap

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/postgres/pgtable"
	"onesource/internal/schema"
	"onesource/internal/testenv/golden"
)

func newTestBackend() *pgstate.Backend { return pgstate.NewBackend(&postgres.DB{}, "shop") }

func newTestPair(backend *pgstate.Backend) Pair {
	id := schema.Column{Name: "id", SQL: `"id"`, BaseType: "bigint", DeclaredType: "bigint"}
	name := schema.Column{Name: "name", SQL: `"name"`, BaseType: "text", DeclaredType: "text"}
	table := &schema.Table{
		ID: 100, Schema: "public", Name: "orders", SQL: `"public"."orders"`,
		Columns: []schema.Column{id, name}, Key: []schema.Column{id},
	}
	shadow := &pgtable.ShadowTarget{
		ExpectedRows: pgtable.NewUnchangedRows(backend, table),
		ShadowTable:  pgtable.ShadowTable{Backend: backend, LiveTable: table, Name: "orders_new", ID: 200},
	}
	return Pair{ShadowTarget: shadow, TargetID: "t1", RetiredName: "orders_old"}
}

// newTestScript returns the script for a table with one view and one foreign key.
func newTestScript(backend *pgstate.Backend, pair Pair) *Script {
	script := &Script{backend: backend, pairs: []Pair{pair}, fingerprint: "abc", relations: []relation{
		{ID: 100, Name: "public.orders"},
		{ID: 300, Name: "public.recent", ViewOwner: "app"},
		{ID: 400, Name: "public.customer"},
	}}
	moveSteps := []step{
		{Stage: 90, Ordinal: 1, SQL: "ANALYZE public.orders"},
		{Stage: 90, SQL: "ALTER TABLE public.orders VALIDATE CONSTRAINT fk"},
		{Stage: 90, SQL: "ALTER TABLE public.orders_2020 VALIDATE CONSTRAINT fk"},
		{Stage: 54, SQL: "CREATE OR REPLACE VIEW public.recent AS SELECT id FROM public.orders WHERE name <> '$$';\n"},
		{Stage: 52, SQL: "ALTER TABLE public.orders ADD CONSTRAINT fk FOREIGN KEY (id) REFERENCES public.customer"},
		{Stage: 10, SQL: "ALTER TABLE public.orders DROP CONSTRAINT fk"},
	}
	script.setSteps(append(moveSteps, buildFixedSteps(backend, pair)...))
	return script
}

func renderTestAttempt(script *Script) string {
	attempt := script.newAttempt(script.relations, defaultTimeouts)
	return attempt.setupSQL + ";\n\n" + attempt.prepareSQL + ";\n\n" + attempt.lockedSQL + ";\n"
}

func TestScript_Swap(t *testing.T) {
	backend := newTestBackend()
	script := newTestScript(backend, newTestPair(backend))
	golden.AssertEqual(t, "testdata/swap.sql", renderTestAttempt(script))
	assert.Equal(t, []string{
		"ALTER TABLE public.orders VALIDATE CONSTRAINT fk",
		"ALTER TABLE public.orders_2020 VALIDATE CONSTRAINT fk",
		"ANALYZE public.orders",
	}, script.PostSwapStatements)
}

func TestScript_Redirect(t *testing.T) {
	backend := newTestBackend()
	pair := newTestPair(backend)
	pair.IsRedirect = true
	pair.RetiredName = ""
	script := newTestScript(backend, pair)
	golden.AssertEqual(t, "testdata/redirect.sql", renderTestAttempt(script))
	assert.Equal(t, []string{
		`ALTER TABLE "public"."orders_new" VALIDATE CONSTRAINT fk `,
		"ALTER TABLE public.orders_2020 VALIDATE CONSTRAINT fk",
		`ANALYZE "public"."orders_new" `,
	}, script.PostSwapStatements)
}

func TestScript_SavesCutoverTimeLast(t *testing.T) {
	backend := newTestBackend()
	script := newTestScript(backend, newTestPair(backend))
	script.AddCutoverTimeUpdate([]string{"t1", "t2"})
	sections := groupSteps(script.steps)
	last := sections[len(sections)-1]
	assert.Equal(t, "Save the cutover time.", last.Comment)
	assert.Contains(t, last.Statements[0], `WHERE id = ANY (E'{t1,t2}'::text[])`)
}

func TestAppendMissing_SkipsOnlyEarlierElements(t *testing.T) {
	assert.Equal(t, []int{1, 2, 3, 3}, appendMissing([]int{1, 2}, []int{2, 3, 3, 1}))
}

func TestFindUnusedName(t *testing.T) {
	assert.Equal(t, "orders_old", findUnusedName("orders", []string{"lines_old"}))
	assert.Equal(t, "orders_old_3", findUnusedName("orders", []string{"orders_old", "orders_old_2"}))
}
