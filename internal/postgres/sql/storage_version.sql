{{/*
An aggregate over a table that changes with each write, and reads none of its columns. A tuple's ctid and xmin fix its
values within one file and one run of the server: after a restore, transaction ids are used again.
The difference of two ages is xmin as a number, at a fraction of the cost of a cast through text.
*/ -}}
concat_ws(' ',
    count(*),
    sum(pg_catalog.hashtidextended(ctid, ((SELECT age('3'::xid))::bigint - age(xmin)) & 4294967295)),
    {{.Table}}::regclass::oid,
    pg_catalog.pg_relation_filenode({{.Table}}::regclass),
    pg_catalog.pg_postmaster_start_time())
