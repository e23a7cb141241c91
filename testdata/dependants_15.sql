-- More dependants, of kinds that need PostgreSQL 15.
CREATE FUNCTION order_count() RETURNS bigint LANGUAGE sql BEGIN ATOMIC SELECT count(*) FROM orders; END;
CREATE PUBLICATION narrow FOR TABLE orders (id, amount) WHERE (id > 1) WITH (publish = 'insert');
CREATE UNIQUE INDEX once ON orders (id, depot) NULLS NOT DISTINCT;
CREATE STATISTICS computed ON (amount + 1) FROM orders;
ALTER STATISTICS computed SET STATISTICS 20;
ALTER TABLE orders ALTER tax_no SET COMPRESSION pglz;
