// The SQL with which an app reads each list. It is shown, and never run from here.

const quoted = (key) => `'${key.replaceAll("'", "''")}'`;

export const chartSql = (table) => `SELECT m.key, m.title
FROM ${table} c JOIN movies m ON m.id = c.movie_id
ORDER BY c.rank LIMIT 10;`;

export const storedListSql = (user) => `-- The list as the last cfsql refresh stored it
SELECT movie_key, title, because_title
FROM recommendation_details
WHERE user_key = ${quoted(user)} ORDER BY rank LIMIT 10;`;

export const historySql = (user) => `SELECT m.key, m.title, r.rating, r.rated_at
FROM ratings r JOIN movies m ON m.id = r.movie_id
WHERE r.user_id = (SELECT id FROM users WHERE key = ${quoted(user)})
ORDER BY r.rated_at DESC NULLS LAST, r.rating DESC, m.id LIMIT 10;`;

export const similarSql = (movie) => `-- Filled by cfsql refresh --similar
SELECT m.key, m.title
FROM similar_movies s JOIN movies m ON m.id = s.similar_movie_id
WHERE s.movie_id = (SELECT id FROM movies WHERE key = ${quoted(movie)})
ORDER BY s.rank LIMIT 10;`;

export const togetherSql = (movie) => `-- For an item that is in no basket, read movie_links
SELECT m.key, m.title
FROM basket_links l JOIN movies m ON m.id = l.linked_movie_id
WHERE l.movie_id = (SELECT id FROM movies WHERE key = ${quoted(movie)}) AND NOT m.hidden
ORDER BY l.weight DESC, m.id LIMIT 10;`;
