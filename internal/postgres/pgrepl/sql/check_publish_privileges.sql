{{/*
Checks that the role may create publication $2 and add the tables in $1 to it. Unless $3 is empty, the fix is a
publication of that name by the tables' owner, which gives the role no further privilege.
*/ -}}
WITH leaves AS ({{template "leaf_tables.sql"}}),
problems AS (
    SELECT format('role %s cannot publish table %s, as it does not own it', current_user, relname) AS message,
           'Grant the owner''s role.' AS hint,
           format('GRANT %s TO %I;', relowner::regrole, current_user) AS sql
    FROM leaves JOIN pg_class ON oid = leaf
    WHERE NOT pg_has_role(relowner, 'USAGE')
    UNION
    SELECT format('role %s lacks CREATE on database %s, which it needs to create a publication',
                  current_user, current_database()),
           'Grant it.',
           format('GRANT CREATE ON DATABASE %I TO %I;', current_database(), current_user)
    WHERE NOT has_database_privilege(current_database(), 'CREATE')
      AND NOT EXISTS (SELECT FROM pg_publication WHERE pubname = $2)
)
SELECT * FROM problems WHERE $3 = ''
UNION ALL
SELECT format('role %s cannot publish %s', current_user, table_list),
       'Have the owner create this publication, which onesource then uses. '
       'For onesource to make its own, the role would need the owner''s role, and CREATE on the database.'
           || {{template "poll_hint.sql"}},
       format('CREATE PUBLICATION %I FOR TABLE %s%s;', $3, table_list,
              CASE WHEN current_setting('server_version_num')::int >= 180000
                   THEN ' WITH (publish_generated_columns = stored)'
              END)
FROM (SELECT string_agg(DISTINCT leaf::regclass::text, ', ') FROM leaves) listed (table_list)
WHERE $3 <> '' AND EXISTS (TABLE problems)
