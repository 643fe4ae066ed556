-- The log of events, as both databases spell it. Its triggers are in events.sqlite.sql and events.postgresql.sql.
-- They keep one rule: a pair that has a line with a weight is in cfsql_logged_pairs, and its rating is that of
-- cfsql_event_sums. What is written straight to such a pair's rating is kept as a line of the kind $DIRECT.
CREATE UNIQUE INDEX IF NOT EXISTS cfsql_events_line ON events ($line)

CREATE INDEX IF NOT EXISTS cfsql_events_by_user ON events (user_id, movie_id)

CREATE VIEW cfsql_weighted_events AS
SELECT e.user_id, e.movie_id, e.kind, e.quantity, e.happened_at,
    coalesce(k.weight, CASE e.kind WHEN $DIRECT THEN 1 WHEN $DIRECT_DISLIKE THEN -1 ELSE 0 END) AS weight
FROM events e LEFT JOIN event_kinds k ON k.kind = e.kind

-- A return takes back what a user liked, and no more. Only another kind whose weight is below 0 makes a dislike.
-- A line of such a weight counts whatever its own sign, since logs give a refund a minus or none.
CREATE VIEW cfsql_event_sums AS
SELECT user_id, movie_id, liked, disliked, rated_at, CAST(
    round(CAST(CASE WHEN liked > 0 THEN liked + disliked ELSE disliked END AS numeric), 9) AS double precision) AS rating
FROM (
    SELECT user_id, movie_id, max(happened_at) AS rated_at,
        sum(weight * CASE WHEN weight > 0 THEN quantity WHEN kind IN ($RETURN_KINDS, $UNDOING_KINDS) THEN abs(quantity)
            ELSE 0 END) AS liked,
        sum(weight * CASE WHEN weight > 0 OR kind IN ($RETURN_KINDS, $UNDOING_KINDS) THEN 0 ELSE abs(quantity) END)
            AS disliked
    FROM cfsql_weighted_events WHERE weight != 0 AND user_id IS NOT NULL GROUP BY user_id, movie_id
) sums

-- The weight of a kind that is new, but for its sign. Beside stars it is 0, because sums would spoil those.
CREATE VIEW cfsql_new_weight AS
SELECT CASE
    WHEN scale_counts OR EXISTS (SELECT 1 FROM event_kinds WHERE weight != 0) THEN 1
    WHEN scale_origin != 'inferred' THEN 0
    -- The stored scale may lag behind the first ratings. They are taken for stars unless they are all 1.
    WHEN NOT EXISTS (SELECT 1 FROM ratings WHERE rating != 1) THEN 1
    ELSE 0
END AS weight FROM cfsql_state

-- The kinds that count as buying. A log that has no usual word for it counts all that is more than looking.
CREATE VIEW cfsql_purchase_kinds AS
SELECT kind FROM event_kinds WHERE kind IN ($PURCHASE_KINDS) OR (
    weight > 0 AND kind NOT IN ($BROWSING_KINDS, $RETURN_KINDS)
    AND NOT EXISTS (SELECT 1 FROM event_kinds WHERE kind IN ($PURCHASE_KINDS)))

CREATE VIEW cfsql_purchases AS
SELECT user_id, movie_id, happened_at, CASE WHEN kind IN ($RETURN_KINDS) THEN -abs(quantity) ELSE quantity END AS quantity
FROM events WHERE kind IN ($DIRECT, $RETURN_KINDS) OR kind IN (SELECT kind FROM cfsql_purchase_kinds)
