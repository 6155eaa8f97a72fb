-- Rows with the columns and sizes of TPC-H's lineitem, the same on every run. psql sets :rows.
SELECT setseed(0.5);
CREATE TABLE lineitem (:columns);
INSERT INTO lineitem
SELECT n / 4, random() * 40000, random() * 2000, n % 4 + 1, ceil(random() * 50), 900 + random() * 100000,
    random() / 10, random() / 12, (ARRAY['A', 'N', 'R'])[1 + floor(random() * 3)], (ARRAY['F', 'O'])[1 + floor(random() * 2)],
    day, day + (random() * 60)::int, day + (random() * 30)::int,
    (ARRAY['DELIVER IN PERSON', 'COLLECT COD', 'NONE', 'TAKE BACK RETURN'])[1 + floor(random() * 4)],
    (ARRAY['AIR', 'FOB', 'MAIL', 'RAIL', 'REG AIR', 'SHIP', 'TRUCK'])[1 + floor(random() * 7)],
    left(translate(md5(n::text) || md5(day::text), '0123456789', 'ghilnors ,'), 10 + (random() * 33)::int)
FROM (SELECT n, date '1992-01-01' + (random() * 2500)::int AS day FROM generate_series(0, :rows - 1) n) days;
VACUUM FREEZE ANALYZE lineitem;

CREATE TABLE changing AS SELECT *, timestamp '2026-01-01' + l_orderkey * interval '1 s' AS changed_at FROM lineitem;
ALTER TABLE changing ADD PRIMARY KEY (l_orderkey, l_linenumber);
CREATE INDEX ON changing (changed_at);
VACUUM FREEZE ANALYZE changing;
