"""The database's scale, and the checks that keep new ratings from spoiling it.

| `Scale.origin` | when                                                | what changes the scale                     |
|----------------|-----------------------------------------------------|--------------------------------------------|
| inferred       | While there are few ratings                         | Every write, as it is inferred anew        |
| settled        | From `ENOUGH_TO_SETTLE` ratings, or any known count | An import that replaces all, by force      |
| chosen         | After `cfsql config set scale`                      | Only `config`                              |

A write is refused for one of three reasons:

- A rating lies far outside the scale, and is likely a slip (`admit_rating`, `admit_ratings`).
- A source as a whole is on another scale, or has lost its column of ratings (`admit_ratings`).
- It would add amounts to stars (`admit_adding`, `admit_events`, and the view `cfsql_new_weight` for plain SQL).
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from sqlalchemy import exists, func, select

from cfsql.db.transaction import Transaction
from cfsql.errors import InputError
from cfsql.method.histogram import Histogram
from cfsql.method.scale import Scale
from cfsql.models import LoggedPair, Rating
from cfsql.store.state import read_state

ENOUGH_TO_JUDGE = 20
"""Fewer ratings than this say too little about their scale to refuse anything for it."""
ENOUGH_TO_JUDGE_A_SOURCE = 100
"""Fewer ratings than this may fall on a small part of the scale by chance."""
ENOUGH_TO_SETTLE = 500
_CURE = "run cfsql config set scale"


def stored_scale(db: Transaction) -> Scale:
    """Return the scale as it was when the change log was last applied."""
    state = read_state(db)
    return Scale(state.scale_counts, state.scale_low, state.scale_high, state.scale_origin, state.scale_typical)


def scale_in_force(db: Transaction) -> Scale:
    """Return the scale as applying the change log would leave it."""
    scale = stored_scale(db)
    if scale.origin != "inferred":
        return scale
    return replace(_suggested_scale(db), typical=scale.typical)


def _suggested_scale(db: Transaction) -> Scale:
    """Return the scale that the ratings suggest. Sums of events are counts, however much they look like stars."""
    has_sums = db.scalar(select(exists(LoggedPair.user_id.label("any"))))
    return _inferred(_histogram(db), counts=bool(has_sums))


def chosen_scale(db: Transaction, text: object) -> Scale:
    """Return the scale that a user's text names or, for None, the one that the ratings suggest."""
    if text is None:
        return _suggested_scale(db)
    scale = Scale.parse(text)
    if scale.counts:
        scale = _histogram(db).scale(counts=True)  # which has their lowest and highest
    return replace(scale, origin="chosen")


def counts_pass_for_stars(db: Transaction) -> bool:
    """Return whether the ratings are counts that their numbers alone would not show to be, such as 1, 3 and 5."""
    if not scale_in_force(db).counts:
        return False
    guess = _histogram(db).scale()
    return not guess.counts and guess.low < guess.high


def admit_rating(db: Transaction, rating: float) -> bool:
    """Raise if the rating is far outside the scale. Return whether it is outside, and so weighs as the nearest end."""
    scale = stored_scale(db)
    if scale.origin == "inferred":
        known = _histogram(db)
        if len(known) < ENOUGH_TO_JUDGE:
            return False
        _refuse_far(known.scale(), [rating])
        scale = known.add([rating]).scale()
    else:
        _refuse_far(scale, [rating])
    return not scale.counts and not scale.low <= rating <= scale.high


def admit_ratings(db: Transaction, incoming: Histogram, *, counts: bool, replacing: bool, force: bool) -> Scale:
    """Return the scale after an import, or raise if its ratings do not fit. The change log must have been applied.

    `counts` is whether the source says that it holds counts.
    Only a source that is `replacing` all ratings by `force` may bring another scale, and not in place of a chosen one.
    """
    scale = stored_scale(db)
    if scale.origin == "inferred":
        known = _histogram(db)
        can_judge = len(known) >= ENOUGH_TO_JUDGE or (counts and len(known) > 0)
    else:
        known = Histogram()
        can_judge = not (scale.origin == "chosen" and scale.counts)  # any number is a count if the user says so

    if can_judge and _is_misfit(scale, incoming, counts):
        may_rescale = replacing and scale.origin != "chosen"
        if may_rescale and force:
            return _checked_scale(incoming, incoming, counts)
        raise _misfit_error(scale, incoming.scale(counts), may_rescale)
    if can_judge:
        _refuse_far(scale, incoming.values)
    if replacing and not force:
        _refuse_flattening(db, incoming)

    if scale.origin != "inferred":
        return scale
    whole = incoming if replacing else known.add(incoming.values, incoming.frequencies)
    return _checked_scale(whole, incoming, counts)


def _checked_scale(whole: Histogram, incoming: Histogram, counts: bool) -> Scale:
    """Return the scale of the `whole` of the ratings, or raise if an `incoming` one lies far outside it."""
    scale = _inferred(whole, counts)
    if len(whole) >= ENOUGH_TO_JUDGE:
        _refuse_far(scale, incoming.values)
    return scale


def admit_adding(db: Transaction) -> Scale:
    """Return the scale of counts under which an amount can be added to a rating. Raise if the ratings are stars."""
    scale = scale_in_force(db)
    if not _may_be_counts(db, scale):
        raise InputError(f"only counts add up, and the scale is {scale}: leave out --add, or {_CURE} counts")
    return _as_counts(db, scale)


def admit_events(db: Transaction, may_rescale: bool = False) -> Scale:
    """Return the scale of counts under which events can have weights. Raise if the ratings are stars.

    With `may_rescale` the events replace all ratings, so that only a chosen scale stands in the way.
    """
    scale = scale_in_force(db)
    if _may_be_counts(db, scale) or (may_rescale and scale.origin != "chosen"):
        return _as_counts(db, scale)
    raise InputError(
        f"events add up to pairs or counts and the scale is {scale}, so nothing was changed: import them into another "
        f"database, only log them with a weight of 0 as in --events purchase=0, or if the scale is wrong {_CURE} counts"
    )


def _may_be_counts(db: Transaction, scale: Scale) -> bool:
    """Return whether the ratings are counts, or too few to tell."""
    return scale.counts or (scale.origin == "inferred" and len(_histogram(db)) < ENOUGH_TO_JUDGE)


def _as_counts(db: Transaction, scale: Scale) -> Scale:
    """Return a scale of counts that later ratings will not change. It is the given one if that is such."""
    if scale.counts and scale.origin != "inferred":
        return scale
    return _inferred(_histogram(db), counts=True)


def _histogram(db: Transaction) -> Histogram:
    """Return how often each value occurs among the stored ratings."""
    histogram = Histogram()
    with db.execute(select(Rating.rating, func.count()).group_by(Rating.rating)) as result:
        for rows in result.partitions(10_000):
            values, frequencies = zip(*rows, strict=True)
            histogram.add(values, frequencies)
    return histogram


def _inferred(ratings: Histogram, counts: bool = False) -> Scale:
    """Return the scale that these ratings suggest. It is settled if `counts` is given or there are enough of them."""
    scale = ratings.scale(counts)
    if not counts and len(ratings) < ENOUGH_TO_SETTLE:
        return scale
    low = scale.low if scale.counts else min(scale.low, 1)  # nobody may have given one star yet
    return replace(scale, low=low, origin="settled")


def _is_misfit(scale: Scale, incoming: Histogram, counts: bool) -> bool:
    """Return whether the source as a whole is on another scale. A few ratings outside this one do not make it so."""
    if scale.counts:
        return not counts and _look_like_stars(incoming)

    is_inside = (incoming.values >= min(scale.low, 1)) & (incoming.values <= scale.high)
    outside = incoming.frequencies[~is_inside].sum()
    if outside > max(len(incoming) / 10, ENOUGH_TO_JUDGE):
        return True

    if not counts and len(incoming) < ENOUGH_TO_JUDGE_A_SOURCE:
        return False
    inside = Histogram().add(incoming.values[is_inside], incoming.frequencies[is_inside])
    source_scale = incoming.scale(counts) if counts else inside.scale()
    if source_scale.counts:
        are_all_likes = source_scale.low == source_scale.high == scale.high  # as bare pairs are on a scale of 0 to 1
        return not are_all_likes
    lowest_quarter = scale.low + (scale.high - scale.low) / 4
    return len(inside.values) > 2 and source_scale.high < lowest_quarter  # such as five stars on a scale to 100


def _look_like_stars(ratings: Histogram) -> bool:
    """Return whether these ratings are plainly stars: many, with five values or more, and none above 10."""
    scale = ratings.scale()
    is_plenty = len(ratings) >= ENOUGH_TO_JUDGE_A_SOURCE and len(ratings.values) >= 5
    return is_plenty and not scale.counts and scale.high <= 10


def _misfit_error(scale: Scale, source_scale: Scale, may_rescale: bool) -> InputError:
    """Return the error for a source on another scale, with the cure that applies."""
    held = "pairs or counts" if source_scale.counts else f"ratings from {source_scale}"
    if may_rescale:
        cure = "check its columns, and pass --force if it is to replace the ratings and their scale"
    else:
        as_argument = str(source_scale).replace(" to ", "..")
        cure = f"import it into another database, or if the scale is wrong {_CURE} {as_argument}"
    return InputError(f"the source holds {held} and the scale is {scale}, so nothing was changed: {cure}")


def _refuse_flattening(db: Transaction, incoming: Histogram) -> None:
    """Refuse to replace varied ratings by one value, as a source does that has lost its column of ratings."""
    if len(incoming.values) != 1:
        return
    value = float(incoming.values[0])
    others, total = db.execute(select(func.count().filter(Rating.rating != value), func.count(Rating.rating))).one()
    if others > max(ENOUGH_TO_JUDGE, total / 5):
        raise InputError(
            f"every rating in the source is {value:.15g} and {others:,} of the stored ones are not, "
            "so nothing was changed: check its columns, and if it is right pass --force"
        )


def _refuse_far(scale: Scale, ratings: ArrayLike) -> None:
    """Raise if any of the ratings lies far outside the scale."""
    far = np.extract(scale.is_far(np.asarray(ratings)), ratings)
    if len(far):
        raise InputError(
            f"the rating {far[-1]:.15g} is far outside the scale of {scale}, so nothing was changed: "
            f"correct it, or if the scale is wrong {_CURE} LOW..HIGH (or counts)"
        )
