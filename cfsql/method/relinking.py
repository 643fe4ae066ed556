"""Bringing a fitted model up to date with the words of a few movies, without the ratings.

The model keeps L, so the terms that go by words can be made anew for the movies that they change.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cfsql.method.arrays import Bools, Ints, find
from cfsql.method.kernels.matrix import Matrix
from cfsql.method.kernels.products import Parallel
from cfsql.method.model import Model, blended_links
from cfsql.method.terms import link_terms
from cfsql.method.words import Words, find_alike


class Relinked(NamedTuple):
    """The matrices name the movies by their numbers in `model`."""

    model: Model
    compared: Ints
    """The ids of the movies whose most alike ones were found anew."""
    dropped: Matrix
    """The links that are gone, or have another weight now."""
    added: Matrix


def relink(model: Model, words: Words, changed: Ints, parallel: Parallel) -> Relinked:
    """Return the model with links for the present words of the movies with the `changed` ids.

    The movies that are or were like a changed one are compared anew too.
    """
    model = model.including(words.movies)
    raters = model.totals.count
    is_changed = np.isin(model.movies, changed)
    alike = _with_rows(model.alike, is_changed, _alike_rows(model, words, is_changed, parallel))
    is_near = _leads_to(model.alike, is_changed) | _is_led_to(alike, is_changed)
    is_near &= ~is_changed
    alike = _with_rows(alike, is_near, _alike_rows(model, words, is_near, parallel))

    is_compared = is_changed | is_near
    is_lender = _is_led_to(model.alike, is_compared) | _is_led_to(alike, is_compared)
    is_source = is_compared | is_lender | _leads_to(model.rated_links, is_lender)
    factors = model.figures["factor"]
    terms = link_terms(model.rated_links, alike, raters, factors, model.blend, parallel, is_source)
    links = _with_rows(model.links, is_source, blended_links(terms, raters, factors, model.blend, parallel))
    return Relinked(
        model=replace(model, links=links, alike=alike),
        compared=model.movies[is_compared],
        dropped=_lacking_in(links, model.links, is_source),
        added=_lacking_in(model.links, links, is_source),
    )


def _alike_rows(model: Model, words: Words, is_wanted: Bools, parallel: Parallel) -> Matrix:
    """Return a row for each of the model's movies. Those of the wanted ones hold their most alike movies."""
    numbers = model.movies.searchsorted(words.movies)
    rows = np.flatnonzero(is_wanted[numbers])
    found = find_alike(words, parallel, rows)
    return Matrix.of_entries(numbers[rows][found.rows], numbers[found.columns], found.values, len(is_wanted))


def _with_rows(matrix: Matrix, is_replaced: Bools, others: Matrix) -> Matrix:
    """Return the matrix with some rows from `others`, whose remaining rows are empty."""
    return matrix.where(~is_replaced.repeat(matrix.lengths)).joined(others)


def _leads_to(matrix: Matrix, is_column: Bools) -> Bools:
    """Return for each row whether it has an entry in one of these columns."""
    return matrix.where(is_column[matrix.columns]).lengths > 0


def _is_led_to(matrix: Matrix, is_row: Bools) -> Bools:
    """Return for each column whether one of these rows has an entry in it."""
    return np.bincount(matrix.columns[is_row.repeat(matrix.lengths)], minlength=matrix.height) > 0


def _lacking_in(other: Matrix, links: Matrix, is_source: Bools) -> Matrix:
    """Return the links from these sources that `other` lacks, or has with another weight."""
    links = links.where(is_source.repeat(links.lengths))
    other = other.where(is_source.repeat(other.lengths))
    cells = other.rows * other.height + other.columns
    order = cells.argsort()
    places = find(cells[order], links.rows * links.height + links.columns)
    weights = np.append(other.values[order], np.nan)[places]  # a place of -1 gets the NaN
    return links.where(~np.isclose(links.values, weights, rtol=1e-5, atol=0))
