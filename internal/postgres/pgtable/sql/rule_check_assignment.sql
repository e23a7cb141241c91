{{- /*
Body of a function that returns the server's error for assigning $1 to a column's type, or NULL if there is none.
A user-defined type needs the cast, as PL/pgSQL assigns no text to a variable of a composite type.
*/ -}}
BEGIN
    DECLARE
        assigned {{.DeclaredType}} := $1{{if .IsCustomType}}::{{.BaseType}}{{end}};
    BEGIN
        RETURN NULL;
    END;
EXCEPTION WHEN data_exception OR integrity_constraint_violation THEN
    RETURN SQLERRM;
END
