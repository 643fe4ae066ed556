"""How well `together` completes the latest baskets, when it has seen only the earlier ones."""

import numpy as np

from cfsql.db.database import Database
from cfsql.errors import InputError
from cfsql.lists.basket_links import as_baskets
from cfsql.lists.workers import parallel_for
from cfsql.method.arrays import Floats
from cfsql.method.baskets import CART_SIZES, CartJudge, carts_from, co_counts, fit_basket_links
from cfsql.results import CartQuality, Progress
from cfsql.store.baskets import read_baskets
from cfsql.store.rankings import listable


def evaluate_together(database: Database, seed: int, progress: Progress) -> list[CartQuality]:
    """Return a row for each size of cart. The mix is chosen within the earlier baskets. Hidden movies are no hits."""
    with database.read() as db:
        baskets = read_baskets(db)
        is_shown = np.isin(baskets.movies, listable(db))
    earlier, latest = as_baskets(baskets).split()
    latest = latest.where(is_shown[latest.columns])
    if np.count_nonzero(latest.lengths > 1) < 2:
        raise InputError("too few baskets hold two movies: import a log with --columns basket=ITS_ORDER_COLUMN")
    progress("Evaluating", 0, None)
    parallel = parallel_for(baskets)
    links, mix = fit_basket_links(earlier, parallel)
    compared = [matrix.where(is_shown[matrix.columns]) for matrix in (links, co_counts(earlier, parallel))]

    rows = []
    for size in CART_SIZES:
        carts = carts_from(latest, size, seed)
        if carts.given.height > 1:
            judge = CartJudge(carts, compared)
            ndcg, co_counts_ndcg = map(judge.ndcg, judge.scores)
            rows.append(_quality(size, ndcg, co_counts_ndcg, *mix))
    return rows


def _quality(size: int, ndcg: Floats, co_counts_ndcg: Floats, count_share: float, trend_power: float) -> CartQuality:
    """Return the row for one size of cart, from each cart's nDCG under cfsql and under plain co-counts."""
    gains = ndcg - co_counts_ndcg
    margin = 1.96 * gains.std(ddof=1) / np.sqrt(len(gains))
    return CartQuality(
        cart_size=size,
        carts=len(ndcg),
        ndcg=float(ndcg.mean()),
        co_counts_ndcg=float(co_counts_ndcg.mean()),
        gain_low=float(gains.mean() - margin),
        gain_high=float(gains.mean() + margin),
        count_share=float(count_share),
        trend_power=float(trend_power),
    )
