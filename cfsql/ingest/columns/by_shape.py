"""The roles of columns that have no names, and grids, told from their values."""

import re

from cfsql.ingest.columns.by_name import Roles, Sample, Unclear, are_events, is_for_titles, rating_choices, repeats
from cfsql.ingest.columns.names import plain, role_of
from cfsql.ingest.columns.times import is_date, is_time
from cfsql.ingest.columns.values import is_number, mostly, number_of, year_in_title

KEYLESS_GRID = "a grid needs a first line of keys and a first column of keys: add them"


def by_shape(sample: Sample, given: Roles, kind: str | None) -> Roles:
    """Adds to the roles that `--columns` gave. The user is taken to come first and the movie second."""
    free = [column for column, cells in enumerate(sample) if column not in given.values() and (cells or column < 2)]
    if is_for_titles(given):
        return {"movie": free[0] if free else None} | given
    if not given and kind != "ratings" and (catalog := _catalog_by_shape(sample, free[2:], kind)):
        return catalog
    roles, anew = dict(given), rating_choices("N", "user=N,movie=N,")
    if not given and len(free) >= 10 and all(mostly(is_number, cells) for cells in sample):
        raise Unclear(f"this may be a grid ({KEYLESS_GRID})", "users=rows for a grid", *anew)
    for role in ("user", "movie"):
        if role not in roles and free:
            column = roles[role] = free.pop(0)
            is_other = are_events(sample[column], True) if role == "user" else mostly(_is_reviewer, sample[column])
            if is_other or mostly(is_date, sample[column]) or (free and mostly(_is_fraction, sample[column])):
                raise Unclear(f"there is no header, and column {column + 1} does not look like the {role}", *anew)
    times = [n for n in free if mostly(is_time, sample[n])]
    numbers = [n for n in free if n not in times and mostly(_is_rating, sample[n])]
    events = [n for n in free if are_events(sample[n], bool(numbers))]
    lacks_stars = free and not given and not any(mostly(_is_stars, sample[n]) for n in numbers)
    if lacks_stars and len(sample[1]) >= 20 and "4" in sample[1] and set(map(str, sample[1])) <= set("12345"):
        raise Unclear("there is no header, and column 2 looks more like the rating than the movie", *anew)
    if kind == "ratings" and not given and free == [2, 3] and not times:
        times, numbers = numbers[1:], numbers[:1]
    for role, found in (("event", events), ("time", times), ("rating", [] if "count" in roles else numbers)):
        if role not in roles and len(found) > 1:
            cause = f"there is no header, and the {role} could be column {found[0] + 1} or {found[1] + 1}"
            raise Unclear(cause, *([f"{role}=N"] if role != "rating" else rating_choices("N") if given else anew))
        if role not in roles and found:
            roles[role] = found[0]
    if not given and not numbers and not events and (words := [n for n in free if n not in times]):
        cause = f"there is no header, and column {words[0] + 1} is not a rating or a time"
        raise Unclear(cause, "user=N,movie=N", "movie=N,title=N for titles")
    return roles


def _catalog_by_shape(sample: Sample, rest: list[int], kind: str | None) -> Roles | None:
    ids, titles = sample[0], [str(cell).strip() for cell in sample[1]]
    years = [n for n in rest if mostly(lambda cell: re.fullmatch(r"\s*(1[89]|20)\d\d\s*", str(cell)), sample[n])]
    dates = [n for n in rest if mostly(is_date, sample[n])]
    words = [n for n in rest if n not in years + dates]
    if all(map(is_number, titles)) or any(mostly(is_number, sample[n]) for n in words):
        return None
    if kind == "titles" or (words and mostly(year_in_title, titles)):
        if len(words) > 1 or len(years) > 1 or len(dates) > 1:
            raise Unclear("there is no header, and several columns could be the details", "movie=1,title=2,genres=N")
        details = {"movie": [0], "title": [1], "year": years, "date": dates, "genres": words}
        return {role: found[0] for role, found in details.items() if found}
    numbered = all(map(is_number, ids))
    wordy = mostly(lambda title: " " in title or (numbered and title.isalpha() and len(title) > 2), titles)
    if wordy and not repeats(ids):
        raise Unclear("there is no header, and these could be titles or users' choices", "movie,title", "user,movie")
    return None


def grid_side(names: list[str], sample: Sample, rows: int) -> str | None:
    """Whether the users are the "rows" or the "columns", if this is a grid: keys along two sides, numbers within."""
    filled = sum(map(len, sample[1:]))
    cells = [cell for column in sample[1:] for cell in column if is_number(cell)]
    if len(names) < 3 or sum(map(bool, map(role_of, names[1:]))) > len(names) // 10:
        return None
    if len(cells) <= 0.7 * filled or len(set(map(str, sample[0]))) < rows:
        return None
    side = {"user": "rows", "movie": "columns"}.get("movie" if plain(names[0]) == "title" else role_of(names[0]) or "")
    side = None if plain(names[0]) == "id" else side
    is_stars = all(_is_stars(cell) or number_of(cell) == 99 for cell in cells)
    has_gaps = filled <= 0.9 * rows * (len(names) - 1)
    if side and has_gaps and all(map(_is_stars, cells)):
        return side
    if has_gaps or (is_stars and (side or not names[0] or len(names) > 4)):
        choices = "users=rows if each row is a user", "users=columns if each column is", "user=N,movie=N if neither"
        raise Unclear("this may be a grid of users by movies", *choices)
    return None


def grid_filler(names: list[str], sample: Sample) -> int | None:
    """What stands for no rating in a grid without empty cells: 99 among stars, or else 0."""
    if len({len(cells) for name, cells in zip(names, sample, strict=True) if name}) > 1:
        return None
    beyond = {number_of(cell) for cells in sample[1:] for cell in cells if is_number(cell) and not _is_stars(cell)}
    return 99 if beyond == {99} else 0


def _is_reviewer(cell: object) -> bool:
    """Amazon's key for a user, which some of its review sets put after the product."""
    return bool(re.fullmatch(r"A(?=.*\d)[0-9A-Z]{11,20}", str(cell)))


def _is_stars(cell: object) -> bool:
    return is_number(cell) and abs(number_of(cell)) <= 10


def _is_rating(cell: object) -> bool:
    return is_number(cell) or str(cell).strip().lower().lstrip("+-") in ("nan", "inf", "infinity", "true", "false")


def _is_fraction(cell: object) -> bool:
    return is_number(cell) and 0 < (number := number_of(cell)) < 10 and not number.is_integer()
