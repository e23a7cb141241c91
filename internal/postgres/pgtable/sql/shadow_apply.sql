{{- /*
Makes the shadow table's rows with the given keys equal to the expected ones, and returns those with a problem.
It is idempotent, and writes only rows that differ or have a problem. It never writes the live table.
Nothing else writes these rows meanwhile, so the ctid that the comparison read still identifies each of them.
*/ -}}
WITH mismatched AS MATERIALIZED (
    SELECT expected.*, onesource_ctid, expected.{{.KeyColumn}} IS DISTINCT FROM NULL AS onesource_is_expected
    FROM (
{{template "expected_rows.sql" .}}    ) expected
    FULL JOIN (SELECT *, ctid AS onesource_ctid FROM {{.Shadow}} WHERE {{call .Filter ""}}) shadow
           ON {{equal "expected." "shadow." .Table.Key}}
    WHERE {{rowsDiffer "expected." "shadow." .StoredColumns}}
       OR onesource_problem IS NOT NULL
),
deleted AS (
    DELETE FROM {{.Shadow}}
    WHERE ctid = ANY (ARRAY(SELECT onesource_ctid FROM mismatched WHERE NOT onesource_is_expected))
),
updated AS (
    UPDATE {{.Shadow}} shadow
    SET ({{columns "" .StoredColumns}}) = ROW({{columns "mismatched." .StoredColumns}})
    FROM mismatched
    WHERE shadow.ctid = onesource_ctid AND onesource_is_expected
),
inserted AS (
    INSERT INTO {{.Shadow}} ({{columns "" .StoredColumns}}) OVERRIDING SYSTEM VALUE
    SELECT {{columns "" .StoredColumns}}
    FROM mismatched
    WHERE onesource_ctid IS NULL
)
SELECT onesource_problem, {{columns "" .Table.Key}}
FROM mismatched
WHERE onesource_problem IS NOT NULL
