"""Lists that anyone can judge by eye: dislikes, niches and thin evidence."""

from contextlib import closing

import pytest
from support import Place, movies

from cfsql import Recommender

pytestmark = pytest.mark.migrated

SCALES = pytest.mark.parametrize(("bad", "good"), [(-1, 1), (1, 5)])
GHIBLI = {"31658", "6350", "65261", "7099", "26662", "104283", "5690", "83132", "26776", "41769", "26903", "26743"}


def first_picks(place):
    """From `recommend`, and from a refresh."""
    asked = place.api.recommend("me")[0].movie
    place.api.refresh(all=True)
    ((stored,),) = place.sql("SELECT movie_key FROM recommendation_details WHERE user_key = 'me' AND rank = 1")
    return {asked, stored}


@SCALES
def test_what_all_neighbors_dislike_does_not_come_first(place, bad, good):
    ratings = {f"twin{n}": {"x": good, "y": good, "flop": bad} for n in range(16)}
    ratings["twin0"]["gem"] = good
    place.load(ratings | {"me": {"x": good, "y": good}})
    assert first_picks(place) == {"gem"}
    assert "against" in place.api.explain("me", "flop").remark


@SCALES
def test_a_user_with_only_dislikes_follows_those_who_share_them(place, bad, good):
    ratings = {f"opposite{n}": {"x": good, "y": good, "theirs": good} for n in range(3)}
    ratings |= {f"twin{n}": {"x": bad, "y": bad, "ours": good} for n in range(3)}
    place.load(ratings | {"me": {"x": bad, "y": bad}})
    assert first_picks(place) == {"ours"}


@pytest.fixture(scope="module")
def films(movielens, compiled, tmp_path_factory):
    with closing(Place(tmp_path_factory.mktemp("films"))) as place:
        place.api.import_data(movielens / "ml-latest-small")
        place.api.refresh()
        yield place


def test_three_ghibli_films_lead_to_others(films):
    assert len(GHIBLI & set(movies(films.api.recommend(n=10, rated={5618: 5, 5971: 5, 3000: 5})))) >= 4


def test_visitors_get_more_than_the_bestsellers(films):
    top, slots = set(movies(films.api.popular(50))), []
    for user in range(1, 672, 11):
        liked = films.sql(f"SELECT movie_id FROM ratings WHERE user_id = {user} AND rating >= 4 ORDER BY movie_id")
        picks = [movie for (movie,) in liked[len(liked) // 6 :: max(1, len(liked) // 3)][:3]]
        slots += movies(films.api.recommend(n=10, rated=dict.fromkeys(picks, 5)))
    assert len(slots) == 610 and sum(movie in top for movie in slots) < len(slots) / 2


def test_hating_star_wars_is_not_loving_it(films):
    loved, hated = (films.api.recommend(n=10, rated={260: rating}) for rating in (5, 0.5))
    assert loved[0].title.startswith("Star Wars")
    assert len(hated) == 10 and not any("Star Wars" in item.title for item in hated)


def test_thin_evidence_scores_low(films):
    assert films.api.similar("You Again (2010)")[0].score < films.api.similar(260)[0].score / 2


def test_nearly_every_user_gets_a_full_rail_in_the_ten_largest_genres(films):
    largest = "SELECT genre FROM movie_genres GROUP BY genre ORDER BY count(*) DESC LIMIT 10"
    rails = f"""
        SELECT genre FROM live_recommendations JOIN movie_genres USING (movie_id)
        WHERE user_id = ? AND genre IN ({largest}) GROUP BY genre HAVING count(*) >= 6
    """
    with films.client() as client:
        full = [len(client.execute(rails, [user]).fetchall()) == 10 for user in range(1, 672, 4)]
    assert sum(full) >= 0.95 * len(full)


def test_a_herb_marker_leads_to_the_other_herb_markers(movielens, compiled, tmp_path):
    if not (orders := movielens / "online-retail.csv.gz").exists():
        pytest.skip(f"{orders} is missing")
    with Recommender(tmp_path / "shop.db") as api:
        api.import_data(orders)
        assert all(item.title.startswith("HERB MARKER") for item in api.recommend(n=5, rated={22920: 1}))
