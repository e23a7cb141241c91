SELECT format('table %s has the generated column %s in its replica identity; after an upgrade to '
              'PostgreSQL 18, its updates fail until the publication is altered', relname, attname) AS message,
       'After that upgrade, and before the application starts, run onesource stream --until-caught-up, '
       'or set publish_generated_columns = stored on the publication.' AS hint,
       true AS is_warning
FROM ({{template "leaf_tables.sql"}}) leaves JOIN pg_class c ON c.oid = leaf,
     LATERAL ({{template "generated_identity_columns.sql"}}) generated
WHERE current_setting('server_version_num')::int < 180000
