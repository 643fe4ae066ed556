"""Groups and varied lists: every list is its whole ranking, less the movies that the rules pass over."""

from collections import Counter
from contextlib import closing
from dataclasses import replace
from itertools import combinations
from statistics import fmean

import numpy as np
import pytest
from clients import random_ratings, stored_links
from naive_lists import are_close, picked
from sqlalchemy import create_engine
from sqlalchemy.orm import Session
from support import Place, movies, on_sqlite, refresh

from cfsql.method.variety import close_pairs
from cfsql.models import Movie
from cfsql.store.links import read_model

pytestmark = pytest.mark.migrated

WHOLE = {"n": 1000, "per_group": 1000, "varied": False}
IN_FOURS = "UPDATE movies SET group_key = CASE WHEN id > 90 THEN '' WHEN id <= 80 THEN 'g' || (id / 4) END"


def ids(listed):
    return list(map(int, movies(listed)))


def column(place, query):
    return [value for (value,) in place.sql(query)]


def assert_lists_follow_the_rules(place, users, items, length=20):
    api = place.api
    groups = dict(place.sql("SELECT id, group_key FROM movies"))
    settings = api.settings()
    links = stored_links(place) if settings.varied else None

    def expected(ranking, count=length):
        return picked(ids(ranking), count, groups, settings.per_group, links)

    passed_over = set()
    for user in users:
        whole = api.recommend(user, save=False, **WHOLE)
        assert place.stored(user) == ids(api.recommend(user, save=False)) == expected(whole)
        assert len(place.stored(user)) == length
        passed_over |= set(ids(whole)[:length]) - set(place.stored(user))
        assert ids(api.recommend(user, 5, offset=length, save=False)) == expected(whole, length + 5)[length:]
    assert passed_over
    for item in items:
        stored = column(place, f"SELECT similar_movie_id FROM similar_movies WHERE movie_id = {item} ORDER BY rank")
        assert stored == ids(api.similar(item, length)) == expected(api.similar(item, **WHOLE)) != []
        assert not groups[item] or groups[item] not in map(groups.get, stored)
    for table, trending in ("popular_movies", False), ("trending_movies", True):
        whole = api.popular(trending=trending, **WHOLE)
        assert ids(api.popular(length, trending=trending)) == expected(whole)
        assert column(place, f"SELECT movie_id FROM {table} ORDER BY rank") == expected(whole, 100)


@pytest.mark.parametrize(
    ("new_place", "engine", "settings"),
    [
        ("postgres", "memory", {}),
        ("sqlite", "sql", {}),
        ("sqlite", "memory", {"per_group": 2, "varied": True}),
        ("postgres", "sql", {"per_group": 2, "varied": True}),
        ("sqlite", "memory", {"scoring": "votes", "k": 1, "varied": True}),
        ("sqlite", "sql", {"scoring": "votes", "k": 1, "varied": True}),
    ],
    indirect=["new_place"],
    ids=str,
)
def test_every_list_is_its_ranking_less_what_the_rules_pass_over(place, engine, settings):
    place.api.import_data(random_ratings(24, 110, 25), columns="user,movie,rating")
    place.sql(IN_FOURS)
    place.api.hide(5)
    place.api.configure(list_length=12, **settings)
    place.api.refresh(similar=True, engine=engine)
    assert_lists_follow_the_rules(place, users=[1, 2, 3], items=[4, 5, 85, 95], length=12)


@on_sqlite
@pytest.mark.parametrize("engine", ["memory", "sql"])
def test_lists_are_full_when_the_best_movies_are_all_one_group(place, engine):
    """Everyone rates the 150 variants. Only strangers rate the other movies, so those come in as popular ones."""
    strangers = [(100 + movie, movie, 5) for movie in range(201, 241)]
    variants = [(user, movie, 5) for user, movie, _ in random_ratings(12, 150, 60)]
    place.api.import_data([*variants, (1, 151, 1), *strangers], columns="user,movie,rating")
    place.sql("UPDATE movies SET group_key = 'socks' WHERE id <= 150")
    place.api.refresh(engine=engine)
    assert_lists_follow_the_rules(place, users=[2, 301], items=[])
    assert place.stored(2)[0] <= 150 < min(place.stored(2)[1:])
    assert ids(place.api.similar(151)) == ids(place.api.similar(151, **WHOLE))[:1]


@on_sqlite
@pytest.mark.parametrize("engine", ["memory", "sql"])
def test_a_movie_that_scores_below_zero_comes_after_all_that_a_large_group_buries(place, engine):
    """User 1 dislikes movie 1, which links to the most popular, movie 2. Movie 3 ranks below 100 variants."""
    variants = [(user, movie, 5) for user in range(10, 14) for movie in range(100, 200)]
    fans = [(user, movie, 5) for user in range(20, 30) for movie in (1, 2)]
    rated = [(1, 1, 1), (30, 3, 5), *fans, *variants]
    place.api.import_data(rated, columns="user,movie,rating")
    place.sql("UPDATE movies SET group_key = 'socks' WHERE id >= 100")
    place.api.configure(list_length=2)
    place.api.refresh(engine=engine)
    assert place.stored(1) == [100, 3]
    assert ids(place.api.recommend(1, 5)) == [100, 3, 2]


def test_filters_visitors_and_fallbacks_keep_to_the_groups(sample):
    sample.sql(IN_FOURS)
    sample.sql("INSERT INTO movies (id, key, group_key) VALUES (500, '500', 'g1')")
    sample.sql("INSERT INTO movie_genres VALUES (500, 'Action')")
    groups = dict(sample.sql("SELECT id, group_key FROM movies"))
    api = sample.api
    questions = [
        lambda **how: api.recommend(1, genre="Drama", **how),
        lambda **how: api.recommend(1, again=True, **how),
        lambda **how: api.recommend(rated={1: 5, 2: 1}, **how),
        lambda **how: api.recommend("nobody", or_trending=True, **how),
        lambda **how: api.similar("nothing", or_trending=True, **how),
        lambda **how: api.similar(500, **how),
        lambda **how: api.similar([1, 9], genre="Action", **how),
        lambda **how: api.popular(genre="Drama", **how),
    ]
    for ask in questions:
        whole = ids(ask(**WHOLE))
        assert ids(ask(n=30)) == picked(whole, 30, groups) != whole[:30]
        assert ids(ask(n=30, varied=True)) == picked(whole, 30, groups, links=stored_links(sample))
    assert not {"g1"} & {groups[movie] for movie in ids(api.similar(500, **WHOLE))}
    assert not {"g0", "g2"} & {groups[movie] for movie in ids(api.similar([1, 9], **WHOLE))}


@pytest.mark.parametrize("command", [["recommend", 1], ["similar", 1], ["popular"]], ids=lambda words: words[0])
@on_sqlite
def test_varied_builds_missing_links_and_stores_no_list(sample, command):
    varied = [int(row["movie"]) for row in sample.json(*command, "--varied", "-n", 10)]
    whole = [int(row["movie"]) for row in sample.json(*command, "-n", 100, *["--no-save"] * ("recommend" in command))]
    assert varied == picked(whole, 10, {}, links=stored_links(sample)) != whole[:10]
    assert sample.stored(1) == []


@on_sqlite
def test_which_movies_are_close_does_not_depend_on_the_size_of_the_links(sample):
    sample.prepare(refresh)
    links = stored_links(sample)
    expected = {(one, other) for one in links for other in links[one] if are_close(links, one, other)}
    with sample.api._database.read() as db:
        model = read_model(db, ("links",))
    for factor in (1, 2**-20, 2**10):
        scaled = replace(model, links=model.links.holding(model.links.values * np.float32(factor)))
        assert set(close_pairs(scaled).tolist()) == expected != set()


@on_sqlite
@pytest.mark.parametrize("engine", ["memory", "sql"])
def test_evaluate_measures_the_lists_that_would_be_stored(place, tmp_path, engine):
    rated = random_ratings(30, 60, 15)
    place.api.import_data(rated, columns="user,movie,rating")
    place.sql(IN_FOURS)
    test = tmp_path / "test.csv"
    test.write_text("user,movie,rating\n" + "".join(f"{user},999,5\n" for user in range(1, 31)))
    raters = Counter(movie for _, movie, _ in rated)
    bestsellers = sorted(raters, key=lambda movie: (-raters[movie], movie))
    own = {(user, movie) for user, movie, _ in rated}
    baseline = [[movie for movie in bestsellers if (user, movie) not in own][:10] for user in range(1, 31)]

    for varied in (True, False):
        ours, popular = place.json("evaluate", "--test", test, "--engine", engine, *["--varied"] * varied)
        place.api.configure(varied=varied)
        place.api.refresh()
        place.api.configure(varied=None)
        links = stored_links(place)
        for row, lists in (ours, [place.stored(user)[:10] for user in range(1, 31)]), (popular, baseline):
            pairs = fmean(sum(are_close(links, *pair) for pair in combinations(listed, 2)) for listed in lists)
            assert row["close_pairs"] == pytest.approx(pairs)
            assert row["popularity"] == pytest.approx(fmean(raters[movie] / 30 for one in lists for movie in one))
        assert (ours["close_pairs"] == 0) == varied and popular["close_pairs"] > 0


def regroup_by_orm(place):
    engine = create_engine(place.target if place.is_postgres else f"sqlite:///{place.target}")
    with Session(engine.execution_options(schema_translate_map={None: place.schema})) as session, session.begin():
        session.get(Movie, 1).group_key = "new"
    engine.dispose()


def test_a_change_of_groups_makes_the_lists_and_the_similar_movies_due_but_not_the_links(sample):
    sample.sql(IN_FOURS)
    sample.sql("UPDATE movies SET title = 'Two' WHERE id = 2")
    sample.api.refresh(similar=True)
    linked = sample.sql("SELECT linked_clock FROM cfsql_state")
    changes = [
        lambda: regroup_by_orm(sample),
        lambda: sample.api.import_data([{"movie": 2, "title": "Two", "group": "new"}]),
        lambda: sample.sql("UPDATE movies SET group_key = NULL WHERE id < 30"),
        lambda: sample.api.configure(per_group=2),
    ]
    if not sample.is_postgres:
        changes.append(lambda: sample.sql("INSERT OR REPLACE INTO movies (id, key) VALUES (40, '40')"))
    for change in changes:
        change()
        assert sample.api.status().due == 200
        summary = sample.api.refresh()
        assert (summary.users, summary.movies, sample.api.status().due) == (200, 100, 0)
    assert sample.sql("SELECT linked_clock FROM cfsql_state") == linked


def test_writes_that_leave_the_groups_as_they_are_make_nothing_due(sample):
    sample.sql(IN_FOURS)
    sample.api.refresh()
    sample.sql(IN_FOURS)
    sample.sql("UPDATE movies SET group_key = NULL WHERE group_key = ''")
    sample.sql("INSERT INTO movies (id, key) VALUES (1, '1') ON CONFLICT DO NOTHING")
    sample.sql("INSERT INTO movies (id, key) VALUES (1, '1') ON CONFLICT (id) DO UPDATE SET group_key = 'g0'")
    assert sample.api.status().due == 0


def test_hiding_the_listed_movie_of_a_group_lets_the_next_one_in(tmp_path):
    with closing(Place(tmp_path)) as place:
        api = place.load({1: {1: 5}, 2: {1: 5, 2: 5, 3: 4, 4: 3}, 3: {1: 5, 2: 5, 3: 5}})
        place.sql("UPDATE movies SET group_key = 'mug' WHERE id IN (2, 3)")
        for change, listed in (lambda _: None, [2, 4]), (api.hide, [3, 4]), (api.unhide, [2, 4]):
            change(2)
            api.refresh()
            assert place.stored(1) == listed
