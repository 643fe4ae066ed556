"""The scale as a fact of the database: settling it, and refusing ratings that are on another one.

It is `inferred` anew from the ratings while they are few, then `settled`. One that is `chosen` outlasts any import.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from sqlalchemy import Connection, SQLColumnExpression, case, exists, func, select, update

from cfsql.errors import InputError
from cfsql.method.scale import Histogram, Scale
from cfsql.models import MovieStats, Rating, State
from cfsql.store.state import advance, changed

ENOUGH_TO_JUDGE = 20
"""Fewer ratings than this say too little about their scale to refuse anything for it."""
ENOUGH_TO_SETTLE = 500
_STORED = select(State.scale_counts, State.scale_low, State.scale_high, State.scale_typical, State.scale_origin)


def clipped(rating: SQLColumnExpression[float], scale: Scale) -> Any:
    """What a stored rating weighs, in SQL. Clipping slows an aggregate by a quarter, so it is left out if it can be."""
    low, high = scale.limits
    return rating if scale.holds_all else case((rating > high, high), (rating < low, low), else_=rating)


def stored_scale(connection: Connection) -> tuple[Scale, str]:
    """The scale as of the last fold, and its origin."""
    counts, low, high, typical, origin = connection.execute(_STORED).one()
    return Scale(counts, low, high, typical=typical), origin


def scale_in_force(connection: Connection) -> Scale:
    """The scale as the next fold would leave it, without its sums."""
    scale, origin = stored_scale(connection)
    if origin == "inferred" and connection.scalar(select(changed("user_id").exists())):
        return replace(_inferred(_histogram(connection))[0], typical=scale.typical)
    return scale


def infer_scale(connection: Connection) -> None:
    """Take the scale from the ratings as they are now. The caller folds afterwards, as after each change below."""
    save_scale(connection, *_inferred(_histogram(connection)))


def choose_scale(connection: Connection, text: object) -> None:
    """None goes back to the scale that the ratings suggest."""
    if text is None:
        return infer_scale(connection)
    scale = Scale.parse(text)
    save_scale(connection, _histogram(connection).scale(counts=True) if scale.counts else scale, "chosen")


def save_scale(connection: Connection, scale: Scale, origin: str) -> None:
    """If ratings now weigh otherwise, the sums no longer hold, and the lists and the links are due."""
    if scale.limits != stored_scale(connection)[0].limits:
        connection.execute(update(State).values(sums_hold=~exists(MovieStats.id.label("any")), linked_clock=None))
        advance(connection, 1, stale=True)
    values = {"scale_counts": scale.counts, "scale_low": scale.low, "scale_high": scale.high, "scale_origin": origin}
    connection.execute(update(State).values(values))


def admit_ratings(connection: Connection, incoming: Histogram, *, counts: bool, replacing: bool) -> Scale:
    """Before an import writes, settle the scale or refuse. `counts` is whether the source says that it holds counts."""
    scale, origin = stored_scale(connection)
    if origin == "chosen" or (origin == "settled" and not replacing):
        if not (origin == "chosen" and scale.counts):
            _refuse_misfit(scale, incoming, counts)
        return scale
    known = Histogram() if replacing else _histogram(connection)
    if len(known) >= ENOUGH_TO_JUDGE or (counts and len(known)):
        _refuse_misfit(known.scale(), incoming, counts)
    scale, origin = _inferred(known.add(incoming.values, incoming.times), counts)
    if len(known) >= ENOUGH_TO_JUDGE:
        _refuse_far(scale, incoming.values)
    save_scale(connection, scale, origin)
    return scale


def admit_rating(connection: Connection, rating: float) -> bool:
    """Refuse a rating that is far outside the scale. Return whether it will weigh less than it says."""
    scale, origin = stored_scale(connection)
    if origin == "inferred":
        known = _histogram(connection)
        if len(known) < ENOUGH_TO_JUDGE:
            return False
        _refuse_far(known.scale(), [rating])
        scale = known.add([rating]).scale()
    _refuse_far(scale, [rating])
    return not scale.counts and not scale.low <= rating <= scale.high


def admit_adding(connection: Connection) -> None:
    """Only counts add up. Adding to ratings whose scale is still open settles that they are counts."""
    scale, origin = stored_scale(connection)
    if origin == "inferred":
        known = _histogram(connection)
        if (scale := known.scale(counts=len(known) < ENOUGH_TO_JUDGE)).counts:
            save_scale(connection, scale, "settled")
    if not scale.counts:
        raise InputError(f"only counts add up, and the scale is {scale}: leave out --add, or {_cure('counts')}")


def _histogram(connection: Connection) -> Histogram:
    found, query = Histogram(), select(Rating.rating, func.count()).group_by(Rating.rating)
    with connection.execute(query) as result:
        for rows in result.partitions(10_000):
            found.add(*zip(*rows, strict=True))
    return found


def _inferred(ratings: Histogram, counts: bool = False) -> tuple[Scale, str]:
    scale = ratings.scale(counts)
    if not counts and len(ratings) < ENOUGH_TO_SETTLE:
        return scale, "inferred"
    # The lowest rating may be one that nobody has given yet.
    return scale if scale.counts else replace(scale, low=min(scale.low, 1)), "settled"


def _refuse_misfit(scale: Scale, incoming: Histogram, counts: bool) -> None:
    theirs, values = incoming.scale(counts), incoming.values
    plenty = len(incoming) >= 5 * ENOUGH_TO_JUDGE
    if scale.counts:
        misfit = plenty and not theirs.counts and theirs.high <= 10 and len(values) >= 5
    elif theirs.counts and (counts or plenty):
        misfit = not scale.high == theirs.low == theirs.high  # pairs do fit a scale of likes
    else:
        outside = incoming.times[(values < min(scale.low, 1)) | (values > scale.high)].sum()
        cramped = plenty and len(values) > 2 and theirs.high < scale.low + (scale.high - scale.low) / 4
        misfit = cramped or outside > max(len(incoming) / 10, ENOUGH_TO_JUDGE)
    if misfit:
        held = "pairs or counts" if theirs.counts else f"ratings from {theirs}"
        raise InputError(
            f"the source holds {held} and the scale is {scale}, so nothing was changed: "
            f"import it into another database, or if the scale is wrong {_cure(str(theirs))}"
        )
    _refuse_far(scale, values)


def _refuse_far(scale: Scale, ratings: Any) -> None:
    if len(far := np.extract(scale.is_far(np.asarray(ratings)), ratings)):
        raise InputError(
            f"the rating {far[-1]:.15g} is far outside the scale of {scale}, so nothing was changed: "
            f"correct it, or if the scale is wrong {_cure('LOW..HIGH')} (or counts)"
        )


def _cure(scale: str) -> str:
    return f"run cfsql config set scale {scale.replace(' to ', '..')}"
