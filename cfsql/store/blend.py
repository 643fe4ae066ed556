"""Describing the stored blend for people: the weight of each term of a score, and whether they were learned."""

from cfsql.db.transaction import Transaction
from cfsql.method.blend import Blend
from cfsql.method.learning import FEWEST_USERS
from cfsql.results import BlendReport, TermWeight
from cfsql.store.links import read_blend
from cfsql.store.state import read_settings

_WHY_NOT_LEARNED = {
    "not tried": "refresh has yet to learn it",
    "too few users": f"under {FEWEST_USERS} users have ratings to hold out",
    "no gain": "learning gained nothing on the held-out ratings",
}


def report_blend(db: Transaction) -> BlendReport:
    """Return the weights that answers go by now, with those that the user has set in place of the learned ones."""
    blend = read_blend(db)
    settings = read_settings(db)
    weights = blend.weights | {"neighbors": blend.neighbors_weight(settings), "next": blend.next_weight(settings)}
    terms = [TermWeight(term, weight, blend.powers[term]) for term, weight in weights.items()]
    terms.append(TermWeight("hot", blend.hot_weight, 0))
    listed = ", ".join(f"{one.term.replace('_', ' ')} {one.weight:.2g}" for one in terms)
    return BlendReport(
        summary=f"{_origin(blend)}: {listed}, trend {blend.trend_power:.2g}",
        learned=blend.origin == "learned",
        users=blend.users,
        gain=blend.gain,
        trend=blend.trend_power,
        terms=terms,
    )


def _origin(blend: Blend) -> str:
    if blend.origin == "learned":
        return f"learned on {blend.users:,} users, whose nDCG@10 rose by {blend.gain:.1%}"
    return f"the first guess, as {_WHY_NOT_LEARNED[blend.origin]}"
