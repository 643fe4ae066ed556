"""The roles of columns that have no names, told from their values."""

from cfsql.errors import InputError
from cfsql.sources.names import is_for_titles
from cfsql.sources.tables import Kind, Sample
from cfsql.sources.times import is_date, is_time
from cfsql.sources.values import is_number, mostly, number_of, show, year_in_title

U_ITEM_GENRES = (
    *("unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary"),
    *("Drama", "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller"),
    *("War", "Western"),
)
U_ITEM_FLAGS = range(5, 5 + len(U_ITEM_GENRES))


def is_u_item(sample: Sample) -> bool:
    flags = sample[U_ITEM_FLAGS.start : U_ITEM_FLAGS.stop]
    return (
        len(flags) == len(U_ITEM_FLAGS)
        and not any(sample[U_ITEM_FLAGS.stop :])
        and all(mostly(lambda cell: str(cell).strip() in ("0", "1"), cells) for cells in flags)
        and not mostly(is_number, sample[2])
    )


def roles_by_shape(sample: Sample, given: dict[str, int | None], kind: Kind | None) -> dict[str, int | None]:
    """Add to the roles that `--columns` gave. The user is taken to come first and the movie second."""
    free = [column for column, cells in enumerate(sample) if column not in given.values() and (cells or column < 2)]
    if not given and is_u_item(sample):
        return {"movie": 0, "title": 1, "date": 2}
    if is_for_titles(given):
        return {"movie": free[0] if free else None} | given
    if not given and len(free) > 1 and (titles := _title_roles(sample, free, kind)):
        return titles
    roles = dict(given)
    for role in ("user", "movie"):
        if role not in roles and free:
            column = roles[role] = free.pop(0)
            for test in (is_date, _is_fraction) if free else (is_date,):
                if mostly(test, sample[column]):
                    value = show(next(filter(test, sample[column])))
                    cause = f"{value} in column {column + 1} does not look like the {role}"
                    raise _unclear(cause, "user,movie,rating,time")
    times = [column for column in free if mostly(is_time, sample[column])]
    numbers = [column for column in free if column not in times and mostly(_is_rating, sample[column])]
    if kind == "ratings" and not given and free == [2, 3] and not times:
        times, numbers = numbers[1:], numbers[:1]
    for role, columns in (("rating", numbers), ("time", times)):
        if role not in roles and len(columns) > 1:
            cause = f"the {role} could be column {columns[0] + 1} or {columns[1] + 1}"
            raise _unclear(cause, "user,movie,rating,time or --columns user,movie,-,rating")
        if role not in roles and columns:
            roles[role] = columns[0]
    if not given and "rating" not in roles and (words := [column for column in free if column not in times]):
        raise _unclear(f"column {words[0] + 1} is not a rating or a time", "user,movie or --columns movie,title,genres")
    return roles


def _title_roles(sample: Sample, free: list[int], kind: Kind | None) -> dict[str, int | None] | None:
    ids, titles, rest = sample[0], [str(cell).strip() for cell in sample[1]], free[2:]
    if kind == "ratings" or not titles or all(map(is_number, titles)):
        return None
    years = [column for column in rest if mostly(_is_year, sample[column])]
    dates = [column for column in rest if mostly(is_date, sample[column])]
    if any(column not in years and mostly(is_number, sample[column]) for column in rest):
        return None
    words = [column for column in rest if column not in years + dates]
    if kind == "titles" or (words and mostly(year_in_title, titles)):
        if len(words) > 1 or len(years) > 1 or len(dates) > 1:
            raise _unclear("the columns after the title could be several things", "movie,title,-,genres")
        details = {"movie": [0], "title": [1], "year": years, "date": dates, "genres": words}
        return {role: found[0] for role, found in details.items() if found}
    numbered = all(map(is_number, ids))
    wordy = mostly(lambda title: " " in title or (numbered and title.isalpha() and len(title) > 2), titles)
    if wordy and len(set(map(str, ids))) == len(ids):
        raise _unclear("these could be titles, or what each user chose", "movie,title or --columns user,movie")
    return None


def _unclear(cause: str, example: str) -> InputError:
    return InputError(f"there is no header, and {cause}: name the columns in order, as in --columns {example}")


def _is_rating(cell: object) -> bool:
    word = str(cell).strip().lower().lstrip("+-")
    return is_number(cell) or word in ("nan", "inf", "infinity", "true", "false")


def _is_fraction(cell: object) -> bool:
    return is_number(cell) and 0 < (number := number_of(cell)) < 10 and not number.is_integer()


def _is_year(cell: object) -> bool:
    return str(cell).strip().isdecimal() and len(str(cell).strip()) == 4 and 1800 <= int(str(cell)) <= 2100
