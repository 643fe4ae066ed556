-- A movie whose title, description, genres or tags change is noted, so that a refresh links it by its words.
CREATE TRIGGER cfsql_movies_text_insert AFTER INSERT ON movies
WHEN NEW.title IS NOT NULL OR NEW.description IS NOT NULL BEGIN
    INSERT INTO cfsql_text_changes (movie_id) VALUES (NEW.id);
END

CREATE TRIGGER cfsql_movies_text_update AFTER UPDATE OF title, description ON movies
WHEN NEW.title IS NOT OLD.title OR NEW.description IS NOT OLD.description BEGIN
    INSERT INTO cfsql_text_changes (movie_id) VALUES (NEW.id);
END

CREATE TRIGGER cfsql_{genres|tags}_insert AFTER INSERT ON {movie_genres|movie_tags} BEGIN
    INSERT INTO cfsql_text_changes (movie_id) VALUES (NEW.movie_id);
END

CREATE TRIGGER cfsql_{genres|tags}_update AFTER UPDATE ON {movie_genres|movie_tags} BEGIN
    INSERT INTO cfsql_text_changes (movie_id) VALUES (OLD.movie_id), (NEW.movie_id);
END

CREATE TRIGGER cfsql_{genres|tags}_delete AFTER DELETE ON {movie_genres|movie_tags} BEGIN
    INSERT INTO cfsql_text_changes (movie_id) SELECT id FROM movies WHERE id = OLD.movie_id;
END
