"""The roles of columns without names: the user comes first, the movie second, and the rest go by what they hold."""

import re
from itertools import pairwise

from cfsql.ingest.columns.doubts import ask_for_keys, ask_which, holds_events, holds_several_events, may_be_key
from cfsql.ingest.columns.reshape import MOST_STARS, baskets_choice
from cfsql.ingest.columns.roles import Roles
from cfsql.ingest.columns.sample import Sample
from cfsql.ingest.columns.times import is_date, is_time
from cfsql.ingest.columns.values import is_number, is_truth, mostly, number_of, repeats
from cfsql.ingest.questions import Choice, Unclear

U_ITEM_FLAGS = slice(5, 24)
"""The columns of MovieLens 100K's catalog that say, with 0 or 1, whether a movie has each genre."""
_YEAR = re.compile(r"(1[89]|20)\d\d")
_LENGTHS_OF_DAMAGED_ROWS = 3
"""Rows of more lengths than this are no table with a few rows that are too short or too long."""
_ROWS_THAT_SHOW_A_PATTERN = 20


def add_roles_by_position(sample: Sample, roles: Roles) -> None:
    """Add to the roles that `--columns` gave. Where it gave none, ask if the rows look like something else."""
    if roles.is_catalog:
        _take_first(sample, roles, "movie")
    elif sample.options.columns:
        _take_keys(sample, roles)
        _take_others(sample, roles)
    elif _is_tags_dat(sample):
        roles.add("movie", 1)
        roles.add("tags", 2)
    elif _is_catalog(sample):
        _take_catalog(sample, roles)
    else:
        _ask_if_numbered_header(sample)
        _ask_if_baskets(sample)
        _ask_if_stars_are_second(sample)
        _take_keys(sample, roles)
        _take_others(sample, roles)
        _ask_about_words(sample, roles)


def is_u_item(sample: Sample) -> bool:
    """Return whether this is the catalog of MovieLens 100K, which ends in a flag for each of 19 genres."""
    flags = [cells for cells in sample.cells[U_ITEM_FLAGS] if mostly(lambda cell: cell in ("0", "1"), cells)]
    return not sample.names and len(flags) == 19 and not mostly(is_number, sample.cells[2])


def _is_tags_dat(sample: Sample) -> bool:
    """Return whether this is MovieLens's user, movie, tag and time."""
    return sample.table.kind == "tags" and sample.width == 4 and not all(map(is_number, sample.cells[2]))


def _is_catalog(sample: Sample) -> bool:
    """Return whether this is named like movies.csv or formed like movies.dat, and has no numbers but years."""
    is_movies_dat = sample.table.sep == "::" and sample.width == 3 and sample.table.kind != "ratings"
    if not (sample.table.kind == "titles" or is_movies_dat) or all(map(is_number, sample.cells[1])):
        return False
    return not any(mostly(is_number, cells) and not mostly(_YEAR.fullmatch, cells) for cells in sample.cells[2:])


def _candidates(sample: Sample, roles: Roles) -> list[int]:
    """Return the free columns that are not empty. The first two count even so, since the keys belong there."""
    return [column for column in sample.free_columns(roles) if sample.cells[column] or column < 2]


def _take_first(sample: Sample, roles: Roles, role: str) -> None:
    """Give an open role to the first free column."""
    free = _candidates(sample, roles)
    if free and roles.is_open(role):
        roles.add(role, free[0])


def _take_catalog(sample: Sample, roles: Roles) -> None:
    """Take the key and the title, and after them a year, a release date or genres."""
    roles.add("movie", 0)
    roles.add("title", 1)
    for column in _candidates(sample, roles):
        role = _detail_in(sample.cells[column])
        if role in roles:
            rivals = [roles[role], column]
            choices = [
                sample.choice(f"if it is {sample.label(one)}", movie=0, title=1, **{role: one}) for one in rivals
            ]
            raise Unclear(f"the {role} could be {' or '.join(map(sample.label, rivals))}", *choices)
        roles.add(role, column)


def _detail_in(cells: list[str]) -> str:
    """Return the role of a catalog's column that is neither the key nor the title."""
    if mostly(_YEAR.fullmatch, cells):
        return "year"
    return "date" if mostly(is_date, cells) else "genres"


def _take_keys(sample: Sample, roles: Roles) -> None:
    """Give the first free columns to the user and the movie, or ask if they hold no keys."""
    free = _candidates(sample, roles)
    open_roles = [role for role in ("user", "movie") if roles.is_open(role)]
    for role, column in zip(open_roles, free, strict=False):
        cells = sample.cells[column]
        is_only_choice = column == free[-1] and not mostly(is_date, cells)
        if cells and not may_be_key(cells) and not is_only_choice:
            raise ask_for_keys(sample, roles, f"{sample.label(column)} does not look like the {role}")
    for role in open_roles:
        _take_first(sample, roles, role)


def _take_others(sample: Sample, roles: Roles) -> None:
    """Take the event, the time and the rating by what their cells hold. Ask where two columns suit one role."""
    cells = sample.cells
    free = [column for column in _candidates(sample, roles) if not _numbers_the_rows(sample, roles, column)]
    free = [column for column in free if column not in roles.filters or holds_events(cells[column])]
    times = [column for column in free if mostly(_may_be_time, cells[column])]
    numbers = [column for column in free if column not in times and mostly(_may_be_rating, cells[column])]
    are_events = holds_several_events if numbers else holds_events
    events = [column for column in free if are_events(cells[column])]
    candidates_by_role = {"event": events, "time": times, "rating": [] if "count" in roles else numbers}
    for role, candidates in candidates_by_role.items():
        if candidates and roles.is_open(role):
            if len(candidates) > 1:
                raise ask_which(sample, role, candidates)
            roles.add(role, candidates[0])


def _pairs_choice(sample: Sample) -> Choice:
    return sample.choice("if each row starts with a user and a movie", user=0, movie=1)


def _ask_if_numbered_header(sample: Sample) -> None:
    """Ask about a first line of 0,1,2, which is a rating or the header that pandas gives to unnamed columns."""
    if sample.table.sep and sample.rows[0] == ["0", "1", "2"] and sample.cells[0].count("0") == 1:
        choice = sample.listing("to import it as a rating", {"user": 0, "movie": 1, "rating": 2})
        raise Unclear("the first line, 0,1,2, may be a header (if so, delete it)", choice)


def _ask_if_baskets(sample: Sample) -> None:
    lengths = set(map(len, sample.all_rows))
    if len(lengths) > _LENGTHS_OF_DAMAGED_ROWS and not mostly(is_time, sample.cells[-1]):
        raise Unclear("the rows differ in length", baskets_choice(sample), _pairs_choice(sample))


def _ask_if_stars_are_second(sample: Sample) -> None:
    """Ask where the second column holds only 1 to 5, and the third could be the movie."""
    if sample.width < 3:
        return
    second, third = sample.cells[1:3]
    second_holds_stars = len(second) >= _ROWS_THAT_SHOW_A_PATTERN and "4" in second and set(second) <= set("12345")
    if second_holds_stars and may_be_key(third) and not mostly(lambda cell: _is_stars(cell) or is_time(cell), third):
        swapped = sample.choice("if it is the rating", user=0, rating=1, movie=2)
        raise Unclear("column 2 looks more like the rating than the movie", swapped, _pairs_choice(sample))


def _ask_about_words(sample: Sample, roles: Roles) -> None:
    """Ask if rows without a rating or an event are a catalog or baskets. A "rating" that holds years is none."""
    has_years = "rating" in roles and mostly(_YEAR.fullmatch, sample.cells[roles["rating"]])
    if roles.has_any("rating", "event") and not has_years:
        return
    unexplained = [column for column in _candidates(sample, roles) if column not in roles.filters]
    if _starts_with_key_and_title(sample):
        catalog_roles = {"movie": 0, "title": 1}
        if len(unexplained) == 1:
            catalog_roles["genres"] = unexplained[0]
        if has_years:
            catalog_roles["year"] = roles["rating"]
        catalog = sample.listing("for a catalog", catalog_roles)
        raise Unclear("these could be titles or users' choices", catalog, _pairs_choice(sample), baskets_choice(sample))
    if unexplained and not has_years:
        column = unexplained[0]
        choices = [_pairs_choice(sample), baskets_choice(sample)]
        if not set(sample.cells[0]).isdisjoint(sample.cells[column]):  # the same things stand in every column
            choices.reverse()
        raise Unclear(f"{sample.label(column)} is not a rating or a time", *choices)


def _starts_with_key_and_title(sample: Sample) -> bool:
    """Return whether the first column never repeats, and the second holds words."""
    keys, texts = sample.cells[:2]
    is_numbered = all(map(is_number, keys))
    has_titles = mostly(lambda cell: " " in cell or (is_numbered and cell.isalpha() and len(cell) > 2), texts)
    return has_titles and not repeats(keys) and sample.table.kind != "ratings"


def _numbers_the_rows(sample: Sample, roles: Roles, column: int) -> bool:
    """Return whether a column before the user counts 1, 2, 3, as the index of a data frame does."""
    cells = sample.cells[column]
    if column > roles.columns.get("user", 0) or len(cells) < 2 or not all(map(is_number, cells)):
        return False
    numbers = list(map(number_of, cells))
    counts_up = all(later == earlier + 1 for earlier, later in pairwise(numbers))
    return counts_up and (numbers[0] in (0, 1) or len(numbers) >= _ROWS_THAT_SHOW_A_PATTERN)


def _may_be_time(cell: str) -> bool:
    """Return whether this is a time, or an epoch time whose thousands a spreadsheet has set off."""
    has_grouped_digits = re.fullmatch(r"\d{1,3}([,.\s]\d{3}){2,}", cell)
    return is_time(re.sub(r"\D", "", cell) if has_grouped_digits else cell)


def _may_be_rating(cell: str) -> bool:
    """Return whether this is meant as a rating, even if it is one that makes a bad row."""
    return is_number(cell) or is_truth(cell) or cell.lower().lstrip("+-") in ("nan", "inf", "infinity")


def _is_stars(cell: str) -> bool:
    return is_number(cell) and abs(number_of(cell)) <= MOST_STARS
