-- A blank line separates statements.
-- The functions run with their owner's rights and in cfsql's schema, whoever writes and whatever their path.
SELECT set_config('cfsql.search_path', current_setting('search_path'), true),
       set_config('search_path', quote_ident(current_schema()) || ', pg_temp', true)

-- Packed ratings are read often and compress badly.
ALTER TABLE cfsql_packed_ratings ALTER packed SET STORAGE EXTERNAL

CREATE FUNCTION cfsql_id(key text) RETURNS bigint LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT CASE
        WHEN key ~ '^(0|[1-9][0-9]{0,18})$' AND lpad(key, 19, '0') COLLATE "C" <= '9223372036854775807'
        THEN key::bigint
        ELSE (('x' || encode(sha256(convert_to(key, 'UTF8')), 'hex'))::bit(64) | x'8000000000000000')::bigint
    END
$$

-- cfsql stores a list only while it holds the user's row, and skips rows that a writer holds.
-- So either the DELETE below sees that list, or cfsql sees this rating.
-- The locks also keep the user and the movie from being deleted meanwhile. One that just was is made again.
CREATE FUNCTION cfsql_ratings_changed() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    ids bigint[];
    held bigint;
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        INSERT INTO cfsql_changes (user_id, movie_id) SELECT user_id, movie_id FROM ratings;
    ELSIF TG_OP = 'DELETE' THEN
        INSERT INTO cfsql_changes (user_id, movie_id) SELECT user_id, movie_id FROM old_rows;
    ELSE
        ids := ARRAY(SELECT DISTINCT user_id FROM new_rows);
        FOR attempt IN 1..3 LOOP
            PERFORM FROM users WHERE id = ANY (ids) FOR SHARE;
            GET DIAGNOSTICS held = ROW_COUNT;
            EXIT WHEN held = cardinality(ids);
            INSERT INTO users (id, key) SELECT wanted, wanted::text FROM unnest(ids) wanted
                WHERE NOT EXISTS (SELECT FROM users WHERE id = wanted) ORDER BY 1 ON CONFLICT DO NOTHING;
        END LOOP;
        ids := ARRAY(SELECT DISTINCT movie_id FROM new_rows);
        FOR attempt IN 1..3 LOOP
            PERFORM FROM movies WHERE id = ANY (ids) FOR KEY SHARE;
            GET DIAGNOSTICS held = ROW_COUNT;
            EXIT WHEN held = cardinality(ids);
            INSERT INTO movies (id, key) SELECT wanted, wanted::text FROM unnest(ids) wanted
                WHERE NOT EXISTS (SELECT FROM movies WHERE id = wanted) ORDER BY 1 ON CONFLICT DO NOTHING;
        END LOOP;
        DELETE FROM recommendations r USING new_rows n WHERE r.user_id = n.user_id AND r.movie_id = n.movie_id;
        IF TG_OP = 'INSERT' THEN
            INSERT INTO cfsql_changes (user_id, movie_id) SELECT user_id, movie_id FROM new_rows;
        ELSE
            INSERT INTO cfsql_changes (user_id, movie_id) SELECT DISTINCT user_id, movie_id
                FROM ((TABLE new_rows EXCEPT TABLE old_rows) UNION ALL (TABLE old_rows EXCEPT TABLE new_rows)) c;
        END IF;
    END IF;
    RETURN NULL;
END $$

CREATE TRIGGER cfsql_ratings_insert AFTER INSERT ON ratings REFERENCING NEW TABLE AS new_rows
FOR EACH STATEMENT EXECUTE FUNCTION cfsql_ratings_changed()

CREATE TRIGGER cfsql_ratings_update AFTER UPDATE ON ratings REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows
FOR EACH STATEMENT EXECUTE FUNCTION cfsql_ratings_changed()

CREATE TRIGGER cfsql_ratings_delete AFTER DELETE ON ratings REFERENCING OLD TABLE AS old_rows
FOR EACH STATEMENT EXECUTE FUNCTION cfsql_ratings_changed()

CREATE TRIGGER cfsql_ratings_truncate BEFORE TRUNCATE ON ratings
FOR EACH STATEMENT EXECUTE FUNCTION cfsql_ratings_changed()

-- cfsql holds the state row while it stores lists, so hiding a movie never overlaps with that.
CREATE FUNCTION cfsql_movie_changed() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    IF TG_OP = 'UPDATE' AND NOT NEW.hidden THEN
        INSERT INTO cfsql_changes (affects_everyone) VALUES (TRUE);
        RETURN NULL;
    END IF;
    PERFORM FROM cfsql_state FOR SHARE;
    WITH dropped AS (DELETE FROM recommendations WHERE movie_id = OLD.id RETURNING user_id)
    INSERT INTO cfsql_changes (user_id, movie_id) SELECT user_id, NULL FROM dropped UNION ALL SELECT NULL, OLD.id;
    DELETE FROM popular_movies WHERE movie_id = OLD.id;
    DELETE FROM similar_movies WHERE similar_movie_id = OLD.id;
    IF TG_OP = 'DELETE' THEN
        DELETE FROM similar_movies WHERE movie_id = OLD.id;
        DELETE FROM movie_genres WHERE movie_id = OLD.id;
        DELETE FROM ratings WHERE movie_id = OLD.id;
    END IF;
    RETURN NULL;
END $$

CREATE TRIGGER cfsql_movies_hide AFTER UPDATE OF hidden ON movies
FOR EACH ROW WHEN (NEW.hidden <> OLD.hidden) EXECUTE FUNCTION cfsql_movie_changed()

CREATE TRIGGER cfsql_movies_delete AFTER DELETE ON movies FOR EACH ROW EXECUTE FUNCTION cfsql_movie_changed()

CREATE FUNCTION cfsql_user_deleted() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM recommendations WHERE user_id = OLD.id;
    DELETE FROM ratings WHERE user_id = OLD.id;
    RETURN NULL;
END $$

CREATE TRIGGER cfsql_users_delete AFTER DELETE ON users FOR EACH ROW EXECUTE FUNCTION cfsql_user_deleted()

-- Otherwise anyone could attach them to a table of their own.
REVOKE ALL ON FUNCTION cfsql_ratings_changed, cfsql_movie_changed, cfsql_user_deleted FROM PUBLIC

SELECT set_config('search_path', current_setting('cfsql.search_path'), true)
