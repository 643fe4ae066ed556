"""Many small regressions whose weights may not be negative, on a Gram matrix of which only a part is known."""

from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Floats, Ints, steps
from cfsql.method.kernels.compiling import compilable, loop_for
from cfsql.method.kernels.matrix import Matrix, row_of, span

ROUNDS = 8
"""How often coordinate descent visits each weight."""


class Gram(NamedTuple):
    """A symmetric matrix G. An entry that is in neither `dense` nor `nearest` is taken as 0."""

    dense: Floats
    """The first rows and columns, whole."""
    nearest: Matrix
    """The strongest entries of each row."""
    diagonal: Floats
    """It stands in for G's own, so it may include a penalty."""


def regress(gram: Gram, targets: Ints) -> Floats:
    """For each target j, with N its nearest, return the w ≥ 0 that minimizes ½ wᵀ G(N, N) w − wᵀ G(N, j).

    The weights come end to end, in the order of `gram.nearest`. Here all targets descend in step.
    """
    nearest = gram.nearest.picked(targets)
    size = nearest.lengths.max(initial=0)
    cells = steps(nearest.lengths), nearest.rows
    members = np.zeros((size, len(targets)), np.intp)
    members[cells] = nearest.columns
    residuals = np.zeros((size, len(targets)), np.float32)
    residuals[cells] = nearest.values  # a filler has nothing to explain, so its weight stays 0
    systems = _systems(gram, members, nearest)
    diagonals = gram.diagonal[members]
    systems[np.arange(size), np.arange(size)] = diagonals

    weights = np.zeros_like(residuals)
    for _ in range(ROUNDS):
        for member in range(size):
            step = np.maximum(residuals[member] / diagonals[member], -weights[member])
            weights[member] += step
            residuals -= systems[member] * step
    return weights[cells]


def _systems(gram: Gram, members: Ints, nearest: Matrix) -> Floats:
    """Return G(N, N) for each column N of `members`, with the targets along the last axis."""
    corner = len(gram.dense)
    clipped = np.minimum(members, corner - 1)
    systems = np.empty((len(members), *members.shape), np.float32)
    for member in range(len(members)):
        gram.dense.take(clipped[member] * corner + clipped, out=systems[member], mode="clip")
    if members.max(initial=0) < corner:
        return systems
    is_dense = members < corner
    systems *= is_dense[:, None] & is_dense[None]
    positions = np.full(len(gram.diagonal), -1)
    for target in range(nearest.height):
        own = row_of(nearest, target).indexes
        theirs = gram.nearest.picked(own)
        positions[own] = np.arange(len(own))
        found = positions[theirs.columns]
        positions[own] = -1
        rows = theirs.rows[found >= 0]
        columns = found[found >= 0]
        systems[rows, columns, target] = systems[columns, rows, target] = theirs.values[found >= 0]
    return systems


@loop_for(regress)
def _regress(gram: Gram, targets: Ints) -> Floats:
    starts = gram.nearest.starts
    weights = np.zeros(starts[targets[-1] + 1] - starts[targets[0]], np.float32)
    positions = np.full(len(gram.diagonal), -1, np.int32)
    for target in targets:
        members, products = row_of(gram.nearest, target)
        system = _system(gram, members, positions)
        own = weights[starts[target] - starts[targets[0]] :]
        residuals = products.copy()
        for _ in range(ROUNDS):
            for member in range(len(members)):
                step = max(residuals[member] / system[member, member], -own[member])
                if step != 0:
                    own[member] += step
                    for other in range(len(members)):
                        residuals[other] -= system[member, other] * step
    return weights


@compilable
def _system(gram: Gram, members: Ints, positions: Ints) -> Floats:
    """Return G(N, N) for one N, in a compiled loop."""
    size = len(members)
    corner = len(gram.dense)
    system = np.zeros((size, size), np.float32)
    in_corner = np.empty(size, np.uintp)
    dense_members = 0
    for position in range(size):
        positions[members[position]] = position
        in_corner[dense_members] = position
        dense_members += members[position] < corner
    for step in range(dense_members):
        row = in_corner[step]
        for earlier in range(step):
            column = in_corner[earlier]
            system[row, column] = system[column, row] = gram.dense[members[row], members[column]]
    if dense_members < size:
        for row in range(size):
            for place in span(gram.nearest, members[row]):
                column = positions[gram.nearest.columns[place]]
                if column >= 0:
                    system[row, column] = system[column, row] = gram.nearest.values[place]
    for position in range(size):
        positions[members[position]] = -1
        system[position, position] = gram.diagonal[members[position]]
    return system
