CREATE TABLE {{.Table}} (
    id integer PRIMARY KEY,
    epoch bigint NOT NULL
) {{.TableOptions}}
