"""What speaks for a listed movie, from the terms of its score."""

from collections.abc import Mapping

import numpy as np

from cfsql.method.arrays import Bools, Floats, Ints, steps
from cfsql.method.ranking import Listed
from cfsql.method.scoring import Scores, Terms


def own_shares(scores: Scores, terms: Mapping[str, Terms], count: int) -> Floats:
    """For each of the `count` movies of these terms, what each movie in its target's history adds to the score."""
    position, width = steps(scores.history.lengths), scores.history.lengths.max(initial=1)
    own = [terms[name] for name in ("links", "sequels")]
    cells = np.concatenate([kind.movie.astype(np.intp) * width + position[kind.source] for kind in own])
    return np.bincount(cells, np.concatenate([kind.value for kind in own]), count * width).reshape(count, width)


def reasons(scores: Scores, terms: Mapping[str, Terms], listed: Listed) -> tuple[Bools, Ints]:
    """Whether each movie is listed for its popularity alone, and the target's own movie that adds most to its score.

    Where none does, the movie stands as its own reason.
    """
    popular, because, history = np.ones(len(listed.movies), bool), listed.movies.copy(), scores.history
    if "links" not in terms:
        popular[terms["neighbors"].movie] = False
        return popular, because
    for kind in (terms[name] for name in ("links", "sequels", "neighbors")):
        popular[kind.movie[kind.value > 0]] = False
    popular |= listed.scores <= 0
    shares = own_shares(scores, terms, len(because))
    best = shares.argmax(axis=1)
    found = ~popular & (shares[np.arange(len(because)), best] > 0)
    because[found] = history.movies[history.columns[(history.starts[listed.targets] + best)[found]]]
    return popular, because
