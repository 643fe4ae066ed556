"""The roles of columns that have no names, and grids, told from their values."""

import re

from cfsql.ingest.columns.by_name import Roles, Sample, Unclear, are_events, is_for_titles, rating_choices
from cfsql.ingest.columns.names import plain, role_of
from cfsql.ingest.columns.times import is_date, is_time
from cfsql.ingest.columns.values import is_number, mostly, number_of, repeats, year_in_title

KEYLESS_GRID = "a grid needs a first line of keys and a first column of keys: add them"
_NAME_THEM_ALL = rating_choices("N", "user=N,movie=N,")
_YEAR = re.compile(r"(1[89]|20)\d\d")
_REVIEWER = re.compile(r"A(?=.*\d)[0-9A-Z]{11,20}")  # Amazon's key for a user, which some sets put after the product


def by_shape(sample: Sample, given: Roles, kind: str | None) -> Roles:
    """Adds to the roles that `--columns` gave. The user is taken to come first and the movie second."""
    free = [column for column, cells in enumerate(sample) if column not in given.values() and (cells or column < 2)]
    if is_for_titles(given):
        return {"movie": free[0] if free else None} | given
    if not given and kind != "ratings" and (catalog := _catalog_by_shape(sample, free[2:], kind)):
        return catalog
    if not given and len(free) >= 10 and all(mostly(is_number, cells) for cells in sample):
        raise Unclear(f"this may be a grid ({KEYLESS_GRID})", "users=rows for a grid", *_NAME_THEM_ALL)
    keys = dict(zip([role for role in ("user", "movie") if role not in given], free, strict=False))
    for role, n in keys.items():
        is_other = are_events(sample[n], True) if role == "user" else mostly(_REVIEWER.fullmatch, sample[n])
        if is_other or mostly(is_date, sample[n]) or (n != free[-1] and mostly(_is_fraction, sample[n])):
            raise Unclear(f"column {n + 1} does not look like the {role}", *_NAME_THEM_ALL)
    rest = free[len(keys) :]
    times = [n for n in rest if mostly(is_time, sample[n])]
    numbers = [n for n in rest if n not in times and mostly(_is_rating, sample[n])]
    events = [n for n in rest if are_events(sample[n], bool(numbers))]
    if rest and not given:
        is_starred = len(sample[1]) >= 20 and "4" in sample[1] and set(sample[1]) <= set("12345")
        if is_starred and not any(mostly(_is_stars, sample[n]) for n in numbers):
            raise Unclear("column 2 looks more like the rating than the movie", *_NAME_THEM_ALL)
        if rest != times and not numbers and not events:
            cause = f"column {min(set(rest) - set(times)) + 1} is not a rating or a time"
            raise Unclear(cause, "user=N,movie=N", "movie=N,title=N for titles")
        if kind == "ratings" and rest == numbers == [2, 3]:  # as in MovieLens, however small the times
            numbers, times = [2], [3]
    found = {"event": events, "time": times, "rating": [] if "count" in given else numbers}
    for role, columns in found.items():
        if role not in given and len(columns) > 1:
            answers = rating_choices("N", "" if given else "user=N,movie=N,") if role == "rating" else [f"{role}=N"]
            raise Unclear(f"the {role} could be column {columns[0] + 1} or {columns[1] + 1}", *answers)
    return {role: columns[0] for role, columns in found.items() if columns} | keys | given


def _catalog_by_shape(sample: Sample, rest: list[int], kind: str | None) -> Roles | None:
    ids, titles = sample[:2]
    years = [n for n in rest if mostly(_YEAR.fullmatch, sample[n])]
    dates = [n for n in rest if mostly(is_date, sample[n])]
    words = [n for n in rest if n not in years + dates]
    if all(map(is_number, titles)) or any(mostly(is_number, sample[n]) for n in words):
        return None
    if kind == "titles" or (words and mostly(year_in_title, titles)):
        details = {"movie": [0], "title": [1], "year": years, "date": dates, "genres": words}
        if any(len(found) > 1 for found in details.values()):
            raise Unclear("several columns could be the details", "movie=1,title=2,genres=N")
        return {role: found[0] for role, found in details.items() if found}
    numbered = all(map(is_number, ids))
    wordy = mostly(lambda title: " " in title or (numbered and title.isalpha() and len(title) > 2), titles)
    if wordy and not repeats(ids):
        raise Unclear("these could be titles or users' choices", "movie,title", "user,movie")
    return None


def grid_side(names: list[str], sample: Sample, rows: int) -> str | None:
    """Whether the users are the "rows" or the "columns", if this is a grid: keys along two sides, numbers within."""
    cells = [cell for column in sample[1:] for cell in column]
    has_keys = sum(map(bool, map(role_of, names[1:]))) <= len(names) // 10 and len(set(sample[0])) == rows
    if len(names) < 3 or not has_keys or sum(map(is_number, cells)) <= 0.7 * len(cells):
        return None
    corner = {"title": "movie", "id": None}.get(plain(names[0]), role_of(names[0]))
    has_side, has_gaps = corner in ("user", "movie"), len(cells) <= 0.9 * rows * (len(names) - 1)
    if has_side and has_gaps and not beyond_stars(sample):
        return "rows" if corner == "user" else "columns"
    if has_gaps or (beyond_stars(sample) <= {99} and (has_side or not names[0] or len(names) > 4)):
        choices = "users=rows if each row is a user", "users=columns if each column is", "user=N,movie=N if neither"
        raise Unclear("this may be a grid of users by movies", *choices)
    return None


def beyond_stars(sample: Sample) -> set[float]:
    return {number_of(cell) for cells in sample[1:] for cell in cells if is_number(cell) and not _is_stars(cell)}


def _is_stars(cell: str) -> bool:
    return is_number(cell) and abs(number_of(cell)) <= 10


def _is_rating(cell: str) -> bool:
    return is_number(cell) or cell.lower().lstrip("+-") in ("nan", "inf", "infinity", "true", "false")


def _is_fraction(cell: str) -> bool:
    return _is_stars(cell) and number_of(cell) > 0 and not number_of(cell).is_integer()
