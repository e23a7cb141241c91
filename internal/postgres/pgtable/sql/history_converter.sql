{{- /*
Body of a temporary function that converts the text $1 to a column's current type: by assignment, else by a cast.
It returns NULL for a value that does not fit, and never truncates one.
It converts in the database's own time zone, as the ALTER TABLE most likely did, and prints in GMT.
*/ -}}
BEGIN
{{- range .Expressions}}
    BEGIN
        SET LOCAL TimeZone TO DEFAULT;
        DECLARE
            converted {{$.Column.DeclaredType}} := {{.}};
        BEGIN
            SET LOCAL TimeZone = 'GMT';
            RETURN {{valueText $.Column "converted"}};
        END;
    EXCEPTION WHEN data_exception OR integrity_constraint_violation OR cannot_coerce THEN
        NULL;
    END;
{{- end}}
    RETURN NULL;
END
