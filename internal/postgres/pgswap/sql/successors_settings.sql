{{- /* Definitions were printed under this search_path. No body is checked, as it may use a later successor. */ -}}
SET LOCAL search_path = pg_catalog, pg_temp;
SET LOCAL check_function_bodies = off;
SET LOCAL default_tablespace = ''
