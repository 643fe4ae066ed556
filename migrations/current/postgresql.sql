-- See cfsql/db/definitions.py for how this file is read.
-- The functions run with their owner's rights and in cfsql's schema, whoever writes and whatever their path.
SELECT set_config('cfsql.search_path', current_setting('search_path'), true),
       set_config('search_path', quote_ident(current_schema()) || ', pg_temp', true)

-- pg_restore --table brings back neither a key nor an index.
DO $$ BEGIN
    IF NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = 'ratings'::regclass AND contype = 'p') THEN
        ALTER TABLE ratings ADD PRIMARY KEY (user_id, movie_id) INCLUDE (rating);
    END IF;
END $$

CREATE INDEX IF NOT EXISTS cfsql_ratings_by_movie ON ratings (movie_id, user_id, rating)

-- cfsql stores a list only while it holds the user's row, and skips rows that a writer holds.
-- So either a trigger that holds the user sees that list, or cfsql sees what the writer wrote.
-- The locks also keep the user and the movie from being deleted meanwhile. One that just was is made again.
CREATE OR REPLACE FUNCTION cfsql_hold_{users|movies}(ids bigint[]) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    held bigint;
BEGIN
    FOR attempt IN 1..3 LOOP
        PERFORM FROM {users|movies} WHERE id = ANY (ids) FOR {SHARE|KEY SHARE};
        GET DIAGNOSTICS held = ROW_COUNT;
        EXIT WHEN held = cardinality(ids);
        INSERT INTO {users|movies} (id, key) SELECT wanted, wanted::text FROM unnest(ids) wanted
            WHERE NOT EXISTS (SELECT FROM {users|movies} WHERE id = wanted) ORDER BY 1 ON CONFLICT DO NOTHING;
    END LOOP;
END $$

CREATE OR REPLACE FUNCTION cfsql_ratings_changed() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    ids bigint[];
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        INSERT INTO cfsql_changes (user_id, movie_id) SELECT user_id, movie_id FROM ratings;
        DELETE FROM recommendations;
        RETURN NULL;
    END IF;
    IF TG_OP != 'DELETE' THEN
        PERFORM cfsql_hold_users(ARRAY(SELECT DISTINCT user_id FROM new_rows));
        PERFORM cfsql_hold_movies(ARRAY(SELECT DISTINCT movie_id FROM new_rows));
        DELETE FROM recommendations r USING new_rows n WHERE r.user_id = n.user_id AND r.movie_id = n.movie_id;
    END IF;
    IF TG_OP != 'INSERT' THEN
        ids := ARRAY(SELECT DISTINCT user_id FROM old_rows);
        PERFORM FROM users WHERE id = ANY (ids) FOR SHARE;
        DELETE FROM recommendations WHERE user_id = ANY (ARRAY(
            SELECT id FROM unnest(ids) id WHERE NOT EXISTS (SELECT FROM ratings WHERE user_id = id)));
        UPDATE recommendations r SET because_movie_id = NULL WHERE user_id = ANY (ids) AND because_movie_id IS NOT NULL
            AND NOT EXISTS (SELECT FROM ratings WHERE user_id = r.user_id AND movie_id = r.because_movie_id);
    END IF;
    IF TG_OP = 'INSERT' THEN
        INSERT INTO cfsql_changes (user_id, movie_id) SELECT user_id, movie_id FROM new_rows;
    ELSIF TG_OP = 'DELETE' THEN
        INSERT INTO cfsql_changes (user_id, movie_id) SELECT user_id, movie_id FROM old_rows;
    ELSE
        INSERT INTO cfsql_changes (user_id, movie_id) SELECT DISTINCT user_id, movie_id
            FROM ((TABLE new_rows EXCEPT TABLE old_rows) UNION ALL (TABLE old_rows EXCEPT TABLE new_rows)) c;
    END IF;
    RETURN NULL;
END $$

CREATE OR REPLACE FUNCTION cfsql_dismissals_changed() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        INSERT INTO cfsql_changes (user_id) SELECT DISTINCT user_id FROM dismissals;
    END IF;
    IF TG_OP IN ('UPDATE', 'DELETE') THEN
        INSERT INTO cfsql_changes (user_id) SELECT DISTINCT user_id FROM old_rows;
    END IF;
    IF TG_OP IN ('INSERT', 'UPDATE') THEN
        PERFORM cfsql_hold_users(ARRAY(SELECT DISTINCT user_id FROM new_rows));
        PERFORM cfsql_hold_movies(ARRAY(SELECT DISTINCT movie_id FROM new_rows));
        DELETE FROM recommendations r USING new_rows n WHERE r.user_id = n.user_id AND r.movie_id = n.movie_id
            AND (n.until IS NULL OR n.until > statement_timestamp());
        INSERT INTO cfsql_changes (user_id) SELECT DISTINCT user_id FROM new_rows;
    END IF;
    RETURN NULL;
END $$

-- cfsql holds the state row while it stores lists, so hiding a movie never overlaps with that.
CREATE OR REPLACE FUNCTION cfsql_movies_changed() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    gone bigint[];
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        gone := ARRAY(SELECT id FROM movies);
    ELSIF TG_OP = 'DELETE' THEN
        gone := ARRAY(SELECT id FROM old_rows);
    ELSE
        gone := ARRAY(SELECT id FROM new_rows WHERE hidden EXCEPT SELECT id FROM old_rows WHERE hidden);
        INSERT INTO cfsql_changes (movie_id)
            SELECT id FROM old_rows WHERE hidden EXCEPT SELECT id FROM new_rows WHERE hidden;
    END IF;
    IF cardinality(gone) = 0 THEN
        RETURN NULL;
    END IF;
    PERFORM FROM cfsql_state FOR SHARE;
    WITH dropped AS (DELETE FROM recommendations WHERE movie_id IN (SELECT unnest(gone)) RETURNING user_id, movie_id),
    noted AS (INSERT INTO cfsql_displaced SELECT * FROM dropped WHERE TG_OP = 'UPDATE' ON CONFLICT DO NOTHING)
    INSERT INTO cfsql_changes (user_id, movie_id)
        SELECT DISTINCT user_id, NULL::bigint FROM dropped UNION ALL SELECT NULL, unnest(gone);
    DELETE FROM popular_movies WHERE movie_id = ANY (gone);
    DELETE FROM trending_movies WHERE movie_id = ANY (gone);
    DELETE FROM similar_movies WHERE similar_movie_id IN (SELECT unnest(gone));
    IF TG_OP != 'UPDATE' THEN
        DELETE FROM similar_movies WHERE movie_id = ANY (gone);
        DELETE FROM movie_links WHERE movie_id = ANY (gone);
        DELETE FROM movie_genres WHERE movie_id = ANY (gone);
        DELETE FROM movie_tags WHERE movie_id = ANY (gone);
        DELETE FROM dismissals WHERE movie_id IN (SELECT unnest(gone));
        DELETE FROM ratings WHERE movie_id = ANY (gone);
    END IF;
    RETURN NULL;
END $$

CREATE OR REPLACE FUNCTION cfsql_users_changed() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    gone bigint[];
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        gone := ARRAY(SELECT id FROM users);
    ELSE
        gone := ARRAY(SELECT id FROM old_rows);
    END IF;
    DELETE FROM recommendations WHERE user_id = ANY (gone);
    DELETE FROM cfsql_displaced WHERE user_id = ANY (gone);
    DELETE FROM dismissals WHERE user_id = ANY (gone);
    DELETE FROM ratings WHERE user_id = ANY (gone);
    RETURN NULL;
END $$

CREATE OR REPLACE FUNCTION cfsql_keep_id() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    RAISE integrity_constraint_violation
        USING MESSAGE = 'an id cannot change: insert a new row, move the ratings to it, and delete the old row';
END $$

-- The trigger of user_keys and movie_keys. It runs with the writer's rights.
CREATE OR REPLACE FUNCTION cfsql_add_{user|movie}_key() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF NEW.key IS NULL OR length(NEW.key) NOT BETWEEN 1 AND $max_key_length OR NEW.key ~ '^\s' OR NEW.key ~ '\s$' THEN
        RAISE check_violation USING MESSAGE = 'a key has 1 to $max_key_length characters, and no space at either end';
    END IF;
    IF NEW.key ~ '^[1-9][0-9]*[.]0$' OR NEW.key = '0.0' THEN
        NEW.key := left(NEW.key, -2);
    END IF;
    IF NOT EXISTS (SELECT FROM {users|movies} WHERE key = NEW.key) THEN
        INSERT INTO {users|movies} (id, key) VALUES (cfsql_id(NEW.key), NEW.key) ON CONFLICT DO NOTHING;
        UPDATE {users|movies} SET key = NEW.key WHERE id = cfsql_id(NEW.key) AND id < 0 AND key = id::text;
    END IF;
    NEW.id := (SELECT id FROM {users|movies} WHERE key = NEW.key);
    IF NEW.id IS NULL THEN
        RAISE unique_violation USING MESSAGE = 'this key gives an id that another row has: rename one';
    END IF;
    RETURN NEW;
END $$

-- A view reads its tables as its owner, whom row policies do not bind. A function in it runs as the reader.
CREATE OR REPLACE FUNCTION cfsql_sees_rating(bigint, bigint) RETURNS boolean
LANGUAGE sql STABLE SET search_path FROM CURRENT
AS 'SELECT EXISTS (SELECT FROM ratings WHERE user_id = $1 AND movie_id = $2)'

CREATE OR REPLACE FUNCTION cfsql_sees_{ratings_of|list_of|user}(bigint) RETURNS boolean
LANGUAGE sql STABLE SET search_path FROM CURRENT
AS 'SELECT EXISTS (SELECT FROM {ratings|recommendations|users} WHERE {user_id|user_id|id} = $1)'

GRANT EXECUTE ON FUNCTION cfsql_sees_rating, cfsql_sees_ratings_of, cfsql_sees_list_of, cfsql_sees_user TO PUBLIC

CREATE TRIGGER cfsql_{ratings|dismissals}_insert AFTER INSERT ON {ratings|dismissals} REFERENCING NEW TABLE AS new_rows
FOR EACH STATEMENT EXECUTE FUNCTION cfsql_{ratings|dismissals}_changed()

CREATE TRIGGER cfsql_{ratings|dismissals|movies}_update AFTER UPDATE ON {ratings|dismissals|movies}
REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows
FOR EACH STATEMENT EXECUTE FUNCTION cfsql_{ratings|dismissals|movies}_changed()

CREATE TRIGGER cfsql_{ratings|dismissals|movies|users}_delete AFTER DELETE ON {ratings|dismissals|movies|users}
REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION cfsql_{ratings|dismissals|movies|users}_changed()

CREATE TRIGGER cfsql_{ratings|dismissals|movies|users}_truncate BEFORE TRUNCATE ON {ratings|dismissals|movies|users}
FOR EACH STATEMENT EXECUTE FUNCTION cfsql_{ratings|dismissals|movies|users}_changed()

CREATE TRIGGER cfsql_{users|movies}_keep_id BEFORE UPDATE OF id ON {users|movies}
FOR EACH ROW WHEN (NEW.id != OLD.id) EXECUTE FUNCTION cfsql_keep_id()

-- Otherwise anyone could attach them to a table of their own.
REVOKE ALL ON FUNCTION cfsql_ratings_changed, cfsql_dismissals_changed, cfsql_movies_changed, cfsql_users_changed
FROM PUBLIC

SELECT set_config('search_path', current_setting('cfsql.search_path'), true)
