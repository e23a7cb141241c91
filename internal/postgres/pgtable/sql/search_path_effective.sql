{{- /* Returns the schemas of the search_path that exist and that the role may use. */ -}}
SELECT coalesce(string_agg(quote_ident(name), ', '), '')
FROM unnest(current_schemas(false)) name
WHERE NOT starts_with(name, 'pg_temp_')
