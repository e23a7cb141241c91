{{- /*
Sets, for this transaction, the search_path of the application that writes table $1, as far as it can be known:
a path set for the job's role, that of the table's owner, the session's, the table's schema, and its types' ($2).
No other role's setting counts, as that role could then choose the code that the job's role runs.
*/ -}}
SELECT set_config('search_path', (
    SELECT concat_ws(', ',
        CASE WHEN own.source IN ('user', 'database user', 'client') THEN nullif(own.reset_val, '') END,
        nullif(regexp_replace(
            coalesce(
                (SELECT substr(item, length('search_path=') + 1)
                 FROM pg_db_role_setting, unnest(setconfig) item
                 WHERE starts_with(item, 'search_path=') AND setrole IN (0, relowner)
                   AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
                 ORDER BY setrole DESC, setdatabase DESC
                 LIMIT 1),
                own.reset_val),
            '"?\$user"?', replace(relowner::regrole::text, '\', '\\')), ''),
        nullif(own.reset_val, ''),
        relnamespace::regnamespace::text,
        nullif($2::text, ''))
    FROM pg_class, pg_settings own
    WHERE oid = $1::oid AND own.name = 'search_path'
), true)
