"""Fitted scoring on dictionaries of {user: {movie: value}}, written from docs/method.md with all its limits."""

from collections import Counter
from math import ceil, exp, log
from statistics import fmean, median

import naive
import numpy as np


def strongest(values, count, preference):
    """The `count` entries above 0 whose value times their preference is largest."""
    ranked = sorted((key for key in values if values[key] > 0), key=lambda key: -values[key] * preference(key))
    return {key: values[key] for key in ranked[:count]}


def age(time, times):
    """How many are later, where those of one moment share their mean."""
    return sum((other > time) + (other == time) / 2 for other in times) - 0.5


class Fitted:
    """`reached` names the limits that cut something off."""

    def __init__(self, data, times, regularization=40, trend="auto", max_history=3000, dense_movies=4096, words=None):
        """`words` holds each movie's words as a list."""
        self.data = data
        self.times = times
        self.reached = set()
        self.alike = self._alike(words or {})
        self.movies = sorted({*naive.movies_of(data), *self.alike})
        self.raters = Counter(movie for own in data.values() for movie in own)
        self.interest = self._interests()
        self.history = {user: self._cut("history", self._latest_first(user), max_history) for user in data}
        self.timed = len({time for own in times.values() for time in own.values()}) > 1
        self.credit = self._credits()
        self.trend = (1 if trend == "auto" else trend) * self._trust() if self.timed else 0
        self.share, self.factor = self._trends()
        self.weights = self._weights(regularization, dense_movies)
        self.plain_links = {i: self._plain_links_from(i) for i in self.movies}
        self.links = {i: self._links_from(i) for i in self.movies}
        self.base_scores = self._base_scores()
        self.next_links = {i: self._next_links_from(i) if self.timed else {} for i in self.movies}

    def _cut(self, limit, items, count):
        if len(items) > count:
            self.reached.add(limit)
        return items[:count]

    def _strongest(self, limit, values, count, preference):
        self._cut(limit, [value for value in values.values() if value > 0], count)
        return strongest(values, count, preference)

    def _latest_first(self, user):
        own = self.data[user]
        return sorted(own, key=lambda movie: (self.times[user][movie], own[movie], movie), reverse=True)

    def _interests(self):
        values = naive.everything(self.data)
        counts = naive.is_counts(self.data)
        high = max(values)
        width = high - min(*values, 1) or 1
        typical = median([value for value in values if value > 0] or [1])
        self.dislike_line = 0 if counts else high - 0.7 * width

        def interest(rating):
            if rating < self.dislike_line:
                return -0.15
            if counts:
                return (2 / 3 + 2 / 3 * rating / (rating + typical)) ** 2
            return ((1 - 0.8 * (high - rating) / width) / 0.76) ** 2

        return {user: {movie: interest(rating) for movie, rating in own.items()} for user, own in self.data.items()}

    def _credits(self):
        """For each rating 1, or its movie's newcomer weight if the account is new."""
        every = sorted(time for own in self.times.values() for time in own.values())
        known_until = every[int((len(every) - 1) * 0.9)]
        new_users = {user for user, own in self.times.items() if min(own.values()) > known_until}
        known = [(m, time) for user, own in self.times.items() if user not in new_users for m, time in own.items()]
        new = Counter(movie for user in new_users for movie in self.data[user])
        ever = Counter(movie for movie, _ in known)
        lately = Counter(movie for movie, time in known if time > known_until)

        def weight(movie):
            share = max(lately[movie] / max(lately.total(), 1), ever[movie] / ever.total())
            allowance = 1 + 2 * new.total() * share + 2 * max(new[movie] - 100, 0)
            if allowance < max(new[movie], 10):
                self.reached.add("newcomers")
            return min(allowance / max(new[movie], 10), 1)

        return {user: {m: weight(m) if user in new_users else 1 for m in own} for user, own in self.data.items()}

    def liking(self, user, movie):
        return max(self.interest[user][movie], 0) * self.credit[user][movie]

    def _trends(self):
        if not self.timed:
            return dict.fromkeys(self.movies, 0), dict.fromkeys(self.movies, 1)
        rated = [(user, movie, time) for user, own in self.times.items() for movie, time in own.items()]
        every = sorted(time for *_, time in rated)
        fresh_from = every[int(len(every) * 0.8)]
        freshness = {time: exp(-age(time, every) / len(every) / 0.02) for time in set(every) if time >= fresh_from}
        usual = fmean(freshness.get(time, 0) for time in every)
        recent = dict.fromkeys(self.movies, 0)
        ever = dict.fromkeys(self.movies, 0)
        for user, movie, time in rated:
            recent[movie] += self.liking(user, movie) * freshness.get(time, 0) / usual
            ever[movie] += self.liking(user, movie)
        factor = {m: ((recent[m] + 50) / (ever[m] + 50)) ** (0.65 * self.trend) for m in self.movies}
        return {movie: value / max(sum(recent.values()), 1) for movie, value in recent.items()}, factor

    def _trust(self):
        rated = [(self.times[user][movie], movie) for user in sorted(self.data) for movie in self._latest_first(user)]
        rated.sort(key=lambda row: -row[0])
        total = len(rated)
        rated = [movie for time, movie in rated if time >= rated[total - 1 - int(total * 0.8)][0]]
        size = ceil(0.02 * total)
        usual = {movie: self.raters[movie] * size / total for movie in self.movies}
        excess = [
            {movie: (period.count(movie) - usual[movie]) / (usual[movie] + 1) ** 0.5 for movie in self.movies}
            for period in (rated[:size], rated[size : 2 * size])
        ]
        return min(max(naive.cosine(*excess) / 0.2, 0), 1)

    def _gram(self):
        usual_load = fmean(len(history) + 5 for history in self.history.values())
        gram = {movie: Counter() for movie in self.movies}
        for user, history in self.history.items():
            weight = ((len(history) + 5) / usual_load) ** -0.35
            roots = {movie: self.liking(user, movie) ** 0.5 for movie in history}
            for i in history:
                for j in history:
                    gram[i][j] += weight * roots[i] * roots[j]
        return gram

    def _weights(self, regularization, dense_movies):
        gram = self._gram()
        by_popularity = sorted(self.movies, key=lambda movie: -self.raters[movie])
        dense = set(self._cut("dense", by_popularity, dense_movies))
        nearest = {}
        for j in self.movies:
            others = {i: gram[j][i] for i in by_popularity if i != j}
            nearest[j] = self._strongest("nearest", others, 100, lambda i: (self.raters[i] + 20) ** -0.5)

        def known(i, k):
            if i == k:
                return gram[i][i] + regularization + 3 * gram[i][i] ** 0.7
            return gram[i][k] if (i in dense and k in dense) or i in nearest[k] or k in nearest[i] else 0

        place = {movie: number for number, movie in enumerate(self.movies)}
        whole = np.array([[known(i, k) for k in self.movies] for i in self.movies])
        weights = {movie: Counter() for movie in self.movies}
        for j in self.movies:
            places = [place[i] for i in nearest[j]]
            system = whole[np.ix_(places, places)]
            fitted = np.zeros(len(places))
            for _ in range(8):
                for n, product in enumerate(nearest[j].values()):
                    fitted[n] = max(fitted[n] + (product - system[n] @ fitted) / system[n, n], 0)
            for i, weight in zip(nearest[j], fitted, strict=True):
                weights[i][j] += weight
                weights[j][i] += 0.3 * weight * ((self.raters[i] + 5) / (self.raters[j] + 5)) ** 0.75
        return weights

    def _plain_links_from(self, i):
        links = {j: 0.04 * (u / 0.04) ** 1.15 * (self.raters[j] + 5) ** -0.05 for j, u in self.weights[i].items()}
        return self._strongest("links", links, 100, self.factor.get)

    def _alike(self, words):
        """M, for each movie that shares a word."""
        holders = Counter(word for own in words.values() for word in set(own))
        rarity = {word: log((len(words) + 1) / count) for word, count in holders.items() if count > 1}
        weights = {
            movie: {word: (1 + log(own.count(word))) * rarity[word] for word in own if word in rarity}
            for movie, own in words.items()
        }
        weights = {movie: own for movie, own in weights.items() if own}
        shares = {}
        for j, own in weights.items():
            weightiest = self._strongest("words", own, 60, lambda _: 1)
            share_of_norm = (naive.dot(weightiest, weightiest) / naive.dot(own, own)) ** 0.5
            cosines = {k: share_of_norm * naive.cosine(weightiest, weights[k]) for k in weights if k != j}
            nearest = self._strongest("alike", cosines, 50, lambda _: 1)
            shares[j] = {k: cosine**2 / (naive.dot(nearest, nearest) + 0.5) for k, cosine in nearest.items()}
        return shares

    def _links_from(self, i):
        links = self.plain_links
        alike = self.alike.get(i, {})
        thin = max(1 - self.raters[i] / 20, 0)
        two_steps = Counter()
        borrowed = Counter({j: thin * 0.3 * share for j, share in alike.items()})
        for k, weight in links[i].items():
            two_steps.update({j: weight * further for j, further in links[k].items()})
        for k, share in alike.items():
            borrowed.update({j: thin * share * weight for j, weight in links[k].items()})
        words = {j: shares.get(i, 0) + naive.dot(shares, links[i]) for j, shares in self.alike.items()}
        to_rated = {j: value for j, value in words.items() if self.raters[j]}
        to_new = {j: value for j, value in words.items() if not self.raters[j]}

        summed = Counter()
        terms = (
            (1, links[i], 100),
            (0.4, two_steps, 100),
            (0.05, to_rated, 100),
            (0.05, to_new, 25),
            (0.5, borrowed, 100),
        )
        for weight, term, count in terms:
            kept = strongest({j: value for j, value in term.items() if j != i}, count, self.factor.get)
            summed.update({j: weight * value * self.factor[j] for j, value in kept.items()})
        rated = self._strongest("summed links", {j: w for j, w in summed.items() if self.raters[j]}, 100, lambda _: 1)
        new = self._strongest("new links", {j: w for j, w in summed.items() if not self.raters[j]}, 25, lambda _: 1)
        return rated | new

    def _base_scores(self):
        ever = Counter()
        for user, own in self.data.items():
            ever.update({movie: self.liking(user, movie) for movie in own})
        scores = {
            j: 0.5 * self.factor[j] * ever[j] / (ever.total() + 500) + self.trend * 65 * share**1.5 * (share >= 0.001)
            for j, share in self.share.items()
        }
        return self._strongest("base scores", scores, 200, lambda _: 1)

    def _next_links_from(self, i):
        counts = Counter()
        for user, history in self.history.items():
            if i in history:
                for place, j in enumerate(history):
                    gap = history.index(i) - place
                    if 0 < abs(gap) <= 4:
                        counts[j] += exp(-abs(gap) / 2) * (1 if gap > 0 else 0.5) * self.credit[user][j]
        counts = {j: count / (self.raters[i] + 20) ** 0.7 / (self.raters[j] + 20) ** 0.3 for j, count in counts.items()}
        counts = self._strongest("counts", counts, 100, self.factor.get)
        links = {j: (counts.get(j, 0) + 0.25 * self.weights[i][j]) * self.factor[j] for j in self.movies}
        return self._strongest("next links", links, 50, lambda _: 1)

    def neighbors(self, user, similarity="auto", k=40, max_raters=120, max_movies=60, **rules):
        compared = {other: set() for other in self.data}
        for movie in self._cut("movies", self.history[user], max_movies):
            raters = sorted((other for other, own in self.data.items() if movie in own), reverse=True)
            offered = self._cut("raters", [other for other in raters if other < user], max_raters)
            if len(offered) < max_raters:
                offered += self._cut("wrapped raters", [other for other in raters if other > user], max_raters)
            for other in offered:
                compared[other].add(movie)

        def agrees(other):
            mine, theirs, line = self.data[user], self.data[other], self.dislike_line
            return sum((mine[movie] - line) * (theirs[movie] - line) for movie in compared[other]) > -1e-10

        found = naive.neighbors(self.data, user, similarity, len(self.data), compared=compared, **rules)
        return {other: found[other] for other in self._cut("neighbors", list(filter(agrees, found)), k)}

    def link_score(self, user, movie):
        return sum(self.interest[user][i] * self.links[i].get(movie, 0) for i in self.history[user])

    def scores(self, user, near, blend=0.6, recency="mild"):
        """Of each unrated movie."""
        mine = self.interest[user]
        history = self.history[user]
        ages = {i: age(self.times[user][i], [self.times[user][other] for other in history]) for i in history}
        latest = [i for i in history if ages[i] < 16]
        self._cut("latest", history, len(latest))
        found = {}
        for movie in set(self.movies) - set(mine):
            next_up = sum(mine[i] * exp(-ages[i] / 3) * self.next_links[i].get(movie, 0) for i in latest)
            votes = sum(
                similarity * abs(similarity) * self.interest[other][movie] * self.credit[other][movie]
                for other, similarity in near.items()
                if movie in self.history[other]
            )
            votes *= self.factor[movie] / (self.raters[movie] + 5) ** 0.2 / (naive.dot(near, near) + 0.3)
            base = self.base_scores.get(movie, 0) * any(mine[i] > 0 for i in history)
            weight = {"off": 0, "mild": 3, "strong": 7}[recency]
            found[movie] = self.link_score(user, movie) + weight * next_up + blend * votes + base
        return found
