{{- /* Body of a function that evaluates a match's expression over its parameters, or returns NULL if that fails. */ -}}
DECLARE
{{- range $i, $_ := .Inputs}}
    {{.SQL}} ALIAS FOR ${{increment $i}};
{{- end}}
BEGIN
    RETURN {{.SQL}};
EXCEPTION WHEN data_exception OR integrity_constraint_violation OR raise_exception THEN
    RETURN NULL;
END
