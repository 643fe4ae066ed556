"""The importer's rule: a column that could change the result has one role, or the user is asked."""

import re
from itertools import permutations

from cfsql.ingest.columns import names
from cfsql.ingest.columns.names import is_called, plain, role_of, usual_weight
from cfsql.ingest.columns.reshape import grid_choices
from cfsql.ingest.columns.sample import Roles, Sample
from cfsql.ingest.columns.times import TimeColumn, is_compact_date, is_date, is_time
from cfsql.ingest.columns.values import is_number, is_truth, is_unknown, mostly, number_of, repeats, show
from cfsql.ingest.questions import Choice, Unclear

MAX_KINDS = 200
_MAX_CANDIDATES = 4


def holds_events(cells: list[str], beside_ratings: bool) -> bool:
    """Whether these are words such as "view". Beside ratings, a word that never changes says nothing."""
    return mostly(usual_weight, cells) and (len(set(cells)) > 1 or not beside_ratings)


def may_be_key(cells: list[str]) -> bool:
    """Return whether the cells could be keys: they are not dates, half stars or several kinds of event."""
    are_events = mostly(usual_weight, cells) and len(set(filter(usual_weight, cells))) > 1
    return bool(cells) and not (mostly(is_date, cells) or mostly(_is_fraction, cells) or are_events)


def _is_small_number(cell: str) -> bool:
    return is_number(cell) and not is_time(cell)


def _is_fraction(cell: str) -> bool:
    return is_number(cell) and 0 < number_of(cell) <= 10 and not number_of(cell).is_integer()


def ask_which(sample: Sample, role: str, candidates: list[int]) -> Unclear:
    """The question for several columns that could have one role."""
    candidates = candidates[:_MAX_CANDIDATES]
    choices = [sample.choice(f"if the {role} is {sample.quoted(column)}", (role, column)) for column in candidates]
    if role == "rating":
        choices.append(sample.choice("to count the rows", ("rating", None)))
    return Unclear(f"the {role} could be {' or '.join(map(sample.quoted, candidates))}", *choices)


def ask_for_keys(sample: Sample, roles: Roles, cause: str) -> Unclear:
    """The question for a table without its user or its movie. It proposes the likeliest columns."""
    missing = [role for role in ("user", "movie") if role not in roles]
    candidates = [
        column
        for column in sample.free_columns(roles)
        if may_be_key(sample.cells[column]) and role_of(sample.name(column)) in (None, "user", "movie", "basket")
    ]
    candidates.sort(key=lambda column: role_of(sample.name(column)) == "basket")
    candidates = candidates[: 2 if len(missing) == 2 else _MAX_CANDIDATES]
    is_pivot = sample.table.has_index and all(mostly(is_number, cells) for cells in sample.cells[:-1] if cells)
    choices = grid_choices(sample) if is_pivot else []
    for columns in permutations(candidates, len(missing)):
        changes = list(zip(missing, columns, strict=True))
        meaning = " and ".join(f"the {role} is {sample.quoted(column)}" for role, column in changes)
        choices.append(sample.choice(f"if {meaning}", *changes))
        others = [column for column in sample.free_columns(roles) if column not in columns]
        if not sample.names and any(mostly(_is_small_number, sample.cells[column]) for column in others):
            choices.append(sample.choice(f"if {meaning}, with no rating", *changes, ("rating", None)))
    if missing == ["user"]:
        orders = [column for column in range(sample.width) if role_of(sample.name(column)) == "basket"]
        for column in orders[:1]:
            choices.append(sample.choice("for baskets without users", ("user", None), ("basket", column)))
    if "user" in missing:
        choices += _catalog_choices(sample, roles)
    return Unclear(cause, *choices)


def _catalog_choices(sample: Sample, roles: Roles) -> list[Choice]:
    key = roles.columns.get("movie", 0)
    if repeats(sample.cells[key]):
        return []
    texts = [
        column
        for column in sample.free_columns(roles)
        if column != key and may_be_key(sample.cells[column]) and not mostly(is_number, sample.cells[column])
    ]
    texts.sort(key=lambda column: role_of(sample.name(column)) not in ("title", "description"))
    return [sample.choice("for a catalog", ("movie", key), ("title", title)) for title in texts[:1]]


def explain_the_rest(sample: Sample, roles: Roles) -> None:
    """In ratings with a header, look at each column that no name accounts for. Take the time, and ask about others."""
    _take_time(sample, roles)
    if "rating" not in roles and roles.is_open("event"):
        for column in sample.free_columns(roles):
            words = set(map(plain, sample.cells[column]))
            is_status = is_called(sample.name(column), names.STATUS) or words <= {"yes", "no"}
            if holds_events(sample.cells[column], beside_ratings=True) and not is_status:
                choice = sample.choice("to weigh them", ("event", column))
                raise Unclear(f"{sample.quoted(column)} may hold kinds of events", choice, sample.ignoring(column))
    if not roles.has_any("rating", "count") and not roles.absent & {"rating", "count"}:
        _ask_about_numbers(sample, roles)


def _take_time(sample: Sample, roles: Roles) -> None:
    """The only column of dates is the time, unless its name says that it is something else, such as a birthday."""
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
    candidates = [column for column in sample.free_columns(roles) if _may_be_rating(sample, column)]
    if not candidates:
        return
    if "event" in roles:
        raise ask_about_numbers_beside_events(sample, roles, candidates)
    choices = []
    for column in candidates[:_MAX_CANDIDATES]:
        choices.append(sample.choice(f"if {sample.quoted(column)} holds ratings", ("rating", column)))
        choices.append(sample.choice(f"if {sample.quoted(column)} holds quantities", ("count", column)))
        if roles.is_open("time") and TimeColumn(sample.cells[column], None).has_spreadsheet_days:
            choices.append(sample.choice(f"if {sample.quoted(column)} holds a spreadsheet's dates", ("time", column)))
    subject = " or ".join(map(sample.quoted, candidates[:_MAX_CANDIDATES]))
    raise Unclear(f"{subject} may or may not be the rating", *choices, sample.choice("to count rows", ("rating", None)))


def _may_be_rating(sample: Sample, column: int) -> bool:
    name = sample.name(column)
    if role_of(name) not in (None, "rating", "count") or is_called(name, f"{names.VOID_FLAG}|{names.STATUS}"):
        return False
    cells = sample.cells[column]
    has_values = mostly(is_number, cells) or (mostly(is_truth, cells) and len(set(cells)) > 1)
    return has_values and not re.fullmatch(names.NOT_A_RATING, plain(name))


def ask_about_numbers_beside_events(sample: Sample, roles: Roles, candidates: list[int]) -> Unclear:
    """Such numbers may multiply the events' weights, mean nothing, or be the stars of a "rating" event."""
    event = roles["event"]
    column = candidates[0]
    stars = sample.choice(f"if {sample.quoted(column)} holds ratings", ("rating", column), ("event", None))
    rows = [row for row in sample.rows if len(row) > max(event, column)]
    if any(is_unknown(row[column]) for row in rows):
        rated_kinds = list(dict.fromkeys(row[event] for row in rows if not is_unknown(row[column])))
        where = stars.options.where | {sample.reference(event): rated_kinds}
        stars = Choice(stars.meaning, stars.options.changed(where=where))
    return Unclear(
        f"there are numbers in {sample.quoted(column)} beside the events",
        sample.choice(f"if {sample.quoted(column)} holds quantities", ("event", event), ("count", column)),
        sample.choice("for the events alone", ("event", event), ("count", None)),
        stars,
    )


def ask_for_weights(sample: Sample, roles: Roles, kinds: list[str], saved: set[str]) -> None:
    """Ask unless every kind of event has a weight. A first and only kind that is no dislike can do without."""
    given = sample.options.events
    missing = [kind for kind in kinds if kind not in given and kind not in saved]
    if not missing or (not given and not saved and len(kinds) == 1 and (usual_weight(kinds[0]) or 0) >= 0):
        return
    column = roles["event"]
    unweighted = sample.choice("to count all lines alike", ("ignore", column))
    unweighted = Choice(unweighted.meaning, unweighted.options.changed(events={}))
    if len(missing) > MAX_KINDS:
        raise Unclear(f"{sample.quoted(column)} has over {MAX_KINDS} kinds of events", unweighted)
    meaning = "to weigh them in the usual way"
    if unusual := [kind for kind in missing if usual_weight(kind) is None]:
        meaning = f"to weigh them, where the 1 for {', '.join(map(show, unusual))} is only a guess"
    weights = given | {kind: usual_weight(kind) or 1 for kind in missing}
    raise Unclear(
        f"the events {', '.join(map(show, missing))} need weights, below 0 for a dislike",
        Choice(meaning, sample.options.changed(events=weights)),
        unweighted,
    )
