package pgtable

import (
	"strings"

	"onesource/internal/postgres"
	"onesource/internal/rule"
)

// QualifyFunc returns the qualified name of a mirror or a function of the job.
type QualifyFunc func(name string) string

// masterJoin is one mirror in sql/expected_from.sql.
type masterJoin struct {
	// GetMirror returns the table to read. It is called for each statement, as Rule.UseMirrorTables changes it.
	GetMirror  func() string
	Alias      string
	MasterName string
	// IsUnique is set if at most one row of the mirror can match.
	IsUnique bool
	// Scope is the part of the join condition that applies the pipeline's where.
	Scope  string
	Parent string
	// Match holds the mirror's side of the match, which equals Parent. It uses Alias if IsUnique, and otherwise m.
	Match string
	// OtherMatch, MatchText and KeyText are the match, its text and the key of a row of the mirror
	// under the alias other.
	OtherMatch, MatchText, KeyText string
	// Problem is SQL over a row of the mirror for the reason why a value cannot be assigned, or NULL.
	Problem string
}

// BuildExpectedRows returns the rule as a query over the job's mirrors.
func (r *Rule) BuildExpectedRows() ExpectedRows {
	return r.buildExpectedRows(r.qualifyName)
}

func (r *Rule) buildExpectedRows(qualify QualifyFunc) ExpectedRows {
	expected := NewUnchangedRows(r.backend, r.Table)
	expected.kind = rule.KindCorrection
	if r.where != "" {
		expected.from.Scope = r.where
	}
	expected.from.Expressions = r.listAliasedExpressions(func(e *matchExpression) string { return e.buildSQL(qualify) })
	expected.coverage = newCoverageQuery(r.Masters)
	expected.details = r.buildDetails()
	var problems []string
	for _, master := range r.Masters {
		expected.from.Masters = append(expected.from.Masters, master.buildJoin(qualify))
		problems = append(problems, master.getAlias()+".problem")
	}
	expected.problem = buildCoalesce(problems)
	for _, master := range r.Masters {
		for _, assignment := range master.assignments {
			value := master.buildValue(assignment, expected.problem)
			value.Ordinal = len(expected.values) + 1
			expected.values = append(expected.values, value)
		}
	}
	return expected.withConstraints(r.constraints)
}

// buildIsMatched returns SQL that is true if a row of the mirror matches.
func (m *Master) buildIsMatched() string {
	return m.getAlias() + "." + m.Mirror.key[0].SQL + " IS NOT NULL"
}

func (m *Master) buildIsSupplied(assignment assignment) string {
	return rule.BuildIsSupplied(m.onNull, m.buildIsMatched(), m.getAlias()+"."+assignment.value.SQL)
}

// getParentPrefix returns the alias of the table that the master is matched with, and a dot.
func (m *Master) getParentPrefix() string {
	if m.parent == nil {
		return "b."
	}
	return m.parent.getAlias() + "."
}

func (m *Master) buildValue(assignment assignment, problem string) expectedValue {
	masterValue := m.getAlias() + "." + assignment.value.SQL
	isSupplied := m.buildIsSupplied(assignment)
	value := rule.Value{
		Applies:       isSupplied + " AND " + problem + " IS NULL",
		MasterValue:   assignment.buildCast(masterValue),
		BusinessValue: "b." + assignment.column.SQL,
	}
	var changeTimes []string
	for master := m; master != nil; master = master.parent {
		changeTimes = append(changeTimes, master.getAlias()+"."+changeTimeColumn)
	}
	return expectedValue{
		Column:           assignment.column,
		SQL:              value.BuildSQL(),
		Effective:        noEffectiveTime,
		Master:           postgres.QuoteLiteral(m.Mirror.Master.Table.String()),
		MasterKey:        postgres.BuildKeyText(m.getAlias()+".", m.Mirror.key),
		MasterChangeTime: "greatest(" + strings.Join(changeTimes, ", ") + ")",
		isSupplied:       isSupplied,
	}
}

func (m *Master) buildJoin(qualify QualifyFunc) masterJoin {
	var problems []string
	for _, assignment := range m.assignments {
		problems = append(problems, assignment.buildProblems(m.Mirror, qualify)...)
	}
	join := masterJoin{
		GetMirror:  func() string { return qualify(m.Mirror.ID) },
		Alias:      m.getAlias(),
		MasterName: m.Mirror.Master.Table.String(),
		IsUnique:   m.Mirror.isMatchUnique(),
		Scope:      "b.onesource_in_scope",
		Parent:     joinMatchOperands(m.getParentPrefix(), m.parentColumns),
		Match:      joinMatchOperands("m.", m.Mirror.match),
		OtherMatch: joinMatchOperands("other.", m.Mirror.match),
		MatchText:  postgres.BuildKeyText("other.", listColumns(m.Mirror.match)),
		KeyText:    postgres.BuildKeyText("other.", m.Mirror.key),
		Problem:    buildCoalesce(problems),
	}
	if m.parent != nil {
		// A row that is out of scope has no row of the parent.
		join.Scope = "true"
	}
	if join.IsUnique {
		join.Match = joinMatchOperands(join.Alias+".", m.Mirror.match)
	}
	return join
}
