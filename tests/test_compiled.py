"""A large job runs the method compiled. It gives what plain Python gives, and a small job loads no compiler."""

import multiprocessing
import os
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from clients import DEADLINE, stored_links, stored_lists
from support import SAMPLE, Place, assert_same_list

from cfsql import Recommender
from cfsql.lists import workers


def everything_stored(place):
    place.api.refresh(all=True, similar=True, engine="memory")
    similar = {}
    for movie, other, score in place.sql("SELECT movie_id, similar_movie_id, score FROM similar_movies ORDER BY rank"):
        similar.setdefault(movie, []).append((other, score))
    rows = place.sql("SELECT user_id, movie_id, predicted_rating, source, because_movie_id FROM recommendations")
    return stored_links(place), stored_lists(place), similar, {row[:2]: row[2:] for row in rows}


@pytest.mark.parametrize(
    ("catalog", "scale", "options"),
    [
        (150, [1, 2, 3, 4, 5], {"max_raters": 7, "max_movies": 9, "max_history": 20, "k": 10}),
        (5000, [1, 1, 1, 2, 5, 40_000], {}),
        (40, [-2, 0, 1.5], {"negative_neighbors": True, "shrinkage": 3, "min_overlap": 2, "list_length": 40}),
        (150, [1, 2, 3, 4, 5], {"per_group": 2, "varied": True}),
        (150, [0.5, 2, 3, 4.5], {"scoring": "predicted", "similarity": "pearson-corated"}),
        (900, [-2, 0, 1.5], {"scoring": "weighted", "similarity": "euclidean"}),
        (900, [1, 2, 3, 4, 5], {"scoring": "votes", "similarity": "tanimoto"}),
    ],
    ids=["bounded", "sparse counts", "short lists", "groups", "predicted", "weighted", "votes"],
)
def test_compiled_code_stores_what_plain_python_stores(tmp_path, monkeypatch, compiled, catalog, scale, options):
    monkeypatch.setattr("cfsql.method.links.DENSE_MOVIES", 100)
    monkeypatch.setattr("cfsql.method.fitting.FEWEST_USERS", 20)
    random = np.random.default_rng(0)
    pairs = {(user, int(movie)) for user in range(90) for movie in random.choice(catalog, random.integers(1, 40))}
    rows = [(*pair, random.choice(scale), 10**9 + random.integers(10**8)) for pair in sorted(pairs)]
    with closing(Place(tmp_path)) as place:
        place.api.import_data(rows, columns="user,movie,rating,time")
        titles = [(movie, " ".join(f"w{word}" for word in random.integers(0, 99, 9))) for movie in range(0, 160, 2)]
        place.api.import_data(titles, columns="movie,title")
        place.api.configure(**options)
        if "per_group" in options:  # one group that crowds out the best few, and some small ones
            place.sql("UPDATE movies SET group_key = iif(id < 110, 'large', id / 4) WHERE id < 140")
        place.api.hide(rows[0][1])
        place.api.dismiss(1, rows[-1][1])
        plain = everything_stored(place)
        monkeypatch.setattr(workers, "LARGE_JOB", 0)
        links, lists, similar, details = everything_stored(place)

    for movie, own in plain[0].items():
        assert_same_list(*(sorted(one.items(), key=lambda link: -link[1]) for one in (links[movie], own)))
    for ours, theirs in ((lists, plain[1]), (similar, plain[2])):
        assert ours.keys() == theirs.keys()
        for owner in ours:
            assert_same_list(ours[owner], theirs[owner])
    same = [pair for pair in details if details[pair] == pytest.approx(plain[3].get(pair), abs=1e-4)]
    assert len(same) > 0.97 * len(details)  # the others are near-ties


def test_an_answer_and_a_small_refresh_import_no_compiler(tmp_path):
    program = f"""
import sys, cfsql
api = cfsql.Recommender({str(tmp_path / "small.db")!r})
api.import_data({str(SAMPLE)!r})
print(len(api.recommend(1)), api.refresh(all=True, similar=True).users, "numba" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True, timeout=DEADLINE) == "20 200 False\n"


def test_compiling_needs_no_folder_to_write_to():
    """Numba's locator for IPython finds no place for a module's cache, as its usual ones do for a locked-down user."""
    program = """
import numpy as np
from cfsql.method.kernels.compiling import compile_for
from cfsql.method.kernels.matrix import Matrix, row_of
compiled = compile_for(row_of, Matrix.identity(3), 2)
print(compiled(Matrix.identity(3), 2).indexes, compiled.stats.cache_path)
"""
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    assert subprocess.check_output([sys.executable, "-c", program], text=True, env=environment) == "[2] None\n"


def _refresh(target):
    with Recommender(target) as api:
        sys.exit(api.refresh(all=True).users)


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_forked_child_runs_the_compiled_code_of_its_parent(tmp_path, monkeypatch, compiled):
    monkeypatch.setattr(workers, "LARGE_JOB", 0)
    with closing(Place(tmp_path)) as place:
        place.api.import_data(SAMPLE)
        place.api.refresh()
        child = multiprocessing.get_context("fork").Process(target=_refresh, args=[place.target])
        child.start()
        child.join(DEADLINE)
        child.kill()
        assert child.exitcode == 200


@pytest.mark.parametrize(
    ("contents", "expected"),
    [(["150000 100000"], 2), (["max 100000"], 64), (["50000", "100000"], 1), (["-1", "1"], 64)],
)
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, contents, expected):
    files = [tmp_path / str(number) for number in range(len(contents))]
    for file, text in zip(files, contents, strict=True):
        file.write_text(f"{text}\n")
    monkeypatch.setattr(workers, "_CPU_QUOTAS", [[tmp_path / "missing"], files])
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    assert workers.cores() == expected
