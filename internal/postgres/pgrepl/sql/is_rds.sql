{{/* True on Amazon RDS and Aurora, which have neither ALTER SYSTEM nor the REPLICATION attribute. */ -}}
EXISTS (SELECT FROM pg_roles WHERE rolname = 'rds_replication')
