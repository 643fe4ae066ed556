"""The roles of columns without names: the user comes first, the movie second, and the rest go by what they hold."""

import re
from itertools import pairwise

from cfsql.ingest.columns.doubts import ask_for_keys, ask_which, holds_events, may_be_key
from cfsql.ingest.columns.reshape import baskets_choice
from cfsql.ingest.columns.sample import Roles, Sample
from cfsql.ingest.columns.times import is_date, is_time
from cfsql.ingest.columns.values import is_number, is_truth, mostly, number_of, repeats
from cfsql.ingest.questions import Choice, Unclear

U_ITEM_FLAGS = slice(5, 24)
_YEAR = re.compile(r"(1[89]|20)\d\d")
_LENGTHS_OF_DAMAGED_ROWS = 3
"""Rows of more lengths than this are no table with a few rows that are too short or too long."""
_ROWS_THAT_SHOW_STARS = 20


def is_u_item(sample: Sample) -> bool:
    """Whether this is the catalog of MovieLens 100K, which ends in a flag for each of 19 genres."""
    flags = [cells for cells in sample.cells[U_ITEM_FLAGS] if mostly(lambda cell: cell in ("0", "1"), cells)]
    return not sample.names and len(flags) == 19 and not mostly(is_number, sample.cells[2])


def is_tags_dat(sample: Sample) -> bool:
    """Whether this is MovieLens's user, movie, tag and time, without a header."""
    has_four_columns = sample.table.kind == "tags" and not sample.names and sample.width == 4
    return has_four_columns and not all(map(is_number, sample.cells[2]))


def add_roles_by_position(sample: Sample, roles: Roles) -> None:
    """Add to the roles that `--columns` gave."""
    is_untold = not sample.options.columns
    if roles.is_catalog:
        _take_first(sample, roles, "movie")
    elif is_untold and is_tags_dat(sample):
        roles.add("movie", 1)
        roles.add("tags", 2)
    elif is_untold and _is_catalog(sample):
        _take_catalog(sample, roles)
    elif is_untold:
        _ask_if_no_ratings(sample)
        _take_keys(sample, roles)
        _take_others(sample, roles)
        _ask_about_words(sample, roles)
    else:
        _take_keys(sample, roles)
        _take_others(sample, roles)


def _filled_columns(sample: Sample, roles: Roles) -> list[int]:
    return [column for column in sample.free_columns(roles) if sample.cells[column] or column < 2]


def _take_first(sample: Sample, roles: Roles, role: str) -> None:
    free = _filled_columns(sample, roles)
    if free and roles.is_open(role):
        roles.add(role, free[0])


def _is_catalog(sample: Sample) -> bool:
    """Only a name such as movies.csv, or the form of MovieLens's movies.dat, makes a catalog without asking."""
    is_movies_dat = sample.table.sep == "::" and sample.width == 3 and sample.table.kind != "ratings"
    if not (sample.table.kind == "titles" or is_movies_dat) or all(map(is_number, sample.cells[1])):
        return False
    return not any(mostly(is_number, cells) and not mostly(_YEAR.fullmatch, cells) for cells in sample.cells[2:])


def _take_catalog(sample: Sample, roles: Roles) -> None:
    roles.add("movie", 0)
    roles.add("title", 1)
    for column in _filled_columns(sample, roles):
        cells = sample.cells[column]
        role = "year" if mostly(_YEAR.fullmatch, cells) else "date" if mostly(is_date, cells) else "genres"
        if role in roles:
            choices = [
                sample.choice(f"if it is {sample.label(candidate)}", ("movie", 0), ("title", 1), (role, candidate))
                for candidate in (roles[role], column)
            ]
            raise Unclear(f"the {role} could be {sample.label(roles[role])} or {sample.label(column)}", *choices)
        roles.add(role, column)


def _pairs_choice(sample: Sample) -> Choice:
    return sample.choice("if each row starts with a user and a movie", ("user", 0), ("movie", 1))


def _ask_if_no_ratings(sample: Sample) -> None:
    """Ask where the rows have the look of something other than a user and a movie each."""
    first, second = sample.cells[:2]
    if sample.table.sep and sample.rows[0] == ["0", "1", "2"] and first.count("0") == 1:
        choice = sample.listing("to import it as a rating", {"user": 0, "movie": 1, "rating": 2})
        raise Unclear("the first line, 0,1,2, may be a header (if so, delete it)", choice)
    if len(set(map(len, sample.all_rows))) > _LENGTHS_OF_DAMAGED_ROWS and not mostly(is_time, sample.cells[-1]):
        raise Unclear("the rows differ in length", baskets_choice(sample), _pairs_choice(sample))
    if len(second) >= _ROWS_THAT_SHOW_STARS and "4" in second and set(second) <= set("12345") and sample.width > 2:
        third = sample.cells[2]
        if may_be_key(third) and not mostly(lambda cell: _is_stars(cell) or is_time(cell), third):
            swapped = sample.choice("if it is the rating", ("user", 0), ("rating", 1), ("movie", 2))
            raise Unclear("column 2 looks more like the rating than the movie", swapped, _pairs_choice(sample))


def _ask_about_words(sample: Sample, roles: Roles) -> None:
    """Without a rating or an event, words in a row may mean that this is a catalog or a list of baskets."""
    first, second = sample.cells[:2]
    unexplained = [column for column in _filled_columns(sample, roles) if column not in roles.filters]
    is_numbered = all(map(is_number, first))
    has_titles = mostly(lambda cell: " " in cell or (is_numbered and cell.isalpha() and len(cell) > 2), second)
    has_years = "rating" in roles and mostly(_YEAR.fullmatch, sample.cells[roles["rating"]])
    if roles.has_any("rating", "event") and not has_years:
        return
    if has_titles and not repeats(first) and sample.table.kind != "ratings":
        details = {"genres": unexplained[0]} if len(unexplained) == 1 else {}
        details |= {"year": roles["rating"]} if has_years else {}
        catalog = sample.listing("for a catalog", {"movie": 0, "title": 1} | details)
        raise Unclear("these could be titles or users' choices", catalog, _pairs_choice(sample), baskets_choice(sample))
    if unexplained and not has_years:
        cause = f"{sample.label(unexplained[0])} is not a rating or a time"
        choices = [_pairs_choice(sample), baskets_choice(sample)]
        if not set(first).isdisjoint(sample.cells[unexplained[0]]):  # the same things stand in every column
            choices.reverse()
        raise Unclear(cause, *choices)


def _take_keys(sample: Sample, roles: Roles) -> None:
    free = _filled_columns(sample, roles)
    open_keys = [role for role in ("user", "movie") if roles.is_open(role)]
    for role, column in zip(open_keys, free, strict=False):
        cells = sample.cells[column]
        is_only_choice = column == free[-1] and not mostly(is_date, cells)
        if cells and not may_be_key(cells) and not is_only_choice:
            raise ask_for_keys(sample, roles, f"{sample.label(column)} does not look like the {role}")
    for role in open_keys:
        _take_first(sample, roles, role)


def _take_others(sample: Sample, roles: Roles) -> None:
    free = [column for column in _filled_columns(sample, roles) if not _numbers_the_rows(sample, roles, column)]
    free = [column for column in free if column not in roles.filters or holds_events(sample.cells[column], False)]
    times = [column for column in free if mostly(_may_be_time, sample.cells[column])]
    numbers = [column for column in free if column not in times and mostly(_is_rating, sample.cells[column])]
    events = [column for column in free if holds_events(sample.cells[column], beside_ratings=bool(numbers))]
    if "count" in roles:
        numbers = []
    for role, candidates in (("event", events), ("time", times), ("rating", numbers)):
        if candidates and roles.is_open(role):
            if len(candidates) > 1:
                raise ask_which(sample, role, candidates)
            roles.add(role, candidates[0])


def _numbers_the_rows(sample: Sample, roles: Roles, column: int) -> bool:
    """Whether a column before the user counts 1, 2, 3, as the index of a data frame does."""
    cells = sample.cells[column]
    if column > roles.columns.get("user", 0) or len(cells) < 2 or not all(map(is_number, cells)):
        return False
    numbers = list(map(number_of, cells))
    is_long = len(numbers) >= _ROWS_THAT_SHOW_STARS
    return (numbers[0] in (0, 1) or is_long) and all(later == earlier + 1 for earlier, later in pairwise(numbers))


def _may_be_time(cell: str) -> bool:
    """Whether this is a time, or an epoch time whose thousands a spreadsheet has set off."""
    return is_time(re.sub(r"\D", "", cell) if re.fullmatch(r"\d{1,3}([,.\s]\d{3}){2,}", cell) else cell)


def _is_rating(cell: str) -> bool:
    return is_number(cell) or is_truth(cell) or cell.lower().lstrip("+-") in ("nan", "inf", "infinity")


def _is_stars(cell: str) -> bool:
    return is_number(cell) and abs(number_of(cell)) <= 10
