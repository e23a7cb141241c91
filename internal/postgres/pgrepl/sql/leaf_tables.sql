{{/*
Lists, as root and leaf, the tables that store the rows of the tables in $1.
Leaves are published one by one, as PostgreSQL 12 cannot publish a partitioned table.
It takes no lock on them, so it never waits behind DDL.
*/ -}}
WITH RECURSIVE tree AS (
    SELECT root, root AS leaf FROM unnest($1::oid[]) root
    UNION
    SELECT root, inhrelid FROM tree JOIN pg_inherits ON inhparent = leaf
)
SELECT root, leaf FROM tree JOIN pg_class ON oid = leaf WHERE relkind <> 'p'
