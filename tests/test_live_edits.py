"""Any mix of edits, from cfsql and from other clients, keeps the stored lists and the answers right."""

from contextlib import ExitStack, closing

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from support import REFUSALS, Place, assert_same_list, migrate

pytestmark = pytest.mark.migrated

users, movies, stars = st.integers(1, 5), st.integers(1, 7), st.sampled_from([0, 1, 2.5, 4, 5])
batches = st.dictionaries(st.tuples(users, movies), stars, min_size=1, max_size=12)
INSERT = "INSERT {}INTO ratings (user_id, movie_id, rating) VALUES ({}, {}, {})"


class Edits(RuleBasedStateMachine):
    def __init__(self, place, new_reference):
        super().__init__()
        self.place, self.api = place, place.api
        self.ratings, self.hidden, self.dismissed = {}, set(), set()
        self.new_reference = new_reference
        self.connections = ExitStack()
        self.client = self.connections.enter_context(place.client())

    def teardown(self):
        self.connections.close()
        self.place.close()

    def drop(self, doomed):
        self.ratings = {pair: rating for pair, rating in self.ratings.items() if not doomed(*pair)}
        self.dismissed = {pair for pair in self.dismissed if not doomed(*pair)}

    @initialize(batch=batches)
    def start(self, batch):
        self.import_rows(batch, False)
        self.api.refresh()

    @rule(batch=batches, replace=st.booleans())
    def import_rows(self, batch, replace):
        rows = [(*pair, rating) for pair, rating in batch.items()]
        self.api.import_data(rows, columns="user,movie,rating", replace=replace, force=replace)
        self.ratings = ({} if replace else self.ratings) | batch

    @rule(user=users, movie=movies, rating=stars, how=st.sampled_from(["api", "plain", "upsert", "replace"]))
    def rate(self, user, movie, rating, how):
        if how == "api":
            self.api.rate(user, movie, rating)
        elif how == "plain" and (user, movie) in self.ratings:
            self.client.execute(f"UPDATE ratings SET rating = {rating} WHERE user_id = {user} AND movie_id = {movie}")
        elif how == "plain":
            self.client.execute(INSERT.format("", user, movie, rating))
        elif how == "replace" and not self.place.is_postgres:
            self.client.execute(INSERT.format("OR REPLACE ", user, movie, rating))
        else:
            conflict = " ON CONFLICT (user_id, movie_id) DO UPDATE SET rating = excluded.rating"
            self.client.execute(INSERT.format("", user, movie, rating) + conflict)
        self.ratings[user, movie] = rating

    @precondition(lambda self: self.ratings)
    @rule(data=st.data(), to=st.tuples(users, movies), how=st.sampled_from(["unrate", "delete", "move", "forget"]))
    def take_away(self, data, to, how):
        user, movie = data.draw(st.sampled_from(sorted(self.ratings)))
        where, rating = f"WHERE user_id = {user} AND movie_id = {movie}", self.ratings.pop((user, movie))
        if how == "unrate":
            self.api.unrate(user, movie)
        elif how == "forget":
            self.api.forget(user)
            self.drop(lambda other, _: other == user)
        elif how == "move" and to not in self.ratings:
            self.client.execute(f"UPDATE ratings SET user_id = {to[0]}, movie_id = {to[1]} {where}")
            self.ratings[to] = rating
        else:
            self.client.execute(f"DELETE FROM ratings {where}")

    @rule(user=users, movie=movies, what=st.sampled_from(["user", "user", "movie", "movie", "everything"]))
    def delete_many(self, user, movie, what):
        if what == "user":
            self.client.execute(f"DELETE FROM users WHERE id = {user}")
            self.drop(lambda other, _: other == user)
        elif what == "movie":
            self.client.execute(f"DELETE FROM movies WHERE id = {movie}")
            self.drop(lambda _, other: other == movie)
            self.hidden.discard(movie)
        else:
            self.client.execute("TRUNCATE ratings" if self.place.is_postgres else "DELETE FROM ratings")
            self.ratings = {}

    @precondition(lambda self: self.ratings)
    @rule(data=st.data(), hide=st.booleans(), raw=st.booleans())
    def hide(self, data, hide, raw):
        _, movie = data.draw(st.sampled_from(sorted(self.ratings)))
        if raw and self.place.is_postgres:
            self.client.execute(f"UPDATE movies SET hidden = {hide} WHERE id = {movie}")
        elif raw:
            self.client.execute(f"INSERT OR REPLACE INTO movies (id, key, hidden) VALUES ({movie}, {movie}, {hide})")
        else:
            (self.api.hide if hide else self.api.unhide)(movie)
        (self.hidden.add if hide else self.hidden.discard)(movie)

    @rule(table=st.sampled_from(["users", "movies", "recommendations", "dismissals"]))
    def empty_a_table(self, table):
        self.client.execute(f"TRUNCATE {table}" if self.place.is_postgres else f"DELETE FROM {table}")
        if table in ("users", "movies"):
            self.ratings = {}
        if table == "movies":
            self.hidden = set()
        if table != "recommendations":
            self.dismissed = set()

    @precondition(lambda self: self.ratings)
    @rule(data=st.data(), side=st.sampled_from([0, 1]), recursive=st.booleans())
    def replace_or_renumber(self, data, side, recursive):
        table, id_ = ("users", "movies")[side], data.draw(st.sampled_from(sorted(self.ratings)))[side]
        with self.place.client() as client:
            with pytest.raises(REFUSALS, match="id cannot change"):
                client.execute(f"UPDATE {table} SET id = 99 WHERE id = {id_}")
            if not self.place.is_postgres:
                client.execute(f"PRAGMA recursive_triggers = {recursive}")
                with pytest.raises(REFUSALS, match="another id"):
                    client.execute(f"INSERT OR REPLACE INTO {table} (key) VALUES ({id_})")
                client.execute(f"INSERT OR IGNORE INTO {table} (key) VALUES ({id_})")
                client.execute(f"INSERT OR REPLACE INTO {table} (id, key) VALUES ({id_}, {id_})")
                self.hidden -= {id_} if table == "movies" else set()

    @rule(user=users, movie=movies, rating=stars, cure=st.sampled_from(["refresh", "migrate"]))
    def write_unseen_and_mend(self, user, movie, rating, cure):
        self.place.unseen(f"DELETE FROM ratings WHERE user_id = {user}", INSERT.format("", user, movie, rating))
        self.ratings = {pair: value for pair, value in self.ratings.items() if pair[0] != user} | {
            (user, movie): rating
        }
        self.api.refresh(all=True) if cure == "refresh" else self.api.migrate()

    @rule(user=users, movie=movies, how=st.sampled_from(["for ever", "for a time", "in the past", "delete"]))
    def dismiss(self, user, movie, how):
        until = {"for ever": "NULL", "for a time": "'2999-01-01T00:00:00+0100'", "in the past": "'2001-01-01'"}
        if how == "delete":
            self.client.execute(f"DELETE FROM dismissals WHERE user_id = {user} AND movie_id = {movie}")
        else:
            conflict = "ON CONFLICT (user_id, movie_id) DO UPDATE SET until = excluded.until"
            self.client.execute(f"INSERT INTO dismissals VALUES ({user}, {movie}, {until[how]}) {conflict}")
        (self.dismissed.add if how.startswith("for") else self.dismissed.discard)((user, movie))

    @rule(engine=st.sampled_from(["sql", "memory"]), everyone=st.booleans())
    def refresh(self, engine, everyone):
        self.api.refresh(engine=engine, all=everyone, similar=everyone)
        assert self.api.status().problem is None
        assert self.api.status().due == 0
        for user in {user for user, _ in self.ratings}:  # among so few ratings, any change makes every list due
            query = f"SELECT movie_id, score FROM recommendations WHERE user_id = {user} ORDER BY rank"
            stored = self.client.execute(query).fetchall()
            fresh = self.api.recommend(user, save=False)
            assert_same_list(stored, [(int(item.movie), item.score) for item in fresh])

    @precondition(lambda self: self.ratings)
    @rule(data=st.data(), save=st.sampled_from([False, None]), scoring=st.sampled_from(["fitted", "weighted"]))
    def recommend_equals_a_fresh_database(self, data, save, scoring):
        user, _ = data.draw(st.sampled_from(sorted(self.ratings)))
        rows = self.client.execute("SELECT user_id, movie_id, rating, rated_at FROM ratings").fetchall()
        with closing(self.new_reference()) as reference:
            fresh = reference.api
            fresh.import_data(rows, columns="user,movie,rating,time")
            fresh.hide(*self.hidden & {movie for _, movie in self.ratings})
            fresh.dismiss(user, [m for u, m in self.dismissed if u == user and any(m == b for _, b in self.ratings)])
            expected = fresh.recommend(user, scoring=scoring)
        if scoring == "fitted":  # only then are the links those of the ratings as they are
            self.api.refresh(all=True)
        listed = self.api.recommend(user, save=save, scoring=scoring)
        assert [(item.movie, item.source) for item in listed] == [(item.movie, item.source) for item in expected]
        for field in ("score", "predicted_rating"):
            assert [getattr(item, field) for item in listed] == pytest.approx([getattr(i, field) for i in expected])

    @invariant()
    def no_stored_list_holds_a_rated_hidden_or_dismissed_movie(self):
        client = self.client
        assert {(u, m): r for u, m, r, _ in client.execute("SELECT * FROM ratings")} == self.ratings
        listed = set(client.execute("SELECT user_id, movie_id FROM recommendations"))
        shown = "SELECT movie_id FROM popular_movies UNION SELECT similar_movie_id FROM similar_movies"
        assert not listed & {*self.ratings, *self.dismissed}
        assert {user for user, _ in listed} <= {user for user, _ in self.ratings}
        assert not self.hidden & {row[-1] for row in [*listed, *client.execute(shown)]}
        live = set(client.execute("SELECT user_id, movie_id FROM live_recommendations"))
        assert not live & {*self.ratings, *self.dismissed} and not self.hidden & {movie for _, movie in live}
        assert self.api.status().ratings == len(self.ratings)


def test_any_mix_of_edits(new_place, tmp_path, sqlite_templates):
    def new_reference():
        return Place(tmp_path, templates=sqlite_templates).prepare(migrate)

    quick = settings(max_examples=15, stateful_step_count=30, phases=[Phase.generate])  # shrinking would take minutes
    run_state_machine_as_test(lambda: Edits(new_place(), new_reference), settings=quick)
