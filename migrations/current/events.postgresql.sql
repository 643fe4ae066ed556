-- The triggers that keep the rule of events.sql. They rest while the setting cfsql.summing is on,
-- as it is during their own writes and during an import, which calls cfsql_sum_pairs itself.
SELECT set_config('cfsql.search_path', current_setting('search_path'), true),
       set_config('search_path', quote_ident(current_schema()) || ', pg_temp', true)

-- Make these pairs' ratings the sums of their lines. A rating from before a pair's first line becomes a line too.
-- Writers of one pair take turns on its row of cfsql_logged_pairs, so each sums what the one before has committed.
-- The row is written and not just locked, so that a writer whose snapshot is too old for that gets an error.
CREATE OR REPLACE FUNCTION cfsql_sum_pairs(user_ids bigint[], movie_ids bigint[]) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    new_users bigint[];
    new_movies bigint[];
    spent_users bigint[];
    spent_movies bigint[];
BEGIN
    IF current_setting('transaction_isolation') != 'read committed' THEN
        PERFORM FROM cfsql_logged_pairs l JOIN unnest(user_ids, movie_ids) p (user_id, movie_id) USING (user_id, movie_id)
            ORDER BY user_id, movie_id FOR UPDATE OF l;
    END IF;
    WITH held AS (
        INSERT INTO cfsql_logged_pairs SELECT DISTINCT * FROM unnest(user_ids, movie_ids) ORDER BY 1, 2
        ON CONFLICT (user_id, movie_id) DO UPDATE SET user_id = excluded.user_id
        RETURNING user_id, movie_id, xmax = 0 AS is_new)
    SELECT array_agg(user_id), array_agg(movie_id) INTO new_users, new_movies FROM held WHERE is_new;
    IF new_users IS NOT NULL THEN
        WITH unweighted AS (
            DELETE FROM cfsql_logged_pairs l USING unnest(new_users, new_movies) p (user_id, movie_id)
            WHERE l.user_id = p.user_id AND l.movie_id = p.movie_id AND NOT EXISTS (
                SELECT FROM cfsql_weighted_events WHERE user_id = p.user_id AND movie_id = p.movie_id AND weight != 0
                OFFSET 0)),
        earlier AS (
            SELECT r.* FROM ratings r JOIN unnest(new_users, new_movies) p (user_id, movie_id) USING (user_id, movie_id)
            FOR UPDATE OF r)
        INSERT INTO events (user_id, movie_id, kind, quantity, happened_at)
        SELECT user_id, movie_id, CASE WHEN rating > 0 THEN $DIRECT ELSE $DIRECT_DISLIKE END, abs(rating), rated_at
        FROM earlier r WHERE rating != 0 AND (
            SELECT bool_and(kind NOT IN ($DIRECT, $DIRECT_DISLIKE)) FROM cfsql_weighted_events
            WHERE user_id = r.user_id AND movie_id = r.movie_id AND weight != 0);
    END IF;
    WITH sums AS MATERIALIZED (
        SELECT l.user_id, l.movie_id, s.rating, s.rated_at
        FROM cfsql_logged_pairs l LEFT JOIN LATERAL (
            SELECT * FROM cfsql_event_sums WHERE user_id = l.user_id AND movie_id = l.movie_id OFFSET 0) s ON TRUE
        WHERE (l.user_id, l.movie_id) IN (SELECT * FROM unnest(user_ids, movie_ids))),
    written AS (
        INSERT INTO ratings AS r (user_id, movie_id, rating, rated_at) SELECT * FROM sums WHERE rating != 0 ORDER BY 1, 2
        ON CONFLICT (user_id, movie_id) DO UPDATE SET rating = excluded.rating, rated_at = excluded.rated_at
        WHERE (r.rating, r.rated_at) IS DISTINCT FROM (excluded.rating, excluded.rated_at)),
    unlogged AS (
        DELETE FROM cfsql_logged_pairs l USING sums s
        WHERE l.user_id = s.user_id AND l.movie_id = s.movie_id AND s.rating IS NULL)
    SELECT array_agg(user_id), array_agg(movie_id) INTO spent_users, spent_movies FROM sums WHERE coalesce(rating, 0) = 0;
    IF spent_users IS NOT NULL THEN
        DELETE FROM ratings WHERE (user_id, movie_id) IN (SELECT * FROM unnest(spent_users, spent_movies));
    END IF;
END $$

-- The lock on the kinds keeps their weights from changing until the new lines can be seen.
CREATE OR REPLACE FUNCTION cfsql_events_changed() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    user_ids bigint[];
    movie_ids bigint[];
    kinds text[];
    basket_lines bigint := 0;
BEGIN
    PERFORM set_config('cfsql.summing', 'on', true);
    IF TG_OP = 'TRUNCATE' THEN
        SELECT array_agg(user_id), array_agg(movie_id) INTO user_ids, movie_ids FROM cfsql_logged_pairs;
        basket_lines := $ALL_LINES;
    END IF;
    IF TG_OP IN ('UPDATE', 'DELETE') THEN
        SELECT array_agg(user_id), array_agg(movie_id) INTO user_ids, movie_ids
            FROM (SELECT DISTINCT user_id, movie_id FROM old_rows WHERE user_id IS NOT NULL) pairs;
        basket_lines := (SELECT count(basket) FROM old_rows);
    END IF;
    IF TG_OP IN ('INSERT', 'UPDATE') THEN
        SELECT user_ids || array_agg(user_id), movie_ids || array_agg(movie_id) INTO user_ids, movie_ids
            FROM (SELECT DISTINCT user_id, movie_id FROM new_rows WHERE user_id IS NOT NULL) pairs;
        SELECT greatest(basket_lines, count(basket)), array_agg(DISTINCT kind) INTO basket_lines, kinds FROM new_rows;
        PERFORM cfsql_hold_users(ARRAY(SELECT DISTINCT user_id FROM new_rows WHERE user_id IS NOT NULL));
        PERFORM cfsql_hold_movies(ARRAY(SELECT DISTINCT movie_id FROM new_rows));
        INSERT INTO event_kinds (kind, weight)
            SELECT wanted, CASE WHEN wanted IN ($NEGATIVE_KINDS) THEN -1 ELSE 1 END * (SELECT weight FROM cfsql_new_weight)
            FROM unnest(kinds) wanted WHERE wanted NOT IN ($DIRECT, $DIRECT_DISLIKE)
            AND NOT EXISTS (SELECT FROM event_kinds WHERE kind = wanted) ON CONFLICT DO NOTHING;
        PERFORM FROM event_kinds WHERE kind = ANY (kinds) FOR SHARE;
    END IF;
    IF basket_lines > 0 THEN
        INSERT INTO cfsql_basket_changes (lines) VALUES (basket_lines);
    END IF;
    IF user_ids IS NOT NULL THEN
        PERFORM cfsql_sum_pairs(user_ids, movie_ids);
    END IF;
    PERFORM set_config('cfsql.summing', 'off', true);
    RETURN NULL;
END $$

-- A direct write. A rating that is gone takes its lines along. Any other keeps its difference from them as a line.
CREATE OR REPLACE FUNCTION cfsql_logged_ratings_changed() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    user_ids bigint[];
    movie_ids bigint[];
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        SELECT array_agg(user_id), array_agg(movie_id) INTO user_ids, movie_ids FROM cfsql_logged_pairs;
    END IF;
    IF TG_OP IN ('UPDATE', 'DELETE') THEN
        SELECT array_agg(user_id), array_agg(movie_id) INTO user_ids, movie_ids
            FROM old_rows JOIN cfsql_logged_pairs USING (user_id, movie_id);
    END IF;
    IF TG_OP IN ('INSERT', 'UPDATE') THEN
        SELECT user_ids || array_agg(user_id), movie_ids || array_agg(movie_id) INTO user_ids, movie_ids
            FROM new_rows JOIN cfsql_logged_pairs USING (user_id, movie_id);
    END IF;
    IF user_ids IS NULL THEN
        RETURN NULL;
    END IF;
    PERFORM set_config('cfsql.summing', 'on', true);
    UPDATE cfsql_logged_pairs SET user_id = user_id
        WHERE (user_id, movie_id) IN (SELECT * FROM unnest(user_ids, movie_ids));
    WITH unrated AS (
        DELETE FROM cfsql_logged_pairs l WHERE (user_id, movie_id) IN (SELECT * FROM unnest(user_ids, movie_ids))
        AND NOT EXISTS (SELECT FROM ratings WHERE user_id = l.user_id AND movie_id = l.movie_id) RETURNING *),
    deleted AS (DELETE FROM events WHERE (user_id, movie_id) IN (SELECT * FROM unrated) RETURNING basket)
    INSERT INTO cfsql_basket_changes (lines) SELECT count(basket) FROM deleted HAVING count(basket) > 0;
    SELECT array_agg(user_id), array_agg(movie_id) INTO user_ids, movie_ids FROM ratings r
        WHERE (user_id, movie_id) IN (SELECT * FROM unnest(user_ids, movie_ids))
        AND rating != (SELECT rating FROM cfsql_event_sums WHERE user_id = r.user_id AND movie_id = r.movie_id);
    DELETE FROM events
        WHERE (user_id, movie_id) IN (SELECT * FROM unnest(user_ids, movie_ids)) AND kind IN ($DIRECT, $DIRECT_DISLIKE);
    INSERT INTO events (user_id, movie_id, kind, quantity, happened_at)
    SELECT r.user_id, r.movie_id, $difference, r.rated_at
    FROM (
        SELECT user_id, movie_id, rating AS written, rated_at
        FROM ratings JOIN unnest(user_ids, movie_ids) p (user_id, movie_id) USING (user_id, movie_id)
    ) r, LATERAL (SELECT * FROM cfsql_event_sums WHERE user_id = r.user_id AND movie_id = r.movie_id OFFSET 0) s
    WHERE written != rating;
    DELETE FROM cfsql_logged_pairs l WHERE (user_id, movie_id) IN (SELECT * FROM unnest(user_ids, movie_ids))
        AND NOT EXISTS (SELECT FROM cfsql_weighted_events WHERE user_id = l.user_id AND movie_id = l.movie_id AND weight != 0);
    PERFORM set_config('cfsql.summing', 'off', true);
    RETURN NULL;
END $$

CREATE OR REPLACE FUNCTION cfsql_event_kinds_changed() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    reweighted text[];
    gone text[];
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        gone := ARRAY(SELECT DISTINCT kind FROM events WHERE kind NOT IN ($DIRECT, $DIRECT_DISLIKE));
    ELSE
        gone := ARRAY(SELECT kind FROM old_rows EXCEPT SELECT kind FROM event_kinds);
        reweighted := ARRAY(SELECT kind FROM old_rows o JOIN event_kinds k USING (kind) WHERE o.weight != k.weight);
    END IF;
    IF cardinality(gone) > 0 AND EXISTS (SELECT FROM events WHERE kind = ANY (gone)) THEN
        RAISE foreign_key_violation USING MESSAGE = $kind_in_use;
    END IF;
    IF cardinality(reweighted) > 0 THEN
        IF current_setting('transaction_isolation') != 'read committed' THEN
            RAISE invalid_transaction_state
                USING MESSAGE = 'change a weight under READ COMMITTED: this snapshot may lack the newest events';
        END IF;
        PERFORM set_config('cfsql.summing', 'on', true);
        PERFORM cfsql_sum_pairs(array_agg(user_id), array_agg(movie_id))
            FROM (SELECT DISTINCT user_id, movie_id FROM events WHERE kind = ANY (reweighted) AND user_id IS NOT NULL) p;
        PERFORM set_config('cfsql.summing', 'off', true);
    END IF;
    RETURN NULL;
END $$

CREATE OR REPLACE FUNCTION cfsql_events_of_{users|movies}_deleted() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    gone bigint[];
    basket_lines bigint;
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        gone := ARRAY(SELECT id FROM {users|movies});
    ELSE
        gone := ARRAY(SELECT id FROM old_rows);
    END IF;
    PERFORM set_config('cfsql.summing', 'on', true);
    WITH deleted AS (DELETE FROM events WHERE {user|movie}_id = ANY (gone) RETURNING user_id, movie_id, basket),
    unlogged AS (DELETE FROM cfsql_logged_pairs WHERE (user_id, movie_id) IN (SELECT user_id, movie_id FROM deleted))
    SELECT count(basket) INTO basket_lines FROM deleted;
    PERFORM set_config('cfsql.summing', 'off', true);
    IF cardinality(gone) > 0 AND (basket_lines > 0 OR EXISTS (SELECT FROM basket_links)) THEN
        INSERT INTO cfsql_basket_changes (lines) VALUES ({$ALL_LINES|basket_lines});
        {|DELETE FROM basket_links WHERE movie_id = ANY (gone);}
    END IF;
    RETURN NULL;
END $$

CREATE TRIGGER cfsql_{events|logged_ratings}_insert AFTER INSERT ON {events|ratings} REFERENCING NEW TABLE AS new_rows
FOR EACH STATEMENT WHEN ($not_summing) EXECUTE FUNCTION cfsql_{events|logged_ratings}_changed()

CREATE TRIGGER cfsql_{events|logged_ratings|event_kinds}_update AFTER UPDATE ON {events|ratings|event_kinds}
REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows
FOR EACH STATEMENT WHEN ($not_summing) EXECUTE FUNCTION cfsql_{events|logged_ratings|event_kinds}_changed()

CREATE TRIGGER cfsql_{events|logged_ratings|event_kinds}_delete AFTER DELETE ON {events|ratings|event_kinds}
REFERENCING OLD TABLE AS old_rows
FOR EACH STATEMENT WHEN ($not_summing) EXECUTE FUNCTION cfsql_{events|logged_ratings|event_kinds}_changed()

CREATE TRIGGER cfsql_{events|logged_ratings|event_kinds}_truncate AFTER TRUNCATE ON {events|ratings|event_kinds}
FOR EACH STATEMENT EXECUTE FUNCTION cfsql_{events|logged_ratings|event_kinds}_changed()

CREATE TRIGGER cfsql_events_of_{users|movies}_delete AFTER DELETE ON {users|movies} REFERENCING OLD TABLE AS old_rows
FOR EACH STATEMENT EXECUTE FUNCTION cfsql_events_of_{users|movies}_deleted()

CREATE TRIGGER cfsql_events_of_{users|movies}_truncate BEFORE TRUNCATE ON {users|movies}
FOR EACH STATEMENT EXECUTE FUNCTION cfsql_events_of_{users|movies}_deleted()

REVOKE ALL ON FUNCTION cfsql_events_changed, cfsql_logged_ratings_changed, cfsql_event_kinds_changed,
cfsql_events_of_users_deleted, cfsql_events_of_movies_deleted FROM PUBLIC

SELECT set_config('search_path', current_setting('cfsql.search_path'), true)
