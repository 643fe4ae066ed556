"""Results on the real MovieLens sets."""

import csv
import gzip
import json
import shutil

import pytest
from support import assert_same_list

from cfsql import Recommender

pytestmark = pytest.mark.migrated


@pytest.mark.parametrize("packed", [False, True])
def test_both_sets_import_whole(place, movielens, tmp_path, packed):
    old = [line.split("|") for line in (movielens / "ml-100k/u.item").read_text("latin-1").splitlines()]
    new = list(csv.reader((movielens / "ml-latest-small/movies.csv").read_text("utf-8").splitlines()))[1:]
    for name, count, catalog in [("ml-100k", 100_000, old), ("ml-latest-small", 100_004, new)]:
        source = shutil.make_archive(tmp_path / name, "zip", movielens, name) if packed else movielens / name
        place.api.import_data(source, replace=True, force=True)
        assert place.sql("SELECT count(*) FROM ratings") == [(count,)]
        assert (
            dict(place.sql("SELECT key, title FROM movies")).items()
            >= {row[0]: row[1].strip() for row in catalog}.items()
        )


def test_votes_match_an_independent_implementation(place, movielens):
    if not (file := movielens.parent / "expected/votes-ml-100k.json").exists():
        pytest.skip(f"{file} is missing")
    place.api.import_data(movielens / "ml-100k/u.data")
    for user, expected in json.loads(file.read_text()).items():
        near, listed = expected.values()
        options = {"similarity": "pearson-asymmetric", "k": 80, "scoring": "votes"}
        found = [[int(other.user), other.similarity] for other in place.api.neighbors(user, **options)]
        found += [[int(item.movie), item.score] for item in place.api.recommend(user, **options)]
        assert found == [[key, pytest.approx(value, abs=1e-6)] for key, value in near + listed]


@pytest.mark.usefixtures("every_job_compiled")
def test_refresh_stores_what_recommend_gives(place, movielens):
    place.api.import_data(movielens / "ml-100k")
    assert place.api.refresh(all=True).users == place.api.status().lists == 943
    for user in range(1, 944, 31):
        stored = place.sql(f"SELECT movie_id, score FROM recommendations WHERE user_id = {user} ORDER BY rank")
        assert_same_list(stored, [(int(item.movie), item.score) for item in place.api.recommend(user, save=False)])


@pytest.mark.usefixtures("every_job_compiled")
def test_default_quality_on_the_first_fold(movielens, tmp_path):
    with Recommender(tmp_path / "u1.db") as api:
        api.import_data(movielens / "ml-100k/u1.base")
        result = api.evaluate(test=movielens / "ml-100k/u1.test")
    assert result.cfsql.ndcg >= 0.46
    assert result.cfsql.rmse <= 0.93
    assert result.popularity.ndcg == pytest.approx(0.245, abs=0.001)


@pytest.mark.usefixtures("every_job_compiled")
def test_a_shops_log_is_judged_on_products_that_are_new_to_the_customer(movielens, tmp_path):
    if not (log := movielens / "online-retail.csv.gz").exists():
        pytest.skip(f"{log} is missing")
    header, *lines = gzip.decompress(log.read_bytes()).decode().splitlines()
    for name, late in [("before", False), ("after", True)]:
        part = [line for line in lines if (line.rsplit(",", 2)[1] >= "2011-11-09") == late]
        (tmp_path / f"{name}.csv").write_text("\n".join([header, *part]), "utf-8")
    with Recommender(tmp_path / "shop.db") as api:
        api.import_data(tmp_path / "before.csv")
        own, given = api.evaluate(), api.evaluate(test=tmp_path / "after.csv")
    assert (own.split, own.liked) == ("date", None) and own.users > 500
    assert given.barred > 10_000 and given.users > 1000
    assert given.recent.ndcg < given.cfsql.ndcg < 0.2
