-- A change of groups can alter any list. It is logged as a row with neither a user nor a movie.
CREATE TRIGGER cfsql_movies_regroup AFTER UPDATE OF group_key ON movies
WHEN coalesce(NEW.group_key, '') != coalesce(OLD.group_key, '') BEGIN
    INSERT INTO cfsql_changes (user_id) VALUES (NULL);
END

-- INSERT OR REPLACE changes a group with no update. The probe, which sqlite.sql explains, tells it from other inserts.
CREATE TRIGGER cfsql_movies_replace_group BEFORE INSERT ON movies
WHEN coalesce(NEW.group_key, '') != (SELECT coalesce(group_key, '') FROM movies WHERE id = NEW.id) BEGIN
    UPDATE OR IGNORE cfsql_probe SET replacing = NULL;
    INSERT INTO cfsql_changes (user_id) SELECT NULL FROM cfsql_probe WHERE replacing;
    UPDATE cfsql_probe SET replacing = FALSE WHERE replacing;
END
