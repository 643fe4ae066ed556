"""The query arguments of each endpoint, with their limits. They have the names of `Recommender`'s arguments."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from cfsql.errors import InputError
from cfsql.keys import MAX_KEY_LENGTH, key_of
from cfsql.method.settings import MAX_COUNT
from cfsql.store.edits import checked_rating

MAX_N = 1000
"""The most rows in one answer, and the most values of a filter."""
MAX_CART = 200
"""The most movies that one question may be about."""


def _checked_key(text: str) -> str:
    """Refuse a bad key here, where the error can name the argument that held it."""
    try:
        return key_of(text)
    except InputError as error:
        raise ValueError(str(error)) from None


def _parse_rating(pair: str) -> tuple[str, float]:
    """Split MOVIE=RATING at its last equals sign, since a key may hold one too."""
    movie, _, rating = pair.rpartition("=")
    try:
        return key_of(movie), checked_rating(float(rating))
    except InputError, ValueError:
        raise InputError(f"rated: give MOVIE=RATING, such as 42=5, not {pair!r}") from None


Key = Annotated[str, AfterValidator(_checked_key)]
Count = Annotated[int, Field(ge=1, le=MAX_N, description="How many rows to return.")]
Offset = Annotated[int, Field(ge=0, le=MAX_COUNT - MAX_N, description="How many rows to skip.")]
Cart = Annotated[list[Key], Field(min_length=1, max_length=MAX_CART, description="Keys or titles.")]


class Arguments(BaseModel):
    """A misspelled argument is refused, because ignoring it would give an unfiltered list."""

    model_config = ConfigDict(extra="forbid")

    def for_api(self) -> dict[str, Any]:
        """Return the keyword arguments for `Recommender`."""
        return self.model_dump()


class Filters(Arguments):
    """The filters that every list of movies takes."""

    genre: list[str] = Field([], max_length=MAX_N, description="Only movies with one of these genres.")
    tag: list[str] = Field([], max_length=MAX_N, description="Only movies with one of these tags.")
    years: str | None = Field(None, max_length=20, description="Such as 2015..2020, 2015.., ..2020 or 2015.")
    varied: bool | None = Field(None, description="Pass over a movie that is closely linked to one listed above it.")


class Selection(Filters):
    """The filters, with paging, a choice of movies, and a fallback."""

    offset: Offset = 0
    only: list[Key] | None = Field(None, max_length=MAX_N, description="Choose among these movies.")
    exclude: list[Key] = Field([], max_length=MAX_N, description="Leave these movies out.")
    or_trending: bool = Field(False, description="Skip what is unknown, and fall back on the trending movies.")


class Person(Arguments):
    """A user, a visitor with some ratings, or a user with a cart."""

    user: Key | None = None
    rated: list[str] = Field([], max_length=MAX_CART, description="Ratings that are not stored, as MOVIE=RATING.")

    def for_api(self) -> dict[str, Any]:
        return super().for_api() | {"rated": dict(map(_parse_rating, self.rated)) or None}


class Recommend(Person, Selection):
    n: Count | None = None
    again: bool = Field(False, description="Rank what the user already had.")


class Explain(Person):
    movie: Key


class Similar(Selection):
    movie: Cart
    n: Count = 20


class Together(Selection):
    movie: Cart
    n: Count = 20


class Popular(Filters):
    n: Count = 20
    trending: bool = Field(False, description="Go by what is rated lately.")


class Search(Arguments):
    text: str = Field(max_length=MAX_KEY_LENGTH, description="Words of a title.")
    n: Count = 20


class Neighbors(Arguments):
    user: Key
    n: Count | None = None


class History(Arguments):
    user: Key
    n: Count = 20
    offset: Offset = 0


class OneMovie(Arguments):
    movie: Key


class Prefix(Arguments):
    prefix: str = Field("", max_length=MAX_KEY_LENGTH, description="The start of a key.")
    n: Count = 20
