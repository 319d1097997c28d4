CREATE SCHEMA second;
CREATE TABLE public._jvrunner_receipts (
    number bigint NOT NULL,
    scope text,
    receipt text
);
CREATE SEQUENCE public._jvrunner_receipts_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public._jvrunner_receipts_number_seq OWNED BY public._jvrunner_receipts.number;
CREATE TABLE public.t (
    id bigint
);
CREATE TABLE second.u (
    id bigint
);
ALTER TABLE ONLY public._jvrunner_receipts ALTER COLUMN number SET DEFAULT nextval('public._jvrunner_receipts_number_seq'::regclass);
INSERT INTO public._jvrunner_receipts VALUES (1, '[('''', ''t''), (''second'', ''u'')]', '8254c329a92850f6d539dd376f4816ee.037c9214eef74cc3');
INSERT INTO public.t VALUES (1);
INSERT INTO second.u VALUES (1);
SELECT pg_catalog.setval('public._jvrunner_receipts_number_seq', 1, true);
ALTER TABLE ONLY public._jvrunner_receipts
    ADD CONSTRAINT _jvrunner_receipts_pkey PRIMARY KEY (number);
