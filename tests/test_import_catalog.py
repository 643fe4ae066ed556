"""A catalog's descriptions, tags and groups."""

import pytest

pytestmark = pytest.mark.migrated

CATALOG = """id,title,description,Author,keywords,series
1,Emma,"A match, made badly.","Austen, Jane","comedy, manners",
2,Dune,Sand and spice.,Frank Herbert,desert|politics,Dune
"""
TAGS = 'userId,movieId,tag,timestamp\n7,1,witty,900000000\n8,1,witty,900000001\n8,1,"slow, long",900000002\n'


def load(place, text, *options):
    result = place.run("import", "-", *options, input=text)
    assert result.exit_code == 0, result.stderr
    return result


def tags(place, movie_id):
    return {tag for (tag,) in place.sql(f"SELECT tag FROM movie_tags WHERE movie_id = {movie_id}")}


def test_descriptions_tags_and_groups(place):
    assert "read 6 tags" in load(place, CATALOG).stdout
    stored = place.sql("SELECT description, group_key FROM movies ORDER BY id")
    assert stored == [("A match, made badly.", None), ("Sand and spice.", "Dune")]
    assert tags(place, 1) == {"Austen, Jane", "comedy", "manners"}
    assert tags(place, 2) == {"Frank Herbert", "desert", "politics"}


def test_a_later_catalog_changes_only_what_it_holds(place):
    load(place, CATALOG)
    load(place, "id,title\n1,Emma (1815)\n")
    load(place, "id,title,tags\n2,Dune,worms\n")
    assert (len(tags(place, 1)), tags(place, 2)) == (3, {"worms"})
    assert place.sql("SELECT description, group_key FROM movies WHERE id = 2") == [("Sand and spice.", "Dune")]


def test_a_row_for_each_tag_adds_tags_and_no_ratings(place):
    load(place, CATALOG)
    load(place, TAGS)
    load(place, TAGS)
    assert tags(place, 1) == {"Austen, Jane", "comedy", "manners", "witty", "slow, long"}
    assert place.sql("SELECT * FROM ratings") == place.sql("SELECT * FROM users") == []
    load(place, "userId,movieId,rating\n7,1,3.5\n")


def test_an_export_is_taken_as_spelled(place):
    header = "movie,title,release_date,year,genres,hidden,description,tags,group"
    load(place, f'{header}\n1,,,,,False,\'=1+1,"a, b",NA\n')
    assert place.sql("SELECT title, description, group_key FROM movies") == [(None, "=1+1", "NA")]
    assert tags(place, 1) == {"a, b"}


@pytest.mark.parametrize(("column", "limit"), [("description", 100_000), ("tags", 500), ("group", 500)])
def test_limits(place, column, limit):
    load(place, f"id,title,{column}\n1,Emma,{'x' * limit}\n")
    refused = place.run("import", "-", input=f"id,title,{column}\n1,Emma,{'x' * (limit + 1)}\n")
    assert refused.exit_code == 1 and f"longer than {limit} characters" in refused.stderr.replace(",", "")


def test_a_description_beside_tags_and_groups_is_no_title(place):
    load(place, CATALOG)
    load(place, "movie,description,tags,group\n1,A match.,comedy,Austen\n")
    assert place.sql("SELECT title, description FROM movies WHERE id = 1") == [("Emma", "A match.")]


@pytest.mark.parametrize("form", ["csv", "json"])
def test_any_tag_survives_export_and_import(place, form):
    odd = {"AC|DC", "unknown", "ends in \\", "\\|", "[1]"}
    load(place, CATALOG)
    place.sql("DELETE FROM movie_tags")
    place.sql("INSERT INTO movie_tags VALUES " + ", ".join(f"(1, '{tag}')" for tag in odd))
    exported = place.run("export", "movies", "--format", form).stdout
    place.sql("DELETE FROM movie_tags")
    load(place, exported)
    assert tags(place, 1) == odd
