/* onesource:shadow_retype_column */ ALTER TABLE "public"."orders_new" ALTER "customer_name" TYPE character varying(40);

ALTER TABLE "public"."orders_new" ALTER "customer_name" DROP NOT NULL;

/* onesource:shadow_add_column */ ALTER TABLE "public"."orders_new" ADD "note" text COLLATE pg_catalog."C";

/* onesource:shadow_add_column */ ALTER TABLE "public"."orders_new" ADD "label" text
    GENERATED ALWAYS AS (upper(note)) STORED;
