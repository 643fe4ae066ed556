"""Write the sample, `u.data` and `u.item`, from the films in `films.csv`. The ratings are synthetic.

Each user loves one group of films, likes a second, and now and then sees and dislikes the rest.
"""

import csv
import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

FOLDER = Path(__file__).parent
SEED = 1
USERS = 200
FIRST_TIMESTAMP = 1_672_531_200  # 2023-01-01, after every film's release
DAY = 86_400

# The order of the 19 flags in a `u.item` line.
GENRES = [
    "unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary", "Drama",
    "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller", "War", "Western",
]  # fmt: skip

# The chance of rating a film, and its mean stars.
LOVES, LIKES, DISLIKES = (0.75, 4.5), (0.35, 3.6), (0.10, 2.3)

# User 1, the one in the examples, is a science-fiction fan who has yet to see Blade Runner or Alien.
FIRST_USER = {
    "Star Wars": 5, "The Empire Strikes Back": 5, "The Matrix": 5, "Back to the Future": 4,
    "2001: A Space Odyssey": 5, "The Terminator": 4, "Interstellar": 5, "Jurassic Park": 4, "Ex Machina": 5,
    "Minority Report": 4, "Gattaca": 4, "Moon": 5, "Heat": 3, "Toy Story": 3, "Titanic": 2, "Notting Hill": 1,
}  # fmt: skip


@dataclass(frozen=True)
class Film:
    id: int
    taste: str
    title: str
    released: date
    genres: list[str]


def read_films() -> list[Film]:
    with (FOLDER / "films.csv").open(encoding="utf-8", newline="") as file:
        return [
            Film(number, row["taste"], row["title"], date.fromisoformat(row["released"]), row["genres"].split())
            for number, row in enumerate(csv.DictReader(file), 1)
        ]


def item_line(film: Film) -> str:
    """id|title (year)|release date|video release date|URL|genre flags, with no video date or URL."""
    flags = "|".join(str(int(genre in film.genres)) for genre in GENRES)
    return f"{film.id}|{film.title} ({film.released.year})|{film.released:%d-%b-%Y}|||{flags}\n"


def invent_ratings(films: list[Film], user: int, rng: random.Random) -> Iterator[tuple[Film, int]]:
    tastes = list(dict.fromkeys(film.taste for film in films))
    loved = tastes.pop((user - 1) % len(tastes))
    attitudes = {loved: LOVES, rng.choice(tastes): LIKES}
    generosity = rng.gauss(0, 0.3)
    for taste in [loved, *tastes]:
        group = [film for film in films if film.taste == taste]
        chance, mean = attitudes.get(taste, DISLIKES)
        for place, film in enumerate(group):
            fame = 0.5 - place / len(group)  # a group's first films are seen more and rated higher
            if rng.random() < chance * (1 + 0.6 * fame):
                yield film, min(5, max(1, round(rng.gauss(mean + generosity + 0.6 * fame, 0.6))))


def data_lines(films: list[Film], rng: random.Random) -> Iterator[str]:
    """user, film, stars and Unix time, separated by tabs."""
    by_title = {film.title: film for film in films}
    first = [(by_title[title], stars) for title, stars in FIRST_USER.items()]
    for user in range(1, USERS + 1):
        joined = FIRST_TIMESTAMP + rng.randrange(365 * DAY)
        for film, stars in first if user == 1 else invent_ratings(films, user, rng):
            yield f"{user}\t{film.id}\t{stars}\t{joined + rng.randrange(180 * DAY)}\n"


def main() -> None:
    films = read_films()
    (FOLDER / "u.item").write_bytes("".join(map(item_line, films)).encode("latin-1"))
    (FOLDER / "u.data").write_bytes("".join(data_lines(films, random.Random(SEED))).encode("ascii"))


if __name__ == "__main__":
    main()
