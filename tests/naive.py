"""The method on dictionaries of {user: {movie: rating}}, written straight from docs/method.md."""

from math import exp, log, sqrt
from statistics import fmean, pstdev

import numpy as np

from cfsql.method.scale import Histogram


def over(above, below):
    return above / below if below > 1e-9 else 0.0


def centered(ratings):
    return {movie: rating - fmean(ratings.values()) for movie, rating in ratings.items()}


def shared(x, y):
    return {movie: x[movie] for movie in x if movie in y}


def dot(x, y):
    return sum(x[movie] * y[movie] for movie in shared(x, y))


def cosine(x, y):
    return over(dot(x, y), sqrt(dot(x, x) * dot(y, y)))


def everything(data):
    return [rating for own in data.values() for rating in own.values()]


def is_counts(data):
    return Histogram(everything(data)).scale().counts


def shifted(data, own):
    low, high = min(everything(data)), max(everything(data))
    shift = 0 if low > 0 else ((high - low) / 4 or 1) - low
    return {movie: rating + shift for movie, rating in own.items()}


def auto(x, y, data):
    if is_counts(data):
        return len(shared(x, y)) / sqrt(len(x) * len(y))
    a = 0.6 * len(x) / (len(x) + 30)
    return a * cosine(centered(x), centered(y)) + (1 - a) * cosine(shifted(data, x), shifted(data, y))


SIMILARITIES = {
    "auto": auto,
    "pearson": lambda x, y, _: cosine(centered(x), centered(y)),
    "pearson-asymmetric": lambda x, y, _: cosine(centered(x), shared(centered(y), x)),
    "pearson-corated": lambda x, y, _: cosine(centered(shared(x, y)), centered(shared(y, x))),
    "cosine": lambda x, y, _: cosine(x, y),
    "euclidean": lambda x, y, _: 1 / (1 + sqrt(sum((x[movie] - y[movie]) ** 2 for movie in shared(x, y)))),
    "tanimoto": lambda x, y, _: over(dot(x, y), dot(x, x) + dot(y, y) - dot(x, y)),
    "jaccard": lambda x, y, _: len(shared(x, y)) / len(x | y),
}


def neighbors(data, user, similarity, k, min_overlap, shrinkage, negative_neighbors):
    found = {}
    for other, theirs in data.items():
        n = len(shared(data[user], theirs))
        if other != user and n >= min_overlap:
            value = SIMILARITIES[similarity](data[user], theirs, data) * n / (n + shrinkage)
            if (abs(value) if negative_neighbors else value) > 1e-10:
                found[other] = value
    return dict(sorted(found.items(), key=lambda item: (-np.float32(item[1]), item[0]))[:k])


def strengths(data, own):
    if is_counts(data):
        damped = {movie: (1 + log(1 + rating - min(everything(data)))) ** 0.25 for movie, rating in own.items()}
        return {movie: value / fmean(damped.values()) for movie, value in damped.items()}
    typical = fmean(value for other in data.values() for value in shifted(data, other).values())
    return {movie: value / typical for movie, value in shifted(data, own).items()}


def fitted_weights(data, user, near, times, regularization, recency):
    boost, span = {"off": (0, 1), "mild": (0.8, 6), "strong": (12, 5)}[recency]
    x = {}
    for movie, value in strengths(data, data[user]).items():
        age = sum((time > times[movie]) + (time == times[movie]) / 2 for time in times.values()) - 0.5
        x[movie] = value**2 * (1 + boost * exp(-age / span))
    rows = [strengths(data, data[other]) for other in near]
    penalty = [regularization * sqrt(fmean(map(abs, near.values())) / abs(value)) for value in near.values()]
    gram = np.array([[dot(a, b) for b in rows] for a in rows]) + np.diag(penalty)
    return dict(zip(near, np.linalg.solve(gram, [dot(row, x) for row in rows]), strict=True))


def popularity(data):
    """Of each movie, the most popular first."""
    found = {}
    for own in data.values():
        for movie, strength in strengths(data, own).items():
            found[movie] = found.get(movie, 0) + (1 if is_counts(data) else strength**2)
    return dict(sorted(found.items(), key=lambda item: (-round(item[1], 9), item[0])))


def fitted(data, user, weights):
    popular, total = popularity(data), len(everything(data))
    raters = {movie: sum(movie in own for own in data.values()) for movie in popular}
    rows = {other: strengths(data, data[other]) for other in weights}
    sums = {movie: sum(w * rows[v].get(movie, 0) ** 1.5 for v, w in weights.items()) for movie in popular}
    unrated, weight = [movie for movie in popular if movie not in data[user]], sum(map(abs, weights.values()))

    seen = [sum(movie in row for row in rows.values()) for movie in unrated]
    chance = over(sum(seen), sum(raters[m] for m in unrated)) ** 2 * sum(raters[m] * (raters[m] - 1) for m in unrated)
    doubt = min(12, (chance + 1) / (max(sum(n * (n - 1) for n in seen) - chance, 0) + 1 / 3))
    doubt *= min(max((5 - sum(sums[movie] for movie in data[user]) / weight) / 4, 0), 1) ** 2
    doubt *= sum(w * w for w in weights.values()) / weight * (total / (total + 500)) ** 2
    rate = over(max(sum(sums[movie] for movie in unrated), 0), sum(popular[movie] for movie in unrated))

    def score(movie, evidence):
        expected = rate * popular[movie]
        return (evidence + doubt) * expected / (expected + doubt) if doubt else evidence

    found = {movie: score(movie, sums[movie] / (raters[movie] + 5) ** 0.2) for movie in unrated if sums[movie] > 0}
    bar = max((score(movie, 0) for movie in unrated if movie not in found), default=0)
    return {movie: value for movie, value in found.items() if value > bar}


def scores(data, user, near, times, scoring, regularization, recency):
    """Of each unrated movie that the neighbors offer."""
    if scoring == "fitted" and near:
        return fitted(data, user, fitted_weights(data, user, near, times, regularization, recency))
    found = {}
    for movie in {movie for other in near for movie in data[other]} - set(data[user]):
        raters = [other for other in near if movie in data[other]]
        if scoring == "votes":
            found[movie] = sum(near[v] for v in raters)
        elif scoring == "weighted":
            found[movie] = sum(near[v] * data[v][movie] for v in raters)
        else:
            pull = sum(near[v] * centered(data[v])[movie] for v in raters) / sum(abs(near[v]) for v in raters)
            found[movie] = fmean(data[user].values()) + pull
    return found


def predicted_rating(data, user, near, movie):
    values = everything(data)
    mean = fmean(values)

    def baseline(movie):
        given = [own[movie] - mean for own in data.values() if movie in own]
        return mean + sum(given) / (len(given) + 8)

    def habits(own):
        bias = sum(rating - baseline(movie) for movie, rating in own.items()) / (len(own) + 6)
        left = {movie: rating - baseline(movie) - bias for movie, rating in own.items()}
        spread = sqrt((dot(left, left) + 10 * (0.8 * pstdev(values)) ** 2) / (len(own) + 10))
        return bias, spread, {movie: over(value, spread) for movie, value in left.items()}

    bias, spread, mine = habits(data[user])
    pull = weight = 0
    for other in (other for other in near if movie in data[other]):
        theirs = habits(data[other])[2]
        agreement = max(0, near[other] + dot(mine, theirs) / sqrt(len(theirs) + 50))
        pull, weight = pull + agreement * theirs[movie], weight + agreement
    return min(max(baseline(movie) + bias + spread * pull / (weight + 3), min(values)), max(values))
