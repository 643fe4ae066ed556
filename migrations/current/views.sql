-- Only sqlite.
CREATE VIEW recommendation_details AS
SELECT r.user_id, r.rank, r.movie_id, r.score, r.predicted_rating, r.source, r.computed_at,
       u.key AS user_key, m.key AS movie_key, m.title, m.release_date,
       b.id AS because_movie_id, b.key AS because_key, b.title AS because_title
FROM recommendations r JOIN users u ON u.id = r.user_id JOIN movies m ON m.id = r.movie_id
LEFT JOIN movies b ON b.id = r.because_movie_id AND NOT b.hidden

-- Only postgresql. An existing view can gain columns only at its end.
-- The first OFFSET 0 keeps a reader's own conditions from running on rows that a policy hides.
-- The others keep the planner from reading all the movies once for each user.
CREATE VIEW recommendation_details AS
SELECT u.id AS user_id, r.rank, r.movie_id, r.score, r.predicted_rating, r.source, r.computed_at,
       u.key AS user_key, m.key AS movie_key, m.title, m.release_date,
       b.id AS because_movie_id, b.key AS because_key, b.title AS because_title
FROM users u, LATERAL (
    SELECT * FROM recommendations WHERE user_id = u.id
    AND (NOT (SELECT row_security_active('ratings'::regclass)) OR cfsql_sees_ratings_of(u.id))
    AND (NOT (SELECT row_security_active('recommendations'::regclass)) OR cfsql_sees_list_of(u.id))
    OFFSET 0
) r CROSS JOIN LATERAL (SELECT * FROM movies WHERE id = r.movie_id OFFSET 0) m
LEFT JOIN LATERAL (SELECT * FROM movies WHERE id = r.because_movie_id AND NOT hidden OFFSET 0) b ON TRUE

-- The same as `interest` in cfsql/method/scale.py. Names in capitals are from cfsql/method/constants.py.
CREATE VIEW cfsql_interests AS
SELECT user_id, movie_id, rating, rated_at, CASE WHEN rating < line THEN $DISLIKE ELSE strength * strength END AS interest
FROM (
    SELECT r.*, s.line, CASE
        WHEN s.scale_counts THEN 1 - $COUNT_RANGE + 2 * $COUNT_RANGE * rating / (abs(rating) + s.scale_typical)
        WHEN rating > s.scale_high THEN 1 / $USUAL_STAR
        ELSE (1 - (1 - $LOWEST_STAR) * (s.scale_high - rating) / s.width) / $USUAL_STAR
    END AS strength
    FROM (SELECT *, CASE WHEN scale_counts THEN 0 ELSE scale_high - (1 - $DISLIKE_BELOW) * width END AS line FROM (
        SELECT *, coalesce(nullif(scale_high - CASE WHEN scale_low < 1 THEN scale_low ELSE 1 END, 0), 1) AS width
        FROM cfsql_state
    ) s LIMIT 1) s CROSS JOIN $visible_ratings r
) r

-- Only sqlite. A condition on user_id reaches the joins because the groups are by users.id.
CREATE VIEW cfsql_link_scores AS
SELECT u.id AS user_id, l.linked_movie_id AS movie_id, sum(mine.interest * l.weight) AS score
FROM users u CROSS JOIN cfsql_interests mine CROSS JOIN movie_links l
WHERE mine.user_id = u.id AND l.movie_id = mine.movie_id
AND mine.movie_id IN (SELECT movie_id FROM ratings WHERE user_id = u.id $latest)
GROUP BY u.id, l.linked_movie_id

-- Only postgresql. OFFSET 0 keeps the planner from reading all the links.
CREATE VIEW cfsql_link_scores AS
SELECT u.id AS user_id, s.movie_id, s.score FROM users u, LATERAL (
    SELECT l.linked_movie_id AS movie_id, sum(mine.interest * l.weight) AS score
    FROM (SELECT movie_id, interest FROM cfsql_interests WHERE user_id = u.id $latest) mine,
        LATERAL (SELECT * FROM movie_links WHERE movie_id = mine.movie_id OFFSET 0) l
    GROUP BY l.linked_movie_id
) s

-- For NOT EXISTS, PostgreSQL may compare each movie with all of the user's ratings. For IS NULL, it expects
-- one row and then scans whatever the view is joined to. This form looks one rating up, and keeps the estimate.
CREATE VIEW live_recommendations AS
SELECT user_id, movie_id, score FROM cfsql_link_scores s
WHERE score > 0 AND coalesce((SELECT FALSE FROM ratings WHERE user_id = s.user_id AND movie_id = s.movie_id), TRUE)
AND $listable

-- Days count back from the latest rating that the last refresh saw. Where a rating is a sum of events,
-- only the purchases among them count.
CREATE VIEW repeat_recommendations AS
SELECT s.user_id, s.movie_id, s.amount * coalesce(t.demand, 1)
    / CASE WHEN $seconds < c.latest_time THEN 1 + (c.latest_time - $seconds) / 86400 / $AGAIN_DAYS ELSE 1 END AS score
FROM (
    SELECT i.user_id, i.movie_id, CASE
        WHEN l.user_id IS NULL THEN CASE WHEN (SELECT scale_counts FROM cfsql_state) THEN i.rating ELSE i.interest END
        ELSE (SELECT sum(quantity) FROM cfsql_purchases WHERE user_id = i.user_id AND movie_id = i.movie_id)
    END AS amount, CASE
        WHEN l.user_id IS NULL THEN i.rated_at
        ELSE (SELECT max(happened_at) FROM cfsql_purchases WHERE user_id = i.user_id AND movie_id = i.movie_id)
    END AS rated_at
    FROM cfsql_interests i LEFT JOIN cfsql_logged_pairs l ON l.user_id = i.user_id AND l.movie_id = i.movie_id
    WHERE i.interest > 0
) s JOIN cfsql_state c ON c.id = 1 LEFT JOIN cfsql_trends t ON t.id = s.movie_id
WHERE s.amount > 0 AND $listable
