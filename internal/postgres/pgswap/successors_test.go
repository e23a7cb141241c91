package pgswap

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/testenv/golden"
)

// newTestSuccessors has a routine, and an indexed materialized view that calls it.
func newTestSuccessors() *Successors {
	backend := newTestBackend()
	prefix := formatNamePrefix(backend, successorInfix)
	return &Successors{backend: backend, pairs: []Pair{newTestPair(backend)}, objects: []replacedObject{{
		ID: 500, Kind: kindRoutine, Schema: "public", Name: "label", Arguments: "(public.orders)",
		SuccessorName: prefix + "2_500",
		Statements:    []string{"CREATE FUNCTION public.label(o public.orders) RETURNS text RETURN o.name"},
	}, {
		ID: 600, Kind: kindMaterializedView, Schema: "report", Name: "labels", SuccessorName: prefix + "3_600",
		Statements: []string{
			"CREATE MATERIALIZED VIEW report.labels AS SELECT public.label(o) FROM public.orders o WITH NO DATA",
		},
		Contents: &viewContents{
			Owner: "app", Version: "77", CanRefreshConcurrently: true, UnreadableTables: []string{"public.orders_new"},
		},
	}, {
		ID: 700, Kind: kindIndex, Schema: "report", Name: "by_label", SuccessorName: prefix + "3_700",
		Statements: []string{"CREATE UNIQUE INDEX " + prefix + "3_700 ON report." + prefix + "3_600 (label)"},
	}}}
}

func TestSuccessors_RenderStatementsInOrder(t *testing.T) {
	successors := newTestSuccessors()
	attempt := successors.newAttempt(defaultTimeouts)
	statements := []string{attempt.setupSQL, attempt.prepareSQL, attempt.lockedSQL}
	for _, step := range successors.buildLoadSteps() {
		statements = append(statements, step.sql)
	}
	script := &Script{}
	script.setSteps(successors.buildSwapSteps())
	for _, step := range script.steps {
		statements = append(statements, step.SQL)
	}
	statements = append(statements, script.PostSwapStatements...)
	golden.AssertEqual(t, "testdata/successors.sql", strings.Join(statements, ";\n\n")+";\n")
	assert.True(t, isRefreshStatement(script.PostSwapStatements[0]))
}

func TestHasEqualDefinition_IgnoresOnlyVersion(t *testing.T) {
	for name, test := range map[string]struct {
		edit    func(*replacedObject)
		isEqual bool
	}{
		"refreshed":   {edit: func(o *replacedObject) { o.Contents.Version = "78" }, isEqual: true},
		"unpopulated": {edit: func(o *replacedObject) { o.Contents = nil }},
		"new owner":   {edit: func(o *replacedObject) { o.Contents.Owner = "other" }},
		"redefined":   {edit: func(o *replacedObject) { o.Statements = nil }},
	} {
		edited := newTestSuccessors().objects[1]
		test.edit(&edited)
		assert.Equal(t, test.isEqual, hasEqualDefinition(edited, newTestSuccessors().objects[1]), name)
	}
}
