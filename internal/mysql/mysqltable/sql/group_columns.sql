column_index integer,
    values_hash  binary(16),
    old_value    blob,
    new_value    blob,
    sample_key   blob,
    row_count    bigint,
    PRIMARY KEY (column_index, values_hash)
