"""The scale as a fact of the database: what it is, what new ratings make of it, and which of them are refused."""

from dataclasses import replace
from typing import Any

import numpy as np
from sqlalchemy import func, select

from cfsql.db.transaction import Transaction
from cfsql.errors import InputError
from cfsql.method.histogram import Histogram
from cfsql.method.scale import Scale
from cfsql.models import Rating
from cfsql.store.state import read_state

ENOUGH_TO_JUDGE = 20
"""Fewer ratings than this say too little about their scale to refuse anything for it."""
ENOUGH_TO_SETTLE = 500
_CURE = "run cfsql config set scale"


def stored_scale(db: Transaction) -> Scale:
    """As of when the log was last applied."""
    state = read_state(db)
    return Scale(state.scale_counts, state.scale_low, state.scale_high, state.scale_origin, state.scale_typical)


def scale_in_force(db: Transaction) -> Scale:
    """As applying the log would leave it."""
    scale = stored_scale(db)
    return replace(_inferred(_histogram(db)), typical=scale.typical) if scale.origin == "inferred" else scale


def chosen_scale(db: Transaction, text: object) -> Scale:
    """None stands for the scale that the ratings suggest."""
    if text is None:
        return _inferred(_histogram(db))
    scale = Scale.parse(text)
    return replace(_histogram(db).scale(counts=True) if scale.counts else scale, origin="chosen")


def admit_ratings(db: Transaction, incoming: Histogram, *, counts: bool, replacing: bool) -> Scale:
    """The scale after an import, unless that is refused. `counts` is whether the source says that it holds counts."""
    scale = stored_scale(db)
    if scale.origin == "chosen" or (scale.origin == "settled" and not replacing):
        if not (scale.origin == "chosen" and scale.counts):
            _refuse_misfit(scale, incoming, counts)
        return scale
    known = Histogram() if replacing else _histogram(db)
    if len(known) >= ENOUGH_TO_JUDGE or (counts and len(known)):
        _refuse_misfit(known.scale(), incoming, counts)
    scale = _inferred(known.add(incoming.values, incoming.frequencies), counts)
    if len(known) >= ENOUGH_TO_JUDGE:
        _refuse_far(scale, incoming.values)
    return scale


def admit_rating(db: Transaction, rating: float) -> bool:
    """Refuse a rating that is far outside the scale. Return whether it will weigh less than it says."""
    scale = stored_scale(db)
    if scale.origin == "inferred":
        known = _histogram(db)
        if len(known) < ENOUGH_TO_JUDGE:
            return False
        _refuse_far(known.scale(), [rating])
        scale = known.add([rating]).scale()
    _refuse_far(scale, [rating])
    return not scale.counts and not scale.low <= rating <= scale.high


def admit_adding(db: Transaction) -> Scale:
    """Only counts add up. Adding to ratings whose scale is still open settles that they are counts."""
    scale = stored_scale(db)
    if scale.origin == "inferred":
        known = _histogram(db)
        scale = replace(known.scale(counts=len(known) < ENOUGH_TO_JUDGE), origin="settled")
    if not scale.counts:
        raise InputError(f"only counts add up, and the scale is {scale}: leave out --add, or {_CURE} counts")
    return scale


def _histogram(db: Transaction) -> Histogram:
    found = Histogram()
    with db.execute(select(Rating.rating, func.count()).group_by(Rating.rating)) as result:
        for rows in result.partitions(10_000):
            found.add(*zip(*rows, strict=True))
    return found


def _inferred(ratings: Histogram, counts: bool = False) -> Scale:
    scale = ratings.scale(counts)
    if not counts and len(ratings) < ENOUGH_TO_SETTLE:
        return scale
    # The lowest rating may be one that nobody has given yet.
    return replace(scale, low=scale.low if scale.counts else min(scale.low, 1), origin="settled")


def _refuse_misfit(scale: Scale, incoming: Histogram, counts: bool) -> None:
    theirs, values = incoming.scale(counts), incoming.values
    plenty = len(incoming) >= 5 * ENOUGH_TO_JUDGE
    if scale.counts:
        misfit = plenty and not theirs.counts and theirs.high <= 10 and len(values) >= 5
    elif theirs.counts and (counts or plenty):
        misfit = not scale.high == theirs.low == theirs.high  # pairs do fit a scale of likes
    else:
        outside = incoming.frequencies[(values < min(scale.low, 1)) | (values > scale.high)].sum()
        cramped = plenty and len(values) > 2 and theirs.high < scale.low + (scale.high - scale.low) / 4
        misfit = bool(cramped or outside > max(len(incoming) / 10, ENOUGH_TO_JUDGE))
    if misfit:
        held = "pairs or counts" if theirs.counts else f"ratings from {theirs}"
        raise InputError(
            f"the source holds {held} and the scale is {scale}, so nothing was changed: "
            f"import it into another database, or if the scale is wrong {_CURE} {str(theirs).replace(' to ', '..')}"
        )
    _refuse_far(scale, values)


def _refuse_far(scale: Scale, ratings: Any) -> None:
    if len(far := np.extract(scale.is_far(np.asarray(ratings)), ratings)):
        raise InputError(
            f"the rating {far[-1]:.15g} is far outside the scale of {scale}, so nothing was changed: "
            f"correct it, or if the scale is wrong {_CURE} LOW..HIGH (or counts)"
        )
