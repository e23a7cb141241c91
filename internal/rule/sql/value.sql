{{- /*
The rule: the expected value of a column that a master owns. The row keeps its own value unless the master's applies.
*/ -}}
CASE WHEN {{.Applies}} THEN {{.MasterValue}} ELSE {{.BusinessValue}} END
