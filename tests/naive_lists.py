"""The rules for which movies may stand in one list, on dictionaries, written from docs/variety.md."""


def are_close(links, one, other):
    """`links` is {movie: {linked movie: weight}}."""

    def strongest(movie):
        own = links.get(movie, {})
        return sorted(own, key=lambda linked: (-own[linked], linked))[:5]

    return one in strongest(other) and other in strongest(one)


def picked(ranking, length, groups, per_group=1, links=None):
    """The list that a whole ranking gives. `groups` is {movie: key}. With `links`, the list is varied."""
    listed = []
    for movie in ranking:
        of_its_group = [above for above in listed if groups.get(movie) and groups.get(above) == groups[movie]]
        close = [above for above in listed if links and are_close(links, above, movie)]
        if len(listed) < length and len(of_its_group) < per_group and not close:
            listed.append(movie)
    return listed
