-- The triggers that keep the rule of events.sql. Inserting into a view stands for a call, as in sqlite.sql.
CREATE VIEW cfsql_sum_pair AS SELECT NULL AS user_id, NULL AS movie_id WHERE FALSE

-- Make a pair's rating the sum of its lines. A rating from before its first line becomes a line too.
-- The pair is out of cfsql_logged_pairs while its rating is written, so that this does not pass for a direct write.
CREATE TRIGGER cfsql_pair_summed INSTEAD OF INSERT ON cfsql_sum_pair
WHEN EXISTS (SELECT 1 FROM cfsql_logged_pairs WHERE $new_pair)
    OR EXISTS (SELECT 1 FROM cfsql_weighted_events WHERE $new_pair AND weight != 0) BEGIN
    INSERT INTO events (user_id, movie_id, kind, quantity, happened_at)
        SELECT user_id, movie_id, iif(rating > 0, $DIRECT, $DIRECT_DISLIKE), abs(rating), $read_time
        FROM (SELECT *, rated_at AS given FROM ratings WHERE $new_pair AND rating != 0)
        WHERE NOT EXISTS (SELECT 1 FROM cfsql_logged_pairs WHERE $new_pair)
        AND NOT EXISTS (SELECT 1 FROM events WHERE $new_pair AND kind IN ($DIRECT, $DIRECT_DISLIKE));
    DELETE FROM cfsql_logged_pairs WHERE $new_pair;
    INSERT INTO cfsql_write_sum SELECT NEW.user_id, NEW.movie_id, max(rating), max(rated_at)
        FROM cfsql_event_sums WHERE $new_pair;
END

CREATE VIEW cfsql_write_sum AS SELECT NULL AS user_id, NULL AS movie_id, NULL AS rating, NULL AS rated_at WHERE FALSE

-- A second call, so that the sum is computed once. It is NULL if no line has a weight.
CREATE TRIGGER cfsql_sum_written INSTEAD OF INSERT ON cfsql_write_sum BEGIN
    DELETE FROM ratings WHERE $new_pair AND coalesce(NEW.rating, 0) = 0;
    UPDATE ratings SET rating = NEW.rating, rated_at = NEW.rated_at WHERE $new_pair;
    INSERT INTO ratings (user_id, movie_id, rating, rated_at) SELECT NEW.user_id, NEW.movie_id, NEW.rating, NEW.rated_at
        WHERE NEW.rating != 0 AND NOT EXISTS (SELECT 1 FROM ratings WHERE $new_pair);
    INSERT INTO cfsql_logged_pairs SELECT NEW.user_id, NEW.movie_id WHERE NEW.rating IS NOT NULL;
END

CREATE TRIGGER cfsql_events_{insert|update} AFTER {INSERT|UPDATE} ON events BEGIN
    INSERT INTO users (id, key) SELECT NEW.user_id, NEW.user_id
        WHERE NEW.user_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM users WHERE id = NEW.user_id);
    INSERT INTO movies (id, key)
        SELECT NEW.movie_id, NEW.movie_id WHERE NOT EXISTS (SELECT 1 FROM movies WHERE id = NEW.movie_id);
    INSERT INTO event_kinds (kind, weight)
        SELECT NEW.kind, iif(NEW.kind IN ($NEGATIVE_KINDS), -1, 1) * (SELECT weight FROM cfsql_new_weight)
        WHERE NEW.kind NOT IN ($DIRECT, $DIRECT_DISLIKE)
        AND NOT EXISTS (SELECT 1 FROM event_kinds WHERE kind = NEW.kind);
    INSERT INTO cfsql_basket_changes (lines) SELECT 1 WHERE NEW.basket IS NOT NULL {|OR OLD.basket IS NOT NULL};
    INSERT INTO cfsql_sum_pair SELECT NEW.user_id, NEW.movie_id {|UNION SELECT OLD.user_id, OLD.movie_id};
END

CREATE TRIGGER cfsql_events_delete AFTER DELETE ON events BEGIN
    INSERT INTO cfsql_basket_changes (lines) SELECT 1 WHERE OLD.basket IS NOT NULL;
    INSERT INTO cfsql_sum_pair SELECT user_id, movie_id FROM cfsql_logged_pairs WHERE $old_pair;
END

CREATE VIEW cfsql_respell_line AS
SELECT NULL AS row_id, NULL AS user_id, NULL AS movie_id, NULL AS kind, NULL AS basket, NULL AS happened_at WHERE FALSE

-- A time or a basket has one spelling, or the same line could be stored twice. 17.0 is how some drivers bind 17.
CREATE TRIGGER cfsql_events_{new_spelling|spelling} AFTER {INSERT|UPDATE OF basket, happened_at} ON events
WHEN NEW.happened_at IS NOT replace(strftime('%Y-%m-%d %H:%M:%f', NEW.happened_at, '+0 days'), '.000', '')
    OR NEW.happened_at < '1000-' OR NEW.basket = '' OR NEW.basket = CAST(NEW.basket AS INTEGER) || '.0' BEGIN
    SELECT RAISE(ABORT, 'happened_at must be an ISO time, or Unix seconds or milliseconds from 1980 on')
        FROM (SELECT NEW.happened_at AS given) WHERE given != '' AND $read_time IS NULL;
    INSERT INTO cfsql_respell_line SELECT NEW.rowid, NEW.user_id, NEW.movie_id, NEW.kind,
        iif(NEW.basket = CAST(NEW.basket AS INTEGER) || '.0', replace(NEW.basket, '.0', ''), nullif(NEW.basket, '')),
        $read_time FROM (SELECT NEW.happened_at AS given);
END

-- The line takes the place of a stored one that turns out to be the same.
CREATE TRIGGER cfsql_line_respelled INSTEAD OF INSERT ON cfsql_respell_line BEGIN
    DELETE FROM events WHERE rowid != NEW.row_id
        AND movie_id = NEW.movie_id AND coalesce(user_id, -1) = coalesce(NEW.user_id, -1) AND kind = NEW.kind
        AND coalesce(basket, '') = coalesce(NEW.basket, '')
        AND coalesce(happened_at, '-infinity') = coalesce(NEW.happened_at, '-infinity');
    UPDATE events SET basket = NEW.basket, happened_at = NEW.happened_at WHERE rowid = NEW.row_id;
END

-- A direct write: keep the difference from the pair's other lines as a line.
CREATE TRIGGER cfsql_logged_rating_{insert|update} AFTER {INSERT|UPDATE OF user_id, movie_id, rating} ON ratings
WHEN EXISTS (SELECT 1 FROM cfsql_logged_pairs WHERE $new_pair)
    AND NEW.rating IS NOT (SELECT rating FROM cfsql_event_sums WHERE $new_pair) BEGIN
    DELETE FROM cfsql_logged_pairs WHERE $new_pair;
    DELETE FROM events WHERE $new_pair AND kind IN ($DIRECT, $DIRECT_DISLIKE);
    INSERT INTO events (user_id, movie_id, kind, quantity, happened_at)
        SELECT user_id, movie_id, $difference, NEW.rated_at
        FROM (SELECT *, NEW.rating AS written FROM cfsql_event_sums WHERE $new_pair) WHERE written != rating;
    INSERT INTO cfsql_logged_pairs SELECT user_id, movie_id FROM cfsql_event_sums
        WHERE $new_pair AND NOT EXISTS (SELECT 1 FROM cfsql_logged_pairs WHERE $new_pair);
END

-- A rating that is deleted takes its lines along. The probe tells that from a REPLACE: see cfsql_users_delete.
CREATE TRIGGER cfsql_logged_rating_delete AFTER DELETE ON ratings
WHEN EXISTS (SELECT 1 FROM cfsql_logged_pairs WHERE $old_pair) BEGIN
    UPDATE OR IGNORE cfsql_probe SET replacing = NULL;
    DELETE FROM cfsql_logged_pairs WHERE $old_pair AND NOT (SELECT replacing FROM cfsql_probe);
    DELETE FROM events WHERE $old_pair AND NOT (SELECT replacing FROM cfsql_probe);
    UPDATE cfsql_probe SET replacing = FALSE WHERE replacing;
END

CREATE TRIGGER cfsql_logged_rating_move AFTER UPDATE OF user_id, movie_id ON ratings
WHEN (NEW.user_id, NEW.movie_id) != (OLD.user_id, OLD.movie_id)
    AND EXISTS (SELECT 1 FROM cfsql_logged_pairs WHERE $old_pair) BEGIN
    DELETE FROM cfsql_logged_pairs WHERE $old_pair;
    DELETE FROM events WHERE $old_pair;
END

-- INSERT OR REPLACE changes a weight with no update.
CREATE TRIGGER cfsql_event_kinds_{insert|update} AFTER {INSERT|UPDATE} ON event_kinds
{|WHEN NEW.weight != OLD.weight} BEGIN
    INSERT INTO cfsql_sum_pair SELECT DISTINCT user_id, movie_id FROM events WHERE kind = NEW.kind AND user_id IS NOT NULL;
END

CREATE TRIGGER cfsql_event_kinds_delete AFTER DELETE ON event_kinds BEGIN
    UPDATE OR IGNORE cfsql_probe SET replacing = NULL;
    SELECT RAISE(ABORT, $kind_in_use) FROM cfsql_probe
        WHERE NOT replacing AND EXISTS (SELECT 1 FROM events WHERE kind = OLD.kind);
    UPDATE cfsql_probe SET replacing = FALSE WHERE replacing;
END

CREATE TRIGGER cfsql_event_kinds_rename BEFORE UPDATE OF kind ON event_kinds WHEN NEW.kind != OLD.kind BEGIN
    SELECT RAISE(ABORT, $kind_in_use) FROM events WHERE kind = OLD.kind;
END

CREATE TRIGGER cfsql_events_of_user_deleted INSTEAD OF INSERT ON cfsql_deleted_users BEGIN
    INSERT INTO cfsql_basket_changes (lines) SELECT $ALL_LINES WHERE EXISTS (SELECT 1 FROM basket_links)
        OR EXISTS (SELECT 1 FROM events WHERE user_id = NEW.id AND basket IS NOT NULL);
    DELETE FROM cfsql_logged_pairs WHERE user_id = NEW.id;
    DELETE FROM events WHERE user_id = NEW.id;
END

CREATE TRIGGER cfsql_events_of_movie_deleted INSTEAD OF INSERT ON cfsql_deleted_movies BEGIN
    DELETE FROM cfsql_logged_pairs
        WHERE movie_id = NEW.id AND user_id IN (SELECT user_id FROM events WHERE movie_id = NEW.id);
    DELETE FROM events WHERE movie_id = NEW.id;
    DELETE FROM basket_links WHERE movie_id = NEW.id;
END

-- Respell the times that were written without the triggers.
UPDATE events SET happened_at = happened_at
WHERE happened_at IS NOT replace(strftime('%Y-%m-%d %H:%M:%f', happened_at, '+0 days'), '.000', '')
