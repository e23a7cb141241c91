{{- /*
Expression: names one value of a master row, and the column that it is for. Key and Value may each have an explicit
collation, and the operands of || must not have two.
*/ -}}
{{literal (print .Master " row ")}} || {{.Key}} COLLATE "C" || ' has '
{{- " "}}|| coalesce('"' || left({{.Value}}, 200) || '"', 'NULL') || {{literal (print " for " .Column)}}
