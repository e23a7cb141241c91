{{- /*
Times are in UTC. An undo or rollback record has the `effective` time of the earliest record that it reverts, so a
reversal selects either all of those records or none.
  recorded_key            the row's key when the record was written, if row_key has changed since
  key_time, key_ordinal   when the record got row_key, in the order of row events
  superseded_at           when another row got the key
*/ -}}
id            bigint NOT NULL AUTO_INCREMENT PRIMARY KEY,
    changed_at    datetime(6) NOT NULL,
    effective     datetime(6) NOT NULL,
    table_name    varchar(130) NOT NULL,
    row_key       varbinary(12000) NOT NULL,
    column_name   varchar(64) NOT NULL,
    old_value     longtext,
    new_value     longtext,
    kind          varchar(20) NOT NULL,
    reason        varchar(20) NOT NULL,
    master        varchar(400),
    master_key    varbinary(3000),
    recorded_key  varbinary(12000),
    key_time      bigint NOT NULL,
    key_ordinal   bigint NOT NULL,
    superseded_at datetime(6),
    INDEX row_key (row_key(700)),
    INDEX recorded_key (recorded_key(700))
