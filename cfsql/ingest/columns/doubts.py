"""The importer's rule: a column that could change the result has one role, or the user is asked."""

from dataclasses import replace
from itertools import permutations

from cfsql.ingest.columns import names
from cfsql.ingest.columns.names import is_called, plain, usual_weight
from cfsql.ingest.columns.reshape import MOST_STARS, grid_choices
from cfsql.ingest.columns.roles import Roles, role_of
from cfsql.ingest.columns.sample import Sample
from cfsql.ingest.columns.times import TimeColumn, is_compact_date, is_date, is_time
from cfsql.ingest.columns.values import is_number, is_truth, is_unknown, mostly, number_of, repeats, show
from cfsql.ingest.questions import Choice, Unclear

MAX_KINDS = 200
_MAX_CANDIDATES = 4


def holds_events(cells: list[str]) -> bool:
    """Return whether the cells are mostly words such as "view" and "purchase"."""
    return mostly(usual_weight, cells)


def holds_several_events(cells: list[str]) -> bool:
    """Return whether the cells are such words, and vary. Beside ratings, a word that never changes says nothing."""
    return holds_events(cells) and len(set(cells)) > 1


def may_be_key(cells: list[str]) -> bool:
    """Return whether the cells could be keys: they are not dates, half stars or several kinds of event."""
    are_events = holds_events(cells) and len(set(filter(usual_weight, cells))) > 1
    return bool(cells) and not (mostly(is_date, cells) or mostly(_is_fraction, cells) or are_events)


def _is_small_number(cell: str) -> bool:
    return is_number(cell) and not is_time(cell)


def _is_fraction(cell: str) -> bool:
    return is_number(cell) and 0 < number_of(cell) <= MOST_STARS and not number_of(cell).is_integer()


def ask_which(sample: Sample, role: str, candidates: list[int]) -> Unclear:
    """Return the question for several columns that could have one role."""
    candidates = candidates[:_MAX_CANDIDATES]
    choices = [sample.choice(f"if the {role} is {sample.quoted(column)}", **{role: column}) for column in candidates]
    if role == "rating":
        choices.append(sample.choice("to count the rows", rating=None))
    return Unclear(f"the {role} could be {' or '.join(map(sample.quoted, candidates))}", *choices)


def ask_for_keys(sample: Sample, roles: Roles, cause: str) -> Unclear:
    """Return the question for a table without its user or its movie. It proposes the likeliest columns."""
    missing = [role for role in ("user", "movie") if role not in roles]
    choices = []
    is_pivot = sample.table.has_index and all(mostly(is_number, cells) for cells in sample.cells[:-1] if cells)
    if is_pivot:
        choices += grid_choices(sample)
    choices += _key_choices(sample, roles, missing)
    baskets = [column for column in range(sample.width) if role_of(sample.name(column)) == "basket"]
    if missing == ["user"] and baskets:
        choices.append(sample.choice("for baskets without users", user=None, basket=baskets[0]))
    if "user" in missing:
        choices += _catalog_choices(sample, roles)
    return Unclear(cause, *choices)


def _key_choices(sample: Sample, roles: Roles, missing: list[str]) -> list[Choice]:
    """Return a choice for each way to give the missing roles to the first columns that could hold keys."""
    free = sample.free_columns(roles)
    candidates = [
        column
        for column in free
        if may_be_key(sample.cells[column]) and role_of(sample.name(column)) in (None, "user", "movie", "basket")
    ]
    candidates.sort(key=lambda column: role_of(sample.name(column)) == "basket")
    candidates = candidates[: 2 if len(missing) == 2 else _MAX_CANDIDATES]
    choices = []
    for columns in permutations(candidates, len(missing)):
        keys = dict(zip(missing, columns, strict=True))
        meaning = " and ".join(f"the {role} is {sample.quoted(column)}" for role, column in keys.items())
        choices.append(sample.choice(f"if {meaning}", **keys))
        others = [column for column in free if column not in columns]
        if not sample.names and any(mostly(_is_small_number, sample.cells[column]) for column in others):
            choices.append(sample.choice(f"if {meaning}, with no rating", **keys, rating=None))
    return choices


def _catalog_choices(sample: Sample, roles: Roles) -> list[Choice]:
    """Return the choice to read the table as a catalog, if its keys never repeat and a column could be the title.

    In a catalog without keys, the titles serve as keys too.
    """
    titles = [column for column in range(sample.width) if role_of(sample.name(column)) == "title"]
    candidates = [roles["movie"]] if "movie" in roles else [0, *titles]
    key = next((column for column in candidates if not repeats(sample.cells[column])), None)
    if key is None:
        return []
    if titles == [key]:
        return [sample.choice("for a catalog", movie=key, title=key)]
    texts = [
        column
        for column in sample.free_columns(roles)
        if column != key and may_be_key(sample.cells[column]) and not mostly(is_number, sample.cells[column])
    ]
    texts.sort(key=lambda column: role_of(sample.name(column)) not in ("title", "description"))
    return [sample.choice("for a catalog", movie=key, title=title) for title in texts[:1]]


def explain_the_rest(sample: Sample, roles: Roles) -> None:
    """Look at the columns of a header that no name accounts for. Take the time, and ask about events and numbers."""
    _take_time(sample, roles)
    if "rating" not in roles and roles.is_open("event"):
        _ask_about_events(sample, roles)
    if roles.is_open("rating") and roles.is_open("count"):
        _ask_about_numbers(sample, roles)


def _ask_about_events(sample: Sample, roles: Roles) -> None:
    """Ask about a column of words such as "view" and "purchase" that has no name for them."""
    for column in sample.free_columns(roles):
        words = set(map(plain, sample.cells[column]))
        is_status = is_called(sample.name(column), names.STATUS) or words <= {"yes", "no"}
        if holds_several_events(sample.cells[column]) and not is_status:
            choice = sample.choice("to weigh them", event=column)
            raise Unclear(f"{sample.quoted(column)} may hold kinds of events", choice, sample.ignoring(column))


def _take_time(sample: Sample, roles: Roles) -> None:
    """Take the only column of dates as the time, unless it is named like a birthday. Ask if there are several."""
    if not roles.is_open("time"):
        return
    free = [
        column
        for column in sample.free_columns(roles)
        if not is_called(sample.name(column), f"{names.NOT_A_TIME}|{names.VOID_FLAG}")
        and role_of(sample.name(column)) in (None, "time")
    ]
    candidates = [column for column in free if mostly(is_time, sample.cells[column])]
    if len(candidates) == 1:
        (column,) = candidates
        is_spelled_out = mostly(lambda cell: is_date(cell) or is_compact_date(cell), sample.cells[column])
        if is_spelled_out or is_called(sample.name(column), names.TIME_LIKE):
            roles.add("time", column)
            return
    if candidates:
        doubt = ask_which(sample, "time", candidates)
        raise Unclear(doubt.cause, *doubt.choices, sample.ignoring(*candidates))


def _ask_about_numbers(sample: Sample, roles: Roles) -> None:
    """Ask about numbers that could be the missing rating or count."""
    candidates = [column for column in sample.free_columns(roles) if _may_be_rating(sample, column)]
    if not candidates:
        return
    if "event" in roles:
        raise ask_about_numbers_beside_events(sample, roles, candidates[0])
    choices = []
    for column in candidates[:_MAX_CANDIDATES]:
        choices.append(sample.choice(f"if {sample.quoted(column)} holds ratings", rating=column))
        choices.append(sample.choice(f"if {sample.quoted(column)} holds quantities", count=column))
        if roles.is_open("time") and TimeColumn(sample.cells[column], None).has_spreadsheet_days:
            choices.append(sample.choice(f"if {sample.quoted(column)} holds a spreadsheet's dates", time=column))
    subject = " or ".join(map(sample.quoted, candidates[:_MAX_CANDIDATES]))
    raise Unclear(f"{subject} may or may not be the rating", *choices, sample.choice("to count rows", rating=None))


def _may_be_rating(sample: Sample, column: int) -> bool:
    """Return whether a column holds numbers or flags, and its name does not say that they are something else."""
    name = sample.name(column)
    if role_of(name) not in (None, "rating", "count") or is_called(name, f"{names.VOID_FLAG}|{names.STATUS}"):
        return False
    cells = sample.cells[column]
    has_values = mostly(is_number, cells) or (mostly(is_truth, cells) and len(set(cells)) > 1)
    return has_values and not is_called(name, names.NOT_A_RATING)


def ask_about_numbers_beside_events(sample: Sample, roles: Roles, column: int) -> Unclear:
    """Return the question for numbers that may be quantities of the events, stars, or of no account."""
    event = roles["event"]
    stars = sample.choice(f"if {sample.quoted(column)} holds ratings", rating=column, event=None)
    rows = [row for row in sample.rows if len(row) > max(event, column)]
    if any(is_unknown(row[column]) for row in rows):
        rated_kinds = list(dict.fromkeys(row[event] for row in rows if not is_unknown(row[column])))
        where = stars.options.where | {sample.reference(event): rated_kinds}
        stars = Choice(stars.meaning, replace(stars.options, where=where))
    return Unclear(
        f"there are numbers in {sample.quoted(column)} beside the events",
        sample.choice(f"if {sample.quoted(column)} holds quantities", event=event, count=column),
        sample.choice("for the events alone", event=event, count=None),
        stars,
    )


def ask_for_weights(sample: Sample, roles: Roles, kinds: list[str], saved: set[str]) -> None:
    """Ask unless every kind of event has a weight. A first and only kind that is no dislike can do without."""
    given = sample.options.events
    missing = [kind for kind in kinds if kind not in given and kind not in saved]
    is_first_and_only = not given and not saved and len(kinds) == 1
    if not missing or (is_first_and_only and (usual_weight(kinds[0]) or 0) >= 0):
        return
    column = roles["event"]
    unweighted = sample.ignoring(column, meaning="to count all lines alike")
    unweighted = Choice(unweighted.meaning, replace(unweighted.options, events={}))
    if len(missing) > MAX_KINDS:
        raise Unclear(f"{sample.quoted(column)} has over {MAX_KINDS} kinds of events", unweighted)
    meaning = "to weigh them in the usual way"
    if unusual := [kind for kind in missing if usual_weight(kind) is None]:
        meaning = f"to weigh them, where the 1 for {', '.join(map(show, unusual))} is only a guess"
    weights = given | {kind: usual_weight(kind) or 1 for kind in missing}
    raise Unclear(
        f"the events {', '.join(map(show, missing))} need weights, below 0 for a dislike",
        Choice(meaning, replace(sample.options, events=weights)),
        unweighted,
    )
