"""`Recommender.read_only()` answers, and leaves every table as it was."""

import pytest
from support import SAMPLE

from cfsql import ReadOnlyError


def test_answers_neither_build_links_nor_apply_the_log(sample):
    sample.sql("INSERT INTO ratings (user_id, movie_id, rating) VALUES (9999, 1, 5)")
    before = sample.contents()
    reader = sample.api.read_only()

    assert not reader.recommend(9999).stored
    assert reader.explain(9999, 2).shares
    assert reader.predict(9999, 2)
    assert reader.popular(trending=True)
    assert sample.contents() == before

    assert sample.api.recommend(9999).stored
    assert sample.contents() != before


def test_edits_are_refused(sample):
    reader = sample.api.read_only()
    for write in (reader.refresh, reader.migrate, lambda: reader.rate(1, 1, 2), lambda: reader.import_data(SAMPLE)):
        with pytest.raises(ReadOnlyError, match="read_only"):
            write()
