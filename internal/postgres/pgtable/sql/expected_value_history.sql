{{- /*
Expression: the expected value of a column in a rollback or an undo. It is the original from the history,
if there is one that can be restored, and otherwise the row's own value.
*/ -}}
CASE WHEN {{.Alias}}.effective IS NULL OR {{.Problem}} IS NOT NULL THEN b.{{.Column.SQL}}
     ELSE {{.Alias}}.old_value::{{.Column.DeclaredType}} END
