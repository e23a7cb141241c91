-- More of them, of kinds that need PostgreSQL 15.
SET ROLE keeper;
CREATE FUNCTION first_order() RETURNS orders STABLE BEGIN ATOMIC SELECT o FROM orders o WHERE id = 1; END;
CREATE FUNCTION first_label() RETURNS text STABLE RETURN label(first_order());
CREATE FUNCTION describe(o orders) RETURNS text STABLE RETURN label(o) || first_label();
CREATE PROCEDURE read_first(OUT o orders, n int) BEGIN ATOMIC SELECT first_order(); END;
CREATE FUNCTION count_names() RETURNS bigint STABLE RETURN (SELECT count(*) FROM "Report's"."Names");
RESET ROLE;
ALTER MATERIALIZED VIEW "Report's"."Names" ALTER payer_name SET COMPRESSION pglz;
