-- A blank line separates statements.
-- No trigger relies on a conflict clause, because the client's own (INSERT OR REPLACE) would override it.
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
    INSERT INTO cfsql_changes (user_id, movie_id)
        SELECT NEW.user_id, NEW.movie_id UNION SELECT OLD.user_id, OLD.movie_id;
END

CREATE TRIGGER cfsql_ratings_delete AFTER DELETE ON ratings BEGIN
    INSERT INTO cfsql_changes (user_id, movie_id) VALUES (OLD.user_id, OLD.movie_id);
END

CREATE TRIGGER cfsql_movies_hide AFTER UPDATE OF hidden ON movies WHEN NEW.hidden AND NOT OLD.hidden BEGIN
    INSERT INTO cfsql_changes (movie_id) VALUES (NEW.id);
    INSERT INTO cfsql_changes (user_id) SELECT user_id FROM recommendations WHERE movie_id = NEW.id;
    DELETE FROM recommendations WHERE movie_id = NEW.id;
    DELETE FROM popular_movies WHERE movie_id = NEW.id;
    DELETE FROM similar_movies WHERE similar_movie_id = NEW.id;
END

CREATE TRIGGER cfsql_movies_unhide AFTER UPDATE OF hidden ON movies WHEN OLD.hidden AND NOT NEW.hidden BEGIN
    INSERT INTO cfsql_changes (affects_everyone) VALUES (TRUE);
END

-- INSERT OR REPLACE hides a movie with no update, and fires no delete trigger.
CREATE TRIGGER cfsql_movies_insert AFTER INSERT ON movies WHEN NEW.hidden BEGIN
    INSERT INTO cfsql_changes (movie_id) VALUES (NEW.id);
    INSERT INTO cfsql_changes (user_id) SELECT user_id FROM recommendations WHERE movie_id = NEW.id;
    DELETE FROM recommendations WHERE movie_id = NEW.id;
    DELETE FROM popular_movies WHERE movie_id = NEW.id;
    DELETE FROM similar_movies WHERE similar_movie_id = NEW.id;
END

CREATE TRIGGER cfsql_movies_delete AFTER DELETE ON movies BEGIN
    INSERT INTO cfsql_changes (movie_id) VALUES (OLD.id);
    INSERT INTO cfsql_changes (user_id) SELECT user_id FROM recommendations WHERE movie_id = OLD.id;
    DELETE FROM recommendations WHERE movie_id = OLD.id;
    DELETE FROM popular_movies WHERE movie_id = OLD.id;
    DELETE FROM similar_movies WHERE OLD.id IN (movie_id, similar_movie_id);
    DELETE FROM movie_genres WHERE movie_id = OLD.id;
    DELETE FROM ratings WHERE movie_id = OLD.id;
END

CREATE TRIGGER cfsql_users_delete AFTER DELETE ON users BEGIN
    DELETE FROM recommendations WHERE user_id = OLD.id;
    DELETE FROM ratings WHERE user_id = OLD.id;
END
