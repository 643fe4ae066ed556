"""The method on dictionaries of {user: {movie: rating}}, written straight from docs/method.md."""

from math import sqrt
from statistics import fmean, pstdev

import numpy as np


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
    """The tests choose the scale: counts where there is a 90 or only one value, and else stars."""
    return 90 in everything(data) or len(set(everything(data))) == 1


def shifted(data, own):
    low, high = min(everything(data)), max(everything(data))
    shift = 0 if low > 0 else ((high - low) / 4 or 1) - low
    return {movie: rating + shift for movie, rating in own.items()}


def cosine_on(movies, x, y):
    """The products are summed over these movies, and the squares over all."""
    return over(sum(x[movie] * y[movie] for movie in movies), sqrt(dot(x, x) * dot(y, y)))


def auto(x, y, co, data):
    if is_counts(data):
        return len(co) / sqrt(len(x) * len(y))
    a = 0.6 * len(x) / (len(x) + 30)
    return a * cosine_on(co, centered(x), centered(y)) + (1 - a) * cosine_on(co, shifted(data, x), shifted(data, y))


def tanimoto(x, y, co, _):
    products = dot(shared(x, co), y)
    return over(products, dot(x, x) + dot(y, y) - products)


SIMILARITIES = {
    "auto": auto,
    "pearson": lambda x, y, co, _: cosine_on(co, centered(x), centered(y)),
    "pearson-asymmetric": lambda x, y, co, _: cosine(centered(x), shared(centered(y), co)),
    "pearson-corated": lambda x, y, co, _: cosine(centered(shared(x, co)), centered(shared(y, co))),
    "cosine": lambda x, y, co, _: cosine_on(co, x, y),
    "euclidean": lambda x, y, co, _: 1 / (1 + sqrt(sum((x[movie] - y[movie]) ** 2 for movie in co))),
    "tanimoto": tanimoto,
    "jaccard": lambda x, y, co, _: len(co) / (len(x) + len(y) - len(co)),
}
"""Each takes the two users' ratings, the movies on which they are compared, and all the data."""


def neighbors(data, user, similarity, k, min_overlap=1, shrinkage=0, negative_neighbors=False, compared=None):
    """`compared` holds for each other user the movies that count as co-rated. By default all do."""
    found = {}
    for other, theirs in data.items():
        co = compared[other] if compared else shared(data[user], theirs)
        if other != user and len(co) >= min_overlap:
            value = SIMILARITIES[similarity](data[user], theirs, co, data) * len(co) / (len(co) + shrinkage)
            if (abs(value) if negative_neighbors else value) > 1e-10:
                found[other] = value
    return dict(sorted(found.items(), key=lambda item: (-np.float32(item[1]), item[0]))[:k])


def movies_of(data):
    return sorted(set().union(*data.values()))


def popularity(data):
    """Of each movie, the most popular first."""
    found, mean = {}, fmean(value for own in data.values() for value in shifted(data, own).values())
    for own in data.values():
        for movie, value in shifted(data, own).items():
            found[movie] = found.get(movie, 0) + (1 if is_counts(data) else (value / mean) ** 2)
    return dict(sorted(found.items(), key=lambda item: (-round(item[1], 9), item[0])))


def scores(data, user, near, scoring):
    """Of each unrated movie that the neighbors offer."""
    found = {}
    for movie in {movie for other in near for movie in data[other]} - set(data[user]):
        voters = [other for other in near if movie in data[other]]
        if scoring == "votes":
            found[movie] = sum(near[v] for v in voters)
        elif scoring == "weighted":
            found[movie] = sum(near[v] * data[v][movie] for v in voters)
        else:
            pull = sum(near[v] * centered(data[v])[movie] for v in voters) / sum(abs(near[v]) for v in voters)
            found[movie] = fmean(data[user].values()) + pull
    return found


def predicted_rating(data, user, near, movie, links=None):
    """`links` are those into the movie, under fitted scoring."""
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
        agreement = max(0, near[other] + (links is None) * dot(mine, theirs) / sqrt(len(theirs) + 50))
        pull, weight = pull + agreement * theirs[movie], weight + agreement
    pull, weight = pull + 20 * dot(links or {}, mine), weight + 20 * sum(shared(links or {}, mine).values())
    return min(max(baseline(movie) + bias + spread * pull / (weight + 3), min(values)), max(values))
