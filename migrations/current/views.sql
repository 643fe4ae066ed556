-- Views that both databases spell alike. On PostgreSQL an existing view can gain columns only at its end.
CREATE VIEW recommendation_details AS
SELECT r.user_id, r.rank, r.movie_id, r.score, r.predicted_rating, r.source, r.computed_at,
       u.key AS user_key, m.key AS movie_key, m.title, m.release_date,
       r.because_movie_id, b.key AS because_key, b.title AS because_title
FROM recommendations r JOIN users u ON u.id = r.user_id JOIN movies m ON m.id = r.movie_id
LEFT JOIN movies b ON b.id = r.because_movie_id
