SELECT root::bigint, leaf::bigint FROM ({{template "leaf_tables.sql"}}) leaves WHERE leaf <> root
