{{- /*
Reports each unqualified name in the SQL and PL/pgSQL functions of table $1 (named $3) that exists only in schemas
outside the search_path $2. It follows calls between functions, and skips those that set their own search_path.
*/ -}}
WITH RECURSIVE code (id) AS (
    SELECT id FROM ({{template "table_functions.sql"}}) called
    UNION
    SELECT callee.oid
    FROM code JOIN pg_proc caller ON caller.oid = id,
         regexp_matches(lower(caller.prosrc), '(\w+)\s*\(', 'g') name
    JOIN pg_proc callee ON callee.proname = name[1] AND callee.pronamespace <> 'pg_catalog'::regnamespace
    WHERE coalesce(caller.proconfig::text, '') !~ 'search_path='
),
names AS (
    SELECT DISTINCT p.oid::regproc AS function, coalesce(found[1], found[2])::name AS name
    FROM code JOIN pg_proc p ON p.oid = id JOIN pg_language l ON l.oid = prolang,
         regexp_matches(
             regexp_replace(lower(prosrc), '--[^\n]*|/\*([^*]|\*[^/])*\*/|''[^'']*''', ' ', 'g'),
             '(?<![.\w"])(\w+)\s*\(|\m(?:from|join|update|insert\s+into)\s+(\w+)(?![.\w])', 'g') found
    WHERE lanname IN ('sql', 'plpgsql') AND coalesce(proconfig::text, '') !~ 'search_path='
),
unresolved AS (
    SELECT function, name, array_agg(DISTINCT quote_ident(nspname)) AS schemas
    FROM names, LATERAL (
        SELECT pronamespace FROM pg_proc WHERE proname = name
        UNION
        SELECT typnamespace FROM pg_type WHERE typname = name
    ) objects (schema)
    JOIN pg_namespace n ON n.oid = schema AND nspname !~ '^(pg_temp_|information_schema$)'
    GROUP BY function, name
    HAVING NOT bool_or(nspname = 'pg_catalog' OR nspname = ANY ($2::name[]))
)
SELECT format('table %s: function %s uses %s with no schema; that is in %s, which is not on the search_path of role %s',
              $3::text, function, name, array_to_string(schemas, ' and '), current_user) AS message,
       'Give the role the application''s search_path, '
       'or fix the function''s own with ALTER FUNCTION ... SET search_path.' AS hint,
       (SELECT format('GRANT USAGE ON SCHEMA %s TO %I; ALTER ROLE %2$I IN DATABASE %I SET search_path = %s;',
                      string_agg(DISTINCT schemas[1], ', '), current_user, current_database(),
                      concat_ws(', ', (SELECT string_agg(quote_ident(known), ', ') FROM unnest($2::name[]) known),
                                string_agg(DISTINCT schemas[1], ', ')))
        FROM unresolved
        HAVING bool_and(cardinality(schemas) = 1)) AS sql
FROM unresolved
ORDER BY 1
