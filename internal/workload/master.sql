-- Master database of the reference workload.
-- One customer in 50 has no tax number, so the business value must survive there.

CREATE TABLE customer (
    id      bigint PRIMARY KEY,
    name    varchar(255),
    tax_no  varchar(32),
    region  text NOT NULL,
    remarks text
);

INSERT INTO customer
SELECT i,
       '客户 ' || i || ' Trading Co.',
       CASE WHEN i % 50 <> 0 THEN '91' || lpad(i::text, 16, '0') END,
       (ARRAY['华北', '华东', '华南', '西部'])[1 + i % 4],
       md5(i::text)
FROM generate_series(1, :customers) AS i;

CREATE TABLE product (
    id   bigint PRIMARY KEY,
    name text NOT NULL
);

INSERT INTO product SELECT i, 'Product ' || i FROM generate_series(1, 10000) AS i;

