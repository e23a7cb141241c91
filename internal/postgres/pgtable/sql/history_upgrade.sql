{{- /*
Upgrades the history table from format 1 to 2, with no table rewrite.

  recorded_key      the row's key when the record was written, if row_key has changed since
  moved_at          the commit time of the last row event that applied to the record
  moved_ordinal     the ordinal of that event
  rekeyed_at        when row_key was read from the row, after the table's key was given other columns
  superseded_at     when another row got the key
  converted_old     old_value in the column's current type, if its text differs
  converted_new     the same for new_value
  conversion_error  why old_value cannot be restored
  reason            why the value was replaced
  master            the master table that supplied new_value
  master_key        the key of its row
  transaction_id    the application's transaction, for a record that on_write wrote in it
*/ -}}
ALTER TABLE {{.HistoryTable}}
    ADD recorded_key text,
    ADD moved_at timestamptz,
    ADD moved_ordinal bigint,
    ADD rekeyed_at timestamptz,
    ADD superseded_at timestamptz,
    ADD converted_old text,
    ADD converted_new text,
    ADD conversion_error text,
    ADD reason text,
    ADD master text,
    ADD master_key text,
    ADD transaction_id bigint;
CREATE INDEX ON {{.HistoryTable}} ({{indexedKey "recorded_key"}}) WHERE recorded_key IS NOT NULL
