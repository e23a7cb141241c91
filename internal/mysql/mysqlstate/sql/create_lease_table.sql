{{- /* id is the number of a lock. expires_at is in Unix microseconds, by the database's clock. */ -}}
CREATE TABLE IF NOT EXISTS {{.Table}} (
    id integer PRIMARY KEY,
    owner varchar(40) NOT NULL,
    holder varchar(400) NOT NULL,
    expires_at bigint NOT NULL,
    beacon bigint NOT NULL
) {{.TableOptions}}
