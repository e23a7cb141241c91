/* onesource:mirror_create */ CREATE TABLE onesource.job_mb5955e572a (
    c1 bigint,
    c2 text,
    c3 text,
    change_time bigint,
    PRIMARY KEY (c1)
);

COMMENT ON TABLE onesource.job_mb5955e572a IS E'onesource''s mirror of mdm.customer';

/* onesource:mirror_retype */ ALTER TABLE onesource.job_mb5955e572a
    ALTER c2 TYPE text USING c2::text::text,
    ALTER c3 TYPE text USING c3::text::text;

/* onesource:mirror_refresh */ DELETE FROM onesource.job_mb5955e572a
WHERE (c1) = ANY ((SELECT $1::bigint[])::bigint[]);

/* onesource:mirror_create_index */ CREATE INDEX IF NOT EXISTS job_mb5955e572a_1 ON onesource.job_mb5955e572a (c3);

SET LOCAL default_statistics_target = 10; ANALYZE onesource.job_mb5955e572a (c1, c3);
