{{/* A Unix socket has no address. */ -}}
SELECT current_database(),
       (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()),
       (extract(epoch FROM pg_catalog.pg_postmaster_start_time()) * 1000000)::bigint,
       pg_catalog.host(pg_catalog.inet_server_addr()),
       pg_catalog.current_setting('port'),
       pg_catalog.pg_is_in_recovery(),
       pg_catalog.current_setting('server_version_num')
