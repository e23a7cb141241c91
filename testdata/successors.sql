-- Materialized views and routines that a swap must replace, with each property that their successors must keep.
CREATE SCHEMA "Report's";
GRANT ALL ON SCHEMA public, "Report's" TO keeper, analyst;
GRANT USAGE ON SCHEMA "Report's" TO clerk;
CREATE TABLE item (id int PRIMARY KEY, order_id bigint, payer int, payer_name text);
INSERT INTO item VALUES (1, 1, 2, 'old');
ALTER TABLE orders OWNER TO keeper;
ALTER TABLE item OWNER TO keeper;
GRANT SELECT ON orders, item TO analyst;

SET ROLE keeper;
CREATE FUNCTION label(o orders, suffix text DEFAULT '!') RETURNS text STABLE STRICT COST 7 PARALLEL SAFE
    LANGUAGE sql AS 'SELECT o.customer_name || suffix';
CREATE FUNCTION label(l item) RETURNS text STABLE LANGUAGE sql AS 'SELECT l.payer_name';
CREATE FUNCTION label(n int) RETURNS text LANGUAGE sql AS 'SELECT n::text';
CREATE FUNCTION label(o orders, l item) RETURNS text LANGUAGE sql AS 'SELECT o.customer_name || l.payer_name';
CREATE FUNCTION "Report's".list_orders(minimum int) RETURNS SETOF orders ROWS 12 SECURITY DEFINER
    SET search_path = public, pg_temp SET work_mem = '5MB'
    LANGUAGE plpgsql AS $$ BEGIN RETURN QUERY SELECT * FROM orders WHERE id >= minimum; END $$;
CREATE FUNCTION count_rows(VARIADIC batch orders[]) RETURNS int LANGUAGE sql AS 'SELECT cardinality(batch)';
CREATE FUNCTION find_order(order_id int, OUT found orders, OUT is_found boolean)
    LANGUAGE sql AS 'SELECT o, true FROM public.orders o WHERE id = order_id';
CREATE PROCEDURE double_amount(INOUT o orders) LANGUAGE plpgsql AS $$ BEGIN o.amount := o.amount * 2; END $$;
REVOKE ALL ON FUNCTION "Report's".list_orders FROM PUBLIC;
GRANT EXECUTE ON FUNCTION "Report's".list_orders TO clerk WITH GRANT OPTION;
COMMENT ON FUNCTION label(orders, text) IS 'It''s a $$ label';
COMMENT ON PROCEDURE double_amount IS 'procedure';
CREATE VIEW labels AS SELECT id, label(o) FROM orders o;
CREATE VIEW recent AS SELECT id, customer_name FROM orders;
CREATE POLICY labelled ON orders USING (label(orders) <> '');
CREATE TRIGGER labelled BEFORE UPDATE ON orders FOR EACH ROW WHEN (label(NEW) = 'x')
    EXECUTE FUNCTION suppress_redundant_updates_trigger();
CREATE MATERIALIZED VIEW whole_rows AS SELECT o AS whole_row, label(o) FROM orders o WHERE id = 1;
CREATE MATERIALIZED VIEW listed AS SELECT customer_name FROM "Report's".list_orders(1) WHERE id = 1;
-- It depends on the primary key.
CREATE MATERIALIZED VIEW grouped AS SELECT id, customer_name, count(*) FROM orders GROUP BY id;
CREATE MATERIALIZED VIEW unpopulated AS SELECT orders.id FROM orders WITH NO DATA;
CREATE INDEX ON unpopulated (id);
-- It reads the table both directly and through a view.
CREATE MATERIALIZED VIEW diamond AS
    SELECT o.id, o.customer_name, r.customer_name AS through_view FROM orders o JOIN recent r USING (id);
CREATE UNIQUE INDEX ON diamond (id);

SET ROLE analyst;
CREATE MATERIALIZED VIEW "Report's"."Names" WITH (fillfactor = 70, toast.autovacuum_enabled = false)
    TABLESPACE archive AS
    SELECT orders.id, customer_name AS former_name, payer_name, current_setting('TimeZone') AS zone, current_user AS who
    FROM orders LEFT JOIN item ON order_id = orders.id;
ALTER MATERIALIZED VIEW "Report's"."Names" RENAME former_name TO name;
CREATE UNIQUE INDEX "By id" ON "Report's"."Names" (id) WITH (fillfactor = 60) TABLESPACE archive;
CREATE INDEX by_name ON "Report's"."Names" (lower(name)) WHERE id > 0;
ALTER INDEX "Report's".by_name ALTER 1 SET STATISTICS 40;
ALTER MATERIALIZED VIEW "Report's"."Names" CLUSTER ON "By id", ALTER name SET STATISTICS 30,
    ALTER name SET STORAGE EXTERNAL, ALTER id SET (n_distinct = -1);
CREATE STATISTICS "Report's".names_together ON id, name FROM "Report's"."Names";
COMMENT ON MATERIALIZED VIEW "Report's"."Names" IS 'view';
COMMENT ON COLUMN "Report's"."Names".name IS 'column';
COMMENT ON INDEX "Report's"."By id" IS 'index';
COMMENT ON STATISTICS "Report's".names_together IS 'statistics';
GRANT SELECT ON "Report's"."Names" TO clerk WITH GRANT OPTION;
GRANT SELECT (id) ON "Report's"."Names" TO PUBLIC;
CREATE FUNCTION shout(n "Report's"."Names") RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT upper(n.name)';
CREATE MATERIALIZED VIEW shouted AS SELECT id, shout(n) FROM "Report's"."Names" n;
CREATE VIEW first_shout AS SELECT shout FROM shouted WHERE id = 1;
CREATE MATERIALIZED VIEW behind_view AS TABLE first_shout;

SET ROLE clerk;
GRANT SELECT ON "Report's"."Names" TO keeper;
GRANT EXECUTE ON FUNCTION "Report's".list_orders TO analyst;
RESET ROLE;

-- No successor may keep these.
ALTER DEFAULT PRIVILEGES FOR ROLE job GRANT SELECT ON TABLES TO clerk;
ALTER DEFAULT PRIVILEGES FOR ROLE job REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
