-- Two tables with one of each kind of dependant that a swap must carry over.
CREATE ROLE keeper;
CREATE ROLE clerk;
CREATE ROLE guest;
GRANT CREATE ON SCHEMA public TO keeper;
CREATE SCHEMA report;

CREATE TABLE audit (what text);
CREATE TABLE depot (id int PRIMARY KEY);
CREATE TABLE orders (
    dropped       int,
    id            bigint GENERATED ALWAYS AS IDENTITY (SEQUENCE NAME order_numbers START 10 CACHE 5)
                  CONSTRAINT order_key PRIMARY KEY,
    ticket        serial,
    customer_id   bigint,
    customer_name varchar(20) COLLATE "POSIX",
    tax_no        text,
    amount        integer NOT NULL DEFAULT 0 CONSTRAINT not_negative CHECK (amount >= 0),
    doubled       integer GENERATED ALWAYS AS (amount * 2) STORED,
    parent        bigint REFERENCES orders ON DELETE SET NULL DEFERRABLE INITIALLY DEFERRED,
    depot         int REFERENCES depot,
    stay          int4range,
    UNIQUE (ticket) INCLUDE (amount) WITH (fillfactor = 80) DEFERRABLE,
    EXCLUDE USING gist (stay WITH &&)
) WITH (autovacuum_vacuum_threshold = 77, fillfactor = 90, toast.autovacuum_enabled = false);
ALTER TABLE orders DROP dropped;
INSERT INTO orders (id, customer_id, customer_name, amount) OVERRIDING SYSTEM VALUE
    VALUES (1, 1, 'stale', 500), (2, 2, 'old', 0);
SET CONSTRAINTS ALL IMMEDIATE;
ALTER TABLE orders ADD CONSTRAINT small CHECK (amount < 100) NOT VALID;
ALTER TABLE orders ALTER tax_no SET STORAGE EXTERNAL, ALTER customer_id SET STATISTICS 500,
    ALTER customer_id SET (n_distinct = -0.5);
CREATE INDEX by_customer ON orders (customer_id DESC NULLS LAST);
CREATE INDEX by_name ON orders (lower(customer_name) text_pattern_ops) WHERE amount > 0;
ALTER INDEX by_name ALTER 1 SET STATISTICS 50;
CREATE UNIQUE INDEX identifying ON orders (id, ticket);
ALTER TABLE orders CLUSTER ON by_customer, REPLICA IDENTITY FULL;
CREATE STATISTICS report.together (dependencies) ON customer_id, amount FROM orders;

CREATE TABLE line (id serial NOT NULL, order_id bigint REFERENCES orders ON DELETE CASCADE, payer int, payer_name text);
CREATE UNIQUE INDEX line_identity ON line (id);
ALTER TABLE line REPLICA IDENTITY USING INDEX line_identity;
CREATE TABLE payment (order_id bigint CONSTRAINT payment_order REFERENCES orders);
CREATE TABLE legacy AS SELECT 404::bigint AS order_id;
ALTER TABLE legacy ADD FOREIGN KEY (order_id) REFERENCES orders NOT VALID;

CREATE VIEW open_orders WITH (security_barrier) AS
    SELECT id, customer_name, amount FROM orders WHERE amount >= 0 WITH LOCAL CHECK OPTION;
CREATE VIEW report.summary AS SELECT customer_name FROM open_orders;
CREATE VIEW report.per_order AS
    SELECT o.id, o.tax_no, count(l.id) FROM orders o LEFT JOIN line l ON l.order_id = o.id GROUP BY o.id;
CREATE RULE instead AS ON DELETE TO report.per_order DO INSTEAD DELETE FROM orders WHERE id = OLD.id;
CREATE RULE noted AS ON DELETE TO orders DO ALSO INSERT INTO audit VALUES ('deleted');
CREATE RULE resting AS ON UPDATE TO orders DO ALSO INSERT INTO audit VALUES ('updated');
ALTER TABLE orders DISABLE RULE resting;

CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN INSERT INTO public.audit VALUES (TG_OP); RETURN NEW; END $$;
CREATE TRIGGER on_write AFTER INSERT OR UPDATE OF amount ON orders
    FOR EACH ROW WHEN (NEW.amount >= 0) EXECUTE FUNCTION note('x');
CREATE TRIGGER off BEFORE DELETE ON orders EXECUTE FUNCTION note();
CREATE CONSTRAINT TRIGGER at_commit AFTER DELETE ON orders DEFERRABLE FOR EACH ROW EXECUTE FUNCTION note();
ALTER TABLE orders DISABLE TRIGGER off, ENABLE ALWAYS TRIGGER on_write;

ALTER TABLE orders OWNER TO keeper, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY own ON orders AS RESTRICTIVE FOR UPDATE TO clerk, guest USING (amount < 10) WITH CHECK (amount < 20);
CREATE POLICY paid ON payment USING (order_id IN (SELECT id FROM orders));
GRANT SELECT, UPDATE (amount) ON orders TO clerk WITH GRANT OPTION;
GRANT SELECT (id) ON orders TO PUBLIC;
GRANT USAGE ON SEQUENCE order_numbers, orders_ticket_seq TO clerk;
REVOKE TRUNCATE ON orders FROM keeper;
SET ROLE clerk;
GRANT SELECT ON orders TO guest;
RESET ROLE;
CREATE PUBLICATION warehouse FOR TABLE orders WITH (publish = 'insert');

COMMENT ON TABLE orders IS 'It''s the 订单';
COMMENT ON COLUMN orders.amount IS 'column';
COMMENT ON INDEX by_name IS 'index';
COMMENT ON SEQUENCE order_numbers IS 'sequence';
COMMENT ON CONSTRAINT not_negative ON orders IS 'check';
COMMENT ON CONSTRAINT order_key ON orders IS 'key';
COMMENT ON CONSTRAINT payment_order ON payment IS 'foreign key';
COMMENT ON TRIGGER on_write ON orders IS 'trigger';
COMMENT ON RULE noted ON orders IS 'rule';
COMMENT ON POLICY paid ON payment IS 'policy';
COMMENT ON STATISTICS report.together IS 'statistics';
COMMENT ON VIEW open_orders IS 'view';
