"""From scores to lists, filled up with popular movies, and what speaks for each listed movie."""

from collections.abc import Callable, Mapping

import numpy as np

from cfsql.method.arrays import Bools, Floats, Ints, steps
from cfsql.method.scoring import Scores, Terms
from cfsql.method.sparse import Sparse


def rank(scores: Scores, barred: tuple[Ints, Ints], popular: Callable[[int], Ints]) -> tuple[Ints, Ints]:
    """For each place in the lists, the row of its target and its movie: the best offered, and then popular ones.

    `barred` are targets and the movies that they must not get, and are struck out in the table.
    `popular(n)` gives the first n of the allowed movies. Those that score below 0 come last.
    """
    table, columns, length = scores.table, scores.grid.columns, scores.settings.list_length
    cells = scores.find(*barred)
    table.ravel()[cells[cells >= 0]] = -np.inf
    if not scores.around.allowed.all():
        np.copyto(table, -np.inf, where=~scores.around.allowed[columns])
    best = Sparse.best(columns, table, length, scores.floor)
    targets, movies = [best.owners], [scores.movies[best.columns]]

    for target in np.flatnonzero(best.lengths < length):
        taken = np.r_[barred[1][barred[0] == target], movies[0][targets[0] == target]]
        is_disliked = np.isfinite(table[target]) & (table[target] < 0)
        disliked = scores.movies[np.broadcast_to(columns, table.shape)[target, is_disliked]]
        fill = popular(length + len(taken) + len(disliked))
        fill = fill[~np.isin(fill, taken)]
        movies.append(fill[np.argsort(np.isin(fill, disliked), kind="stable")[: length - best.lengths[target]]])
        targets.append(np.full(len(movies[-1]), target))
    order = np.argsort(np.concatenate(targets), kind="stable")
    return np.concatenate(targets)[order], np.concatenate(movies)[order]


def own_shares(scores: Scores, terms: Mapping[str, Terms], count: int) -> Floats:
    """For each of the `count` movies of these terms, what each movie in its target's history adds to the score."""
    position, width = steps(scores.history.lengths), scores.history.lengths.max(initial=1)
    own = [terms[name] for name in ("links", "sequels")]
    cells = np.concatenate([kind.movie.astype(np.intp) * width + position[kind.source] for kind in own])
    return np.bincount(cells, np.concatenate([kind.value for kind in own]), count * width).reshape(count, width)


def reasons(
    scores: Scores, terms: Mapping[str, Terms], targets: Ints, movies: Ints, values: Floats
) -> tuple[Bools, Ints]:
    """Whether each movie is listed for its popularity alone, and the target's own movie that adds most to its score.

    Where none does, the movie stands as its own reason. `values` are the scores.
    """
    popular, because = np.ones(len(movies), bool), movies.copy()
    if not scores.settings.fitted:
        popular[terms["neighbors"].movie] = False
        return popular, because
    for kind in (terms[name] for name in ("links", "sequels", "neighbors")):
        popular[kind.movie[kind.value > 0]] = False
    popular |= values <= 0
    shares = own_shares(scores, terms, len(movies))
    found = ~popular & (shares.max(axis=1) > 0)
    because[found] = scores.history.rated[(scores.history.starts[targets] + shares.argmax(axis=1))[found]]
    return popular, because
