"""The JSON endpoints. Each calls one method of `Recommender`, and its docstring goes into the OpenAPI description."""

import json
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response

from cfsql import results
from cfsql.recommender import Recommender
from cfsql.serve import arguments


@dataclass(frozen=True)
class Problem:
    """The body of every error."""

    detail: str


class Json(Response):
    """Results spelled as `--format json` spells them. FastAPI's own encoder would write times differently."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return json.dumps(content, default=_plain).encode()


def _plain(value: object) -> object:
    return value.isoformat() if isinstance(value, date) else vars(value)


async def _recommender(request: Request) -> AsyncIterator[Recommender]:
    """Wait for a turn at the recommender, and hold it until the endpoint returns."""
    async with request.app.state.turns:
        yield request.app.state.recommender


Api = Annotated[Recommender, Depends(_recommender, scope="function")]
router = APIRouter(
    prefix="/api",
    generate_unique_id_function=lambda route: route.name,
    responses={
        400: {"model": Problem, "description": "The arguments do not fit together, or a title is ambiguous."},
        404: {"model": Problem, "description": "There is no such user, movie, genre or tag."},
        422: {"model": Problem, "description": "An argument is missing, unknown or out of range."},
        503: {"model": Problem, "description": "The database cannot be used now."},
    },
)


@router.get("/recommend", response_model=list[results.Recommended])
def recommend(api: Api, query: Annotated[arguments.Recommend, Query()]) -> Json:
    """The list of a user, of a visitor who rated some movies, or of a user with a cart."""
    return Json(list(api.recommend(**query.for_api(), save=False)))


@router.get("/similar", response_model=list[results.RankedMovie])
def similar(api: Api, query: Annotated[arguments.Similar, Query()]) -> Json:
    """The movies that are rated or described most like one movie, or like several."""
    return Json(api.similar(**query.for_api()))


@router.get("/together", response_model=list[results.RankedMovie])
def together(api: Api, query: Annotated[arguments.Together, Query()]) -> Json:
    """The movies that are bought with one movie, or with a cart of several."""
    return Json(api.together(**query.for_api()))


@router.get("/popular", response_model=list[results.RankedMovie])
def popular(api: Api, query: Annotated[arguments.Popular, Query()]) -> Json:
    """The movies with the most ratings, of all time or lately."""
    return Json(api.popular(**query.for_api()))


@router.get("/search", response_model=list[results.FoundMovie])
def search(api: Api, query: Annotated[arguments.Search, Query()]) -> Json:
    """The movies whose titles hold all these words."""
    return Json(api.search(**query.for_api()))


@router.get("/explain", response_model=list[results.Share])
def explain(api: Api, query: Annotated[arguments.Explain, Query()]) -> Json:
    """The shares that the user's own movies and their neighbors have in a movie's score."""
    return Json(api.explain(**query.for_api()).shares)


@router.get("/neighbors", response_model=list[results.Neighbor])
def neighbors(api: Api, query: Annotated[arguments.Neighbors, Query()]) -> Json:
    """The most similar users."""
    return Json(api.neighbors(**query.for_api()))


@router.get("/status", response_model=list[results.Status])
def status(api: Api) -> Json:
    """One row of counts, and how fresh the lists are."""
    return Json([api.status()])


@router.get("/history", response_model=list[results.PastRating])
def history(api: Api, query: Annotated[arguments.History, Query()]) -> Json:
    """A user's ratings, the latest first."""
    return Json(api.history(**query.for_api()))


@router.get("/movie", response_model=results.MovieDetails)
def movie(api: Api, query: Annotated[arguments.OneMovie, Query()]) -> Json:
    """What the catalog says about a movie, and how it is rated."""
    return Json(api.movie(**query.for_api()))


@router.get("/find_users", response_model=list[results.FoundKey])
def find_users(api: Api, query: Annotated[arguments.Prefix, Query()]) -> Json:
    """The users whose keys start with a prefix."""
    return Json(api.find_users(**query.for_api()))


@router.get("/find_movies", response_model=list[results.FoundKey])
def find_movies(api: Api, query: Annotated[arguments.Prefix, Query()]) -> Json:
    """The movies whose keys start with a prefix."""
    return Json(api.find_movies(**query.for_api()))


@router.get("/facets", response_model=results.Facets)
def facets(api: Api) -> Json:
    """The genres, tags and years that lists can be filtered by."""
    return Json(api.facets())


@router.get("/activity", response_model=list[results.DayActivity])
def activity(api: Api) -> Json:
    """The number of ratings on each day. It reads all ratings."""
    return Json(api.activity())


@router.get("/blend", response_model=results.BlendReport)
def blend(api: Api) -> Json:
    """The weights of the score's terms, and what learning them gained."""
    return Json(api.blend())


@router.get("/scale", response_model=str)
def scale(api: Api) -> Json:
    """The range of the ratings, such as "1 to 5", or "counts"."""
    return Json(api.scale())
