-- See cfsql/db/definitions.py for how this file is read.
CREATE INDEX IF NOT EXISTS cfsql_ratings_by_movie ON ratings (movie_id, user_id, rating)

-- Triggers run once a row here, so without these each hidden or deleted movie would cost a pass over the table.
CREATE INDEX IF NOT EXISTS cfsql_{lists|similar|dismissals}_by_movie
ON {recommendations|similar_movies|dismissals} ({movie_id|similar_movie_id|movie_id})

-- These rely on no conflict clause, because the client's own (INSERT OR REPLACE) would override it.
CREATE TRIGGER cfsql_ratings_insert AFTER INSERT ON ratings BEGIN
    INSERT INTO users (id, key)
        SELECT NEW.user_id, NEW.user_id WHERE NOT EXISTS (SELECT 1 FROM users WHERE id = NEW.user_id);
    INSERT INTO movies (id, key)
        SELECT NEW.movie_id, NEW.movie_id WHERE NOT EXISTS (SELECT 1 FROM movies WHERE id = NEW.movie_id);
    DELETE FROM recommendations WHERE user_id = NEW.user_id AND movie_id = NEW.movie_id;
    INSERT INTO cfsql_changes (user_id, movie_id) VALUES (NEW.user_id, NEW.movie_id);
END

CREATE TRIGGER cfsql_ratings_update AFTER UPDATE ON ratings
WHEN (NEW.user_id, NEW.movie_id, NEW.rating, NEW.rated_at)
    IS NOT (OLD.user_id, OLD.movie_id, OLD.rating, OLD.rated_at) BEGIN
    INSERT INTO users (id, key)
        SELECT NEW.user_id, NEW.user_id WHERE NOT EXISTS (SELECT 1 FROM users WHERE id = NEW.user_id);
    INSERT INTO movies (id, key)
        SELECT NEW.movie_id, NEW.movie_id WHERE NOT EXISTS (SELECT 1 FROM movies WHERE id = NEW.movie_id);
    DELETE FROM recommendations WHERE user_id = NEW.user_id AND movie_id = NEW.movie_id;
    INSERT INTO cfsql_changes (user_id, movie_id) VALUES (NEW.user_id, NEW.movie_id);
END

CREATE TRIGGER cfsql_ratings_{delete|move} AFTER {DELETE|UPDATE OF user_id, movie_id} ON ratings
{|WHEN (NEW.user_id, NEW.movie_id) != (OLD.user_id, OLD.movie_id)} BEGIN
    DELETE FROM recommendations
        WHERE user_id = (SELECT OLD.user_id WHERE NOT EXISTS (SELECT 1 FROM ratings WHERE user_id = OLD.user_id));
    UPDATE recommendations SET because_movie_id = NULL WHERE user_id = OLD.user_id AND because_movie_id = OLD.movie_id;
    INSERT INTO cfsql_changes (user_id, movie_id) VALUES (OLD.user_id, OLD.movie_id);
END

CREATE TRIGGER cfsql_dismissals_{insert|update} AFTER {INSERT|UPDATE} ON dismissals BEGIN
    INSERT INTO users (id, key)
        SELECT NEW.user_id, NEW.user_id WHERE NOT EXISTS (SELECT 1 FROM users WHERE id = NEW.user_id);
    INSERT INTO movies (id, key)
        SELECT NEW.movie_id, NEW.movie_id WHERE NOT EXISTS (SELECT 1 FROM movies WHERE id = NEW.movie_id);
    DELETE FROM recommendations WHERE user_id = NEW.user_id AND movie_id = NEW.movie_id AND EXISTS (
        SELECT 1 FROM dismissals WHERE user_id = NEW.user_id AND movie_id = NEW.movie_id
        AND coalesce(julianday(until) > julianday('now'), until IS NULL));
    INSERT INTO cfsql_changes (user_id) SELECT NEW.user_id {|UNION SELECT OLD.user_id};
END

CREATE TRIGGER cfsql_dismissals_delete AFTER DELETE ON dismissals BEGIN
    INSERT INTO cfsql_changes (user_id) VALUES (OLD.user_id);
END

-- INSERT OR REPLACE hides and unhides a movie with no update.
CREATE TRIGGER cfsql_movies_{hide|insert} AFTER {UPDATE OF hidden|INSERT} ON movies
WHEN NEW.hidden {AND NOT OLD.hidden|} BEGIN
    INSERT INTO cfsql_displaced (user_id, movie_id) SELECT user_id, NEW.id FROM recommendations r
        WHERE movie_id = NEW.id
        AND NOT EXISTS (SELECT 1 FROM cfsql_displaced WHERE user_id = r.user_id AND movie_id = NEW.id);
    INSERT INTO cfsql_changes (movie_id) VALUES (NEW.id);
    INSERT INTO cfsql_changes (user_id) SELECT user_id FROM recommendations WHERE movie_id = NEW.id;
    DELETE FROM recommendations WHERE movie_id = NEW.id;
    DELETE FROM popular_movies WHERE movie_id = NEW.id;
    DELETE FROM trending_movies WHERE movie_id = NEW.id;
    DELETE FROM similar_movies WHERE similar_movie_id = NEW.id;
END

CREATE TRIGGER cfsql_movies_{unhide|reinsert} BEFORE {UPDATE OF hidden|INSERT} ON movies
WHEN NOT NEW.hidden AND (SELECT hidden FROM movies WHERE id = NEW.id) BEGIN
    INSERT INTO cfsql_changes (movie_id) VALUES (NEW.id);
END

-- Under recursive_triggers, INSERT OR REPLACE fires delete triggers for a row that is about to return.
-- The first statement tells the two apart: a client's REPLACE overrides its IGNORE, and turns the NULL into TRUE.
CREATE TRIGGER cfsql_{users|movies}_delete AFTER DELETE ON {users|movies} BEGIN
    UPDATE OR IGNORE cfsql_probe SET replacing = NULL;
    INSERT INTO cfsql_deleted_{users|movies} SELECT OLD.id FROM cfsql_probe WHERE NOT replacing;
    UPDATE cfsql_probe SET replacing = FALSE WHERE replacing;
END

CREATE TABLE IF NOT EXISTS cfsql_probe (replacing BOOLEAN NOT NULL DEFAULT TRUE)

INSERT INTO cfsql_probe SELECT FALSE WHERE NOT EXISTS (SELECT 1 FROM cfsql_probe)

-- SQLite has no procedures, but inserting into a view can stand for a call.
CREATE VIEW cfsql_deleted_{users|movies} AS SELECT NULL AS id WHERE FALSE

CREATE TRIGGER cfsql_user_deleted INSTEAD OF INSERT ON cfsql_deleted_users BEGIN
    DELETE FROM recommendations WHERE user_id = NEW.id;
    DELETE FROM cfsql_displaced WHERE user_id = NEW.id;
    DELETE FROM dismissals WHERE user_id = NEW.id;
    DELETE FROM ratings WHERE user_id = NEW.id;
END

CREATE TRIGGER cfsql_movie_deleted INSTEAD OF INSERT ON cfsql_deleted_movies BEGIN
    INSERT INTO cfsql_changes (movie_id) VALUES (NEW.id);
    INSERT INTO cfsql_changes (user_id) SELECT user_id FROM recommendations WHERE movie_id = NEW.id;
    DELETE FROM recommendations WHERE movie_id = NEW.id;
    DELETE FROM popular_movies WHERE movie_id = NEW.id;
    DELETE FROM trending_movies WHERE movie_id = NEW.id;
    DELETE FROM similar_movies WHERE movie_id = NEW.id OR similar_movie_id = NEW.id;
    DELETE FROM movie_links WHERE movie_id = NEW.id;
    DELETE FROM movie_genres WHERE movie_id = NEW.id;
    DELETE FROM movie_tags WHERE movie_id = NEW.id;
    DELETE FROM dismissals WHERE movie_id = NEW.id;
    DELETE FROM ratings WHERE movie_id = NEW.id;
END

CREATE TRIGGER cfsql_{users|movies}_keep_id BEFORE UPDATE ON {users|movies}
WHEN NEW.id != OLD.id OR NEW.key != OLD.key BEGIN
    SELECT RAISE(ABORT, 'an id cannot change: insert a new row, move the ratings to it, and delete the old row')
        WHERE NEW.id != OLD.id;
    SELECT RAISE(ABORT, 'UNIQUE constraint failed: {users|movies}.key') FROM {users|movies} WHERE key = NEW.key;
END

CREATE TRIGGER cfsql_{users|movies}_keep_key BEFORE INSERT ON {users|movies}
WHEN EXISTS (SELECT 1 FROM {users|movies} WHERE key = NEW.key AND id != NEW.id) BEGIN
    UPDATE OR IGNORE cfsql_probe SET replacing = NULL;
    SELECT RAISE(ABORT, 'REPLACE would give this key another id: give its id too, or use UPDATE')
        FROM cfsql_probe WHERE replacing;
END

-- Without an id SQLite would take the next free one, which belongs to another key. Until then it shows as -1.
CREATE TRIGGER cfsql_{users|movies}_need_id BEFORE INSERT ON {users|movies}
WHEN NEW.id = -1 AND NEW.key != '-1' AND NOT EXISTS (SELECT 1 FROM {users|movies} WHERE key = NEW.key) BEGIN
    SELECT RAISE(ABORT, 'the id is missing: add a new key with INSERT INTO {user|movie}_keys (key)');
END

-- Times become UTC text, such as 2024-05-01 12:00:00.250, so that they compare and sort as text.
-- cfsql/db/times.py says which values are times. The first trigger only sets off the second.
CREATE TRIGGER cfsql_{ratings|dismissals}_new_time AFTER INSERT ON {ratings|dismissals}
WHEN NEW.{rated_at|until} IS NOT datetime(NEW.{rated_at|until}, '+0 days') OR NEW.{rated_at|until} < '1000-' BEGIN
    UPDATE {ratings|dismissals} SET {rated_at|until} = {rated_at|until}
        WHERE user_id = NEW.user_id AND movie_id = NEW.movie_id;
    SELECT RAISE(ABORT, '{rated_at|until} must be an ISO time, or Unix seconds or milliseconds from 1980 on')
        FROM {ratings|dismissals} WHERE user_id = NEW.user_id AND movie_id = NEW.movie_id
        AND {rated_at|until} IS NULL AND NEW.{rated_at|until} != '';
END

CREATE TRIGGER cfsql_{ratings|dismissals}_time AFTER UPDATE OF {rated_at|until} ON {ratings|dismissals}
WHEN NEW.{rated_at|until} NOT GLOB '[1-9]???-??-?? ??:??:??*' OR substr(NEW.{rated_at|until}, 20) GLOB '*[^.0-9]*'
    OR date(NEW.{rated_at|until}, '+0 days') IS NOT substr(NEW.{rated_at|until}, 1, 10) BEGIN
    UPDATE {ratings|dismissals} SET {rated_at|until} = (SELECT $read_time FROM (SELECT NEW.{rated_at|until} AS given))
        WHERE user_id = NEW.user_id AND movie_id = NEW.movie_id;
    SELECT RAISE(ABORT, '{rated_at|until} must be an ISO time, or Unix seconds or milliseconds from 1980 on')
        FROM {ratings|dismissals} WHERE user_id = NEW.user_id AND movie_id = NEW.movie_id
        AND {rated_at|until} IS NULL AND NEW.{rated_at|until} NOT IN ('', coalesce(OLD.{rated_at|until}, ''));
END

-- A bare year goes into `year`, and a time is cut to its date.
CREATE TRIGGER cfsql_movies_{new_date|date} AFTER {INSERT|UPDATE OF release_date} ON movies
WHEN NEW.release_date IS NOT date(NEW.release_date, '+0 days') OR NEW.release_date < '0001-' BEGIN
    UPDATE movies SET
        year = iif(release_date BETWEEN 1000 AND 9999, CAST(release_date AS INTEGER), year),
        release_date = $read_date
        WHERE id = NEW.id;
    SELECT RAISE(ABORT, 'release_date must be an ISO date or a year') FROM movies
        WHERE id = NEW.id AND release_date IS NULL AND NEW.release_date != ''
        AND NEW.release_date NOT BETWEEN 1000 AND 9999 {|AND NEW.release_date IS NOT OLD.release_date};
END

-- Set those off for what was written without them.
UPDATE {ratings|dismissals|movies} SET {rated_at|until|release_date} = {rated_at|until|release_date}
WHERE {rated_at|until|release_date} IS NOT {datetime|datetime|date}({rated_at|until|release_date}, '+0 days')
    OR {rated_at|until|release_date} < '1000-'
