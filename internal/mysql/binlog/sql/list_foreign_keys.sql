{{/* MariaDB shows a key's rules only to users with more than SELECT, so a key with no visible rule may cascade. */}}
SELECT k.constraint_name,
       k.table_schema, k.table_name,
       k.referenced_table_schema, k.referenced_table_name,
       k.column_name, k.referenced_column_name,
       coalesce(r.delete_rule NOT IN ('RESTRICT', 'NO ACTION'), 1),
       coalesce(r.update_rule NOT IN ('RESTRICT', 'NO ACTION'), 1)
FROM information_schema.key_column_usage k
LEFT JOIN information_schema.referential_constraints r
       ON (r.constraint_schema, r.table_name, r.constraint_name) = (k.table_schema, k.table_name, k.constraint_name)
WHERE k.referenced_table_name IS NOT NULL
ORDER BY 2, 3, 1, k.ordinal_position
