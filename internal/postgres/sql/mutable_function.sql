{{/*
Selects those of the function names in $1 whose every overload can change its result while the row stays the same.
A built-in STABLE function with arguments is accepted, as the settings that it reads are fixed on every connection.
*/ -}}
SELECT proname
FROM pg_proc
WHERE proname = ANY ($1::name[])
GROUP BY proname
HAVING bool_and(provolatile = 'v'
                OR (provolatile = 's' AND (pronamespace <> 'pg_catalog'::regnamespace OR pronargs = 0)))
    OR proname = 'current_setting'
