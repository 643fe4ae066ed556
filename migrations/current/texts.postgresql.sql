-- The functions run with their owner's rights and in cfsql's schema, as those of postgresql.sql do.
SELECT set_config('cfsql.search_path', current_setting('search_path'), true),
       set_config('search_path', quote_ident(current_schema()) || ', pg_temp', true)

-- A movie whose title, description, genres or tags change is noted, so that a refresh links it by its words.
CREATE OR REPLACE FUNCTION cfsql_text_changed() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO cfsql_text_changes (movie_id) VALUES (NEW.id);
    RETURN NULL;
END $$

CREATE TRIGGER cfsql_movies_text_insert AFTER INSERT ON movies FOR EACH ROW
WHEN (NEW.title IS NOT NULL OR NEW.description IS NOT NULL) EXECUTE FUNCTION cfsql_text_changed()

CREATE TRIGGER cfsql_movies_text_update AFTER UPDATE OF title, description ON movies FOR EACH ROW
WHEN (NEW.title IS DISTINCT FROM OLD.title OR NEW.description IS DISTINCT FROM OLD.description)
EXECUTE FUNCTION cfsql_text_changed()

CREATE OR REPLACE FUNCTION cfsql_labels_changed() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    IF TG_OP != 'DELETE' THEN
        INSERT INTO cfsql_text_changes (movie_id) SELECT DISTINCT movie_id FROM new_rows;
    END IF;
    IF TG_OP != 'INSERT' THEN
        INSERT INTO cfsql_text_changes (movie_id) SELECT id FROM movies WHERE id IN (SELECT movie_id FROM old_rows);
    END IF;
    RETURN NULL;
END $$

CREATE TRIGGER cfsql_{genres|tags}_insert AFTER INSERT ON {movie_genres|movie_tags}
REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION cfsql_labels_changed()

CREATE TRIGGER cfsql_{genres|tags}_update AFTER UPDATE ON {movie_genres|movie_tags}
REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION cfsql_labels_changed()

CREATE TRIGGER cfsql_{genres|tags}_delete AFTER DELETE ON {movie_genres|movie_tags}
REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION cfsql_labels_changed()

REVOKE ALL ON FUNCTION cfsql_text_changed, cfsql_labels_changed FROM PUBLIC

SELECT set_config('search_path', current_setting('cfsql.search_path'), true)
