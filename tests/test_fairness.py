"""No few accounts, wrong clocks or corner of the id range may decide everybody's lists."""

import random
from collections import Counter

import pytest
from support import movies, refresh

pytestmark = pytest.mark.migrated

DAY = 86_400
START = 1_600_000_000
OBSCURE = 299


def a_site_with_trends(days=200):
    """Return ratings of 400 users who come and go, in which the favorite movies shift as the days pass."""
    chance = random.Random(0)
    rows = {(0, OBSCURE): (3, START)}
    for user in range(400):
        first_day = chance.uniform(0, days * 0.85)
        for _ in range(25):
            day = chance.uniform(first_day, days)
            movie = (
                int(day + chance.expovariate(1 / 8)) % 250 if chance.random() < 0.4 else int(chance.expovariate(0.02))
            )
            rows[user, movie % 250] = chance.choice([3, 4, 5]), START + int(day * DAY)
    return [(*pair, *rest) for pair, rest in rows.items()]


def first_tens_with(place, movie):
    return len(place.sql(f"SELECT 1 FROM recommendations WHERE movie_id = {movie} AND rank <= 10 AND user_id < 1000"))


def import_site(place):
    place.api.import_data(a_site_with_trends(), columns="user,movie,rating,time")


@pytest.fixture
def site(place):
    return place.prepare(import_site)


@pytest.mark.usefixtures("every_job_compiled")
def test_new_accounts_do_not_buy_a_place_in_the_lists(site):
    promoted = [*movies(site.api.popular(10)), OBSCURE]
    spam = [(1000 + account, movie, 5, START + 201 * DAY + account) for account in range(15) for movie in promoted]
    site.api.import_data(spam, columns="user,movie,rating,time")
    site.api.refresh(all=True)
    assert first_tens_with(site, OBSCURE) < 0.05 * 400
    assert str(OBSCURE) not in movies(site.api.popular(10, trending=True))


@pytest.mark.usefixtures("every_job_compiled")
def test_a_release_that_known_users_take_up_rises(site):
    taken_up = [(user, OBSCURE, 5, START + 201 * DAY + user) for user in range(1, 41)]
    site.api.import_data(taken_up, columns="user,movie,rating,time")
    site.api.refresh(all=True)
    assert first_tens_with(site, OBSCURE) > 0.5 * 400
    assert movies(site.api.popular(1, trending=True)) == [str(OBSCURE)]


@pytest.mark.usefixtures("every_job_compiled")
def test_times_in_the_future_do_not_move_the_present(site):
    site.api.refresh()
    again = [movies(site.api.recommend(user, 6, again=True)) for user in range(20)]
    trending = movies(site.api.popular(3, trending=True))
    site.api.import_data(
        [(1000, movie, 5, "2099-01-01") for movie in range(100, 160)], columns="user,movie,rating,time"
    )
    site.api.refresh(all=True)
    assert [movies(site.api.recommend(user, 6, again=True)) for user in range(20)] == again
    assert movies(site.api.popular(3, trending=True)) == trending


def test_every_part_of_the_id_range_supplies_neighbors(site):
    site.api.configure(max_raters=5, k=10)
    found = [int(neighbor.user) for user in range(0, 400, 8) for neighbor in site.api.neighbors(user)]
    tenths = Counter(user // 40 for user in found)
    assert len(tenths) == 10 and max(tenths.values()) < 0.2 * len(found)


def test_k_is_the_number_of_neighbors_whom_a_list_credits(site):
    for k in (3, 150):
        near = {neighbor.user for neighbor in site.api.neighbors(1, k=k)}
        listed = site.api.recommend(1, k=k)
        assert len(near) == site.api.explain(1, listed[0].movie, k=k).neighbors == k
        assert {user for item in listed for user in item.from_users} <= near


def test_a_reason_is_a_movie_that_the_user_liked(sample):
    sample.prepare(refresh)
    reasons = "recommendations l JOIN ratings r ON r.user_id = l.user_id AND r.movie_id = l.because_movie_id"
    assert sample.sql(f"SELECT min(rating) FROM {reasons}") == [(4,)]
    assert [item.because for item in sample.api.recommend(rated={1: 3}, n=3)] == [None] * 3
