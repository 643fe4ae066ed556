-- The function runs with its owner's rights and in cfsql's schema, as those of postgresql.sql do.
SELECT set_config('cfsql.search_path', current_setting('search_path'), true),
       set_config('search_path', quote_ident(current_schema()) || ', pg_temp', true)

-- A change of groups can alter any list. It is logged as a row with neither a user nor a movie.
CREATE OR REPLACE FUNCTION cfsql_groups_changed() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO cfsql_changes (user_id) SELECT NULL WHERE EXISTS (
        SELECT id, coalesce(group_key, '') FROM new_rows EXCEPT SELECT id, coalesce(group_key, '') FROM old_rows);
    RETURN NULL;
END $$

CREATE TRIGGER cfsql_movies_regroup AFTER UPDATE ON movies REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows
FOR EACH STATEMENT EXECUTE FUNCTION cfsql_groups_changed()

REVOKE ALL ON FUNCTION cfsql_groups_changed FROM PUBLIC

SELECT set_config('search_path', current_setting('cfsql.search_path'), true)
