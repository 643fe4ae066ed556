"""Fitted scoring on dictionaries of {user: {movie: value}}, written straight from docs/method.md.

It is for small data, in which no limit on raters, histories or links is reached.
"""

from collections import Counter
from math import ceil, exp
from statistics import fmean, median

import naive
import numpy as np


class Fitted:
    def __init__(self, data, times, regularization, trend):
        self.data, self.times, self.trend, self.movies = data, times, trend, naive.movies_of(data)
        self.raters = {movie: naive.raters(data, movie) for movie in self.movies}
        self.interest = {user: {m: self._interest(r) for m, r in own.items()} for user, own in data.items()}
        self.timed = len({time for own in times.values() for time in own.values()}) > 1
        self.recent, self.factor = self._trends()
        self.fitted = Counter(fitted := self._fit(regularization))
        for (i, j), weight in fitted.items():
            self.fitted[j, i] += 0.3 * weight * ((self.raters[i] + 5) / (self.raters[j] + 5)) ** 0.75
        self.links = {
            (i, j): 0.04 * (weight / 0.04) ** 1.15 * (self.raters[j] + 5) ** -0.05 * self.factor[j]
            for (i, j), weight in self.fitted.items()
        }

    def line(self):
        values = naive.everything(self.data)
        return 0 if naive.is_counts(self.data) else max(values) - 0.7 * (max(values) - min(*values, 1) or 1)

    def _interest(self, rating):
        values = naive.everything(self.data)
        if rating < self.line():
            return -0.15
        if naive.is_counts(self.data):
            return (2 / 3 + 2 / 3 * rating / (rating + median(value for value in values if value > 0))) ** 2
        return ((1 - 0.8 * (max(values) - rating) / (max(values) - min(*values, 1) or 1)) / 0.76) ** 2

    def _trends(self):
        if not self.timed:
            return dict.fromkeys(self.movies, 0), dict.fromkeys(self.movies, 1)
        rated = [(m, max(self.interest[u][m], 0), t) for u, own in self.times.items() for m, t in own.items()]
        every = sorted(time for *_, time in rated)
        fresh = [
            exp(-age(time, every) / len(rated) / 0.02) * (time >= every[int(len(every) * 0.8)]) for *_, time in rated
        ]
        recent, ever = dict.fromkeys(self.movies, 0), dict.fromkeys(self.movies, 0)
        for (movie, liking, _), weight in zip(rated, fresh, strict=True):
            recent[movie] += liking * weight / fmean(fresh)
            ever[movie] += liking
        self.trend *= self._trust()
        factor = {m: ((recent[m] + 50) / (ever[m] + 50)) ** (0.65 * self.trend) for m in self.movies}
        return {movie: value / max(sum(recent.values()), 1) for movie, value in recent.items()}, factor

    def _trust(self):
        rated = sorted((-time, user, movie) for user, own in self.times.items() for movie, time in own.items())
        rated = [row for row in rated if row[0] <= rated[len(rated) - 1 - int(len(rated) * 0.8)][0]]
        total = sum(self.raters.values())
        size, excess = ceil(0.02 * total), []
        for window in (rated[:size], rated[size : 2 * size]):
            counts, usual = Counter(row[2] for row in window), {m: n * size / total for m, n in self.raters.items()}
            excess.append({m: (counts[m] - usual[m]) / (usual[m] + 1) ** 0.5 for m in self.movies})
        return min(max(naive.cosine(*excess) / 0.2, 0), 1)

    def _fit(self, regularization):
        loads = np.array([len(own) + 5 for own in self.data.values()])
        x = np.array([[max(own.get(movie, 0), 0) ** 0.5 for movie in self.movies] for own in self.interest.values()])
        gram, found = x.T @ np.diag((loads / loads.mean()) ** -0.35) @ x, {}
        for j, movie in enumerate(self.movies):
            near = [i for i in range(len(gram)) if i != j and gram[i, j] > 0]
            system = (gram + np.diag(regularization + 3 * gram.diagonal() ** 0.7))[np.ix_(near, near)]
            weights = np.linalg.solve(system, gram[near, j])
            found |= {(self.movies[i], movie): weight for i, weight in zip(near, weights, strict=True) if weight > 0}
        return found

    def sequel(self, i, j):
        count = 0
        for user, own in self.data.items():
            order = sorted(own, key=lambda movie: (self.times[user][movie], own[movie], movie))
            if i in own and j in own and 0 < abs(gap := order.index(j) - order.index(i)) <= 4:
                count += exp(-abs(gap) / 2) * (1 if gap > 0 else 0.5)
        count /= (self.raters[i] + 20) ** 0.7 * (self.raters[j] + 20) ** 0.3
        return (count + 0.25 * self.fitted.get((i, j), 0)) * self.factor[j] * self.timed

    def neighbors(self, user, similarity, k, **rules):
        found, line = naive.neighbors(self.data, user, similarity, 10**6, **rules), self.line()
        above = {who: {movie: rating - line for movie, rating in own.items()} for who, own in self.data.items()}
        agreeing = [other for other in found if naive.dot(above[user], above[other]) > -1e-10]
        return {other: found[other] for other in agreeing[: min(k, 40)]}

    def link_score(self, user, movie):
        return sum(value * self.links.get((own, movie), 0) for own, value in self.interest[user].items())

    def scores(self, user, near, blend, recency):
        """Of each unrated movie."""
        mine, times, found = self.interest[user], self.times[user], {}
        for movie in set(self.movies) - set(mine):
            next_up = sum(mine[i] * exp(-age(times[i], times.values()) / 3) * self.sequel(i, movie) for i in mine)
            votes = sum(similarity * abs(similarity) * self.interest[v].get(movie, 0) for v, similarity in near.items())
            votes *= self.factor[movie] / (self.raters[movie] + 5) ** 0.2 / (naive.dot(near, near) + 0.3)
            hot = 65 * self.recent[movie] ** 1.5 * (self.recent[movie] >= 0.001) * (max(mine.values()) > 0)
            weight = {"off": 0, "mild": 3, "strong": 7}[recency]
            found[movie] = self.link_score(user, movie) + weight * next_up + blend * votes + self.trend * hot
        return found


def age(time, times):
    """How many are later, where those of one moment share their mean."""
    return sum((other > time) + (other == time) / 2 for other in times) - 0.5
