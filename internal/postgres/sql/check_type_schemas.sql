SELECT format('role %s lacks USAGE on schema %s, which has a column type of table %s',
              current_user, type_schema, c.relname) AS message,
       'Grant it.' AS hint,
       format('GRANT USAGE ON SCHEMA %I TO %I;', type_schema, current_user) AS sql
FROM pg_class c, unnest(ARRAY({{template "type_schemas.sql"}})) type_schema
WHERE c.oid = ANY ($1::oid[]) AND NOT has_schema_privilege(type_schema, 'USAGE')
