-- Reading and writing by the app's own keys. See cfsql/db/definitions.py for how this file is read.
-- Drivers that have only floats bind the key 77777 as 77777.0, so a whole number is found under both spellings.
CREATE INDEX IF NOT EXISTS cfsql_{users|movies}_by_float ON {users|movies} (CAST(key || '.0' AS text)) WHERE id >= 0

CREATE VIEW {user|movie}_keys AS
SELECT key, id FROM {users|movies} WHERE {$sees_user|TRUE}
UNION ALL SELECT CAST(key || '.0' AS text), id FROM {users|movies} WHERE id >= 0 AND {$sees_user|TRUE}

-- Only postgresql.
CREATE TRIGGER cfsql_{user|movie}_keys_insert INSTEAD OF INSERT ON {user|movie}_keys
FOR EACH ROW EXECUTE FUNCTION cfsql_add_{user|movie}_key()

-- Only postgresql.
CREATE VIEW live_recommendations_by_key AS
SELECT k.key AS user_key, (SELECT key FROM movies WHERE id = r.movie_id) AS movie_key, r.movie_id, r.score
FROM user_keys k, LATERAL (SELECT * FROM live_recommendations WHERE user_id = k.id OFFSET 0) r

-- Only sqlite. Inserting into this view stands for a call that adds a key, spelled as `key_of` spells it.
CREATE VIEW cfsql_new_{users|movies} AS SELECT NULL AS key WHERE FALSE

-- Only sqlite. The same as `id_of` in cfsql/keys.py. A row that a trigger named by its hashed id gets its key.
CREATE TRIGGER cfsql_add_{user|movie} INSTEAD OF INSERT ON cfsql_new_{users|movies}
WHEN NOT EXISTS (SELECT 1 FROM {users|movies} WHERE key = NEW.key) BEGIN
    SELECT RAISE(ABORT, 'keys can be added by SQL only to a database in UTF-8') WHERE hex('a') != '61';
    INSERT INTO cfsql_named_{users|movies} (key, id) SELECT NEW.key, CASE
        WHEN NEW.key = CAST(CAST(NEW.key AS INTEGER) AS TEXT) AND NEW.key NOT GLOB '-*' THEN CAST(NEW.key AS INTEGER)
        ELSE $hashed_id
    END;
END

-- Only sqlite. A second call, so that the hash is computed once.
CREATE VIEW cfsql_named_{users|movies} AS SELECT NULL AS key, NULL AS id WHERE FALSE

-- Only sqlite.
CREATE TRIGGER cfsql_name_{user|movie} INSTEAD OF INSERT ON cfsql_named_{users|movies} BEGIN
    UPDATE {users|movies} SET key = NEW.key WHERE id = NEW.id AND id < 0 AND key = CAST(id AS TEXT);
    SELECT RAISE(ABORT, 'this key gives an id that another row has: rename one')
        FROM {users|movies} WHERE id = NEW.id AND key != NEW.key;
    INSERT INTO {users|movies} (id, key)
        SELECT NEW.id, NEW.key WHERE NOT EXISTS (SELECT 1 FROM {users|movies} WHERE id = NEW.id);
END

-- Only sqlite.
CREATE TRIGGER cfsql_{user|movie}_keys_insert INSTEAD OF INSERT ON {user|movie}_keys BEGIN
    SELECT RAISE(ABORT, 'a key has 1 to $max_key_length characters, and no space at either end')
        WHERE typeof(NEW.key) IN ('null', 'blob') OR length(NEW.key) NOT BETWEEN 1 AND $max_key_length
        OR length(trim(NEW.key, char(9, 10, 11, 12, 13, 32, 160))) != length(NEW.key);
    SELECT RAISE(ABORT, 'bind this key as text: as a float, it must be from 0 to 999999999999999')
        WHERE typeof(NEW.key) = 'real' AND (NEW.key < 0 OR NEW.key >= 1e15);
    INSERT INTO cfsql_new_{users|movies} (key)
        SELECT iif(is_whole_float, substr(spelled, 1, length(spelled) - 2), spelled) FROM (
            SELECT spelled, spelled = '0.0' OR spelled GLOB '[1-9]*.0' AND spelled NOT GLOB '*[^0-9]*.0' AS is_whole_float
            FROM (SELECT CAST(NEW.key AS TEXT) AS spelled));
END

-- Only sqlite. For a number that is bound as both the id and the key.
CREATE TRIGGER cfsql_{users|movies}_float_key AFTER INSERT ON {users|movies} WHEN NEW.key = NEW.id || '.0' BEGIN
    UPDATE {users|movies} SET key = id WHERE id = NEW.id;
END

-- Only sqlite. The same for what was written without that trigger.
UPDATE {users|movies} AS stored SET key = id
WHERE key = id || '.0' AND NOT EXISTS (SELECT 1 FROM {users|movies} WHERE key = CAST(stored.id AS TEXT))

-- Only sqlite. These repeat cfsql_link_scores for each spelling of the key. A condition reaches an index on users
-- only if it is on what the groups are by, and not through a further view such as user_keys.
CREATE VIEW cfsql_scores_by_{key|float} AS
SELECT {u.key|CAST(u.key || '.0' AS text)} AS user_key, u.id AS user_id, l.linked_movie_id AS movie_id,
    sum(mine.interest * l.weight) AS score
FROM users u CROSS JOIN cfsql_interests mine CROSS JOIN movie_links l
WHERE mine.user_id = u.id AND l.movie_id = mine.movie_id {|AND u.id >= 0}
AND mine.movie_id IN (SELECT movie_id FROM ratings WHERE user_id = u.id $latest)
GROUP BY l.linked_movie_id, user_key

-- Only sqlite.
CREATE VIEW live_recommendations_by_key AS
SELECT user_key, (SELECT key FROM movies WHERE id = s.movie_id) AS movie_key, movie_id, score
FROM (SELECT * FROM cfsql_scores_by_key UNION ALL SELECT * FROM cfsql_scores_by_float) s
WHERE score > 0 AND NOT EXISTS (SELECT 1 FROM ratings WHERE user_id = s.user_id AND movie_id = s.movie_id)
AND $listable
