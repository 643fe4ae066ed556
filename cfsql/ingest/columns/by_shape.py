"""What the shape of a table's first rows tells: where its data starts, the roles of unnamed columns, and grids."""

import re
from collections.abc import Collection
from statistics import mode

from cfsql.ingest.columns.by_name import Roles, Sample, Unclear, are_events, is_for_titles, rating_choices
from cfsql.ingest.columns.names import plain, role_of
from cfsql.ingest.columns.times import is_date, is_time
from cfsql.ingest.columns.values import UNREADABLE, is_number, is_unknown, mostly, number_of, repeats, year_in_title

KEYLESS_GRID = "a grid needs a first line of keys and a first column of keys: add them"
_NAME_THEM_ALL = rating_choices("N", "user=N,movie=N,")
_YEAR = re.compile(r"(1[89]|20)\d\d")
_REVIEWER = re.compile(r"A(?=.*\d)[0-9A-Z]{11,20}")  # Amazon's key for a user, which some sets put after the product


def find_header(rows: list[list[str]], columns: dict[str, str], sep: str | None) -> tuple[list[str], int]:
    """The names, if any, and the index of the first row of data. `columns` may give names to look for."""
    width, is_grid = usual_width(rows), columns.get("user") in ("rows", "columns")
    expected = {plain(name) for name in columns.values() if not name.isdecimal()} - {"", "rows", "columns"}
    if found := known_header(rows, width, expected):
        return found
    start = next((n for n, row in enumerate(rows) if not _is_remark(row, rows[-1], width)), len(rows) - 1)
    top, below = rows[start], rows[start + 1 :]
    is_corner = width > 2 and (not top[0] or role_of(top[0]) in ("user", "movie", "title"))
    if is_grid or (is_corner and all(row[0] != top[0] for row in below)) or _is_unfamiliar_header(top, below):
        return top, start + 1
    is_numbering = sep and width > 3 and top == list(map(str, range(width)))  # as pandas writes above unnamed columns
    return [], start + 1 if is_numbering else start


def usual_width(rows: list[list[str]]) -> int:
    return mode([len(row) for row in reversed(rows) if len(row) > 1 and not _is_comment(row)] or [1])


def known_header(rows: list[list[str]], width: int, expected: Collection[str] = ()) -> tuple[list[str], int] | None:
    """The row above the data with the most known column names, if it has two or an expected one."""
    best, most = None, 1
    for index, row in enumerate(rows[:100]):
        names = row[1:] if _is_comment(row) and len(row) > width else row
        found = set(map(plain, names[:500]))
        known = len(set(map(role_of, found)) - {None}) + 2 * len(found.intersection(expected))
        values = sum(map(_is_value, names[:500]))
        is_data = values > 1 if width == 2 else values > 0  # a title line may be a label and a date
        if known > max(most, values) and (len(names) == width or not _is_comment(row)):
            best, most = (names, index + 1), known
        elif len(row) >= width and not _is_comment(row) and (best or is_data):
            break
    return best


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _is_comment(row: list[str]) -> bool:
    return bool(re.match(r"(#+|%+|//)(\s|$)", row[0]))


def _is_remark(row: list[str], data: list[str], width: int) -> bool:
    filled = list(filter(None, row))
    if _is_comment(row) or len(filled) == 1:
        return not is_number(filled[0]) and filled[0] != UNREADABLE
    is_prose = _is_value(data[0]) or re.search("^[#%]|:$", row[0]) or len(filled) > width + 1
    return len(row) != width and not _is_value(row[0]) and bool(is_prose or not any(map(_is_value, row)))


def _is_unfamiliar_header(row: list[str], below: list[list[str]]) -> bool:
    """Words only, with a column of numbers or dates below one of them, or a word for the user or an id."""
    if UNREADABLE in row or any(map(_is_value, row)):
        return False
    for column, name in enumerate(row[:500]):
        cells = known_cells(below, column)
        is_id = role_of(name) == "user" or re.search(r"([_ ](id|ID)|[a-z]Id)$", name)
        heads_values = cells and sum(map(_is_value, cells)) >= 0.8 * len(cells)
        if not is_unknown(name) and name not in cells and (is_id or heads_values):
            return True
    return False


def known_cells(rows: list[list[str]], column: int) -> list[str]:
    return [row[column] for row in rows if column < len(row) and not is_unknown(row[column])]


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
