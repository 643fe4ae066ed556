"""The method, as functions on arrays. It knows no database.

Read it in this order. Each file states its formulas, and holds their constants.

| file            | what it makes                                                                              |
|-----------------|--------------------------------------------------------------------------------------------|
| `recommend.py`  | One user's list. Its lines are the steps of the method.                                    |
| `scale.py`      | The interest that a rating shows. Its numbers are in `constants.py`, shared with SQL.      |
| `neighbors.py`  | The users who are most like this one, by a formula of `similarity.py`.                     |
| `profiles.py`   | What each user's ratings contribute: their history, their latest movies, their votes.      |
| `picks.py`      | More weight for what the user has just picked.                                             |
| `model.py`      | What is fitted ahead: the terms, under the weights of `blend.py`.                          |
| `terms.py`      | The terms, from `links.py`, `words.py`, `next_links.py`, `trends.py` and `newcomers.py`.   |
| `fitting.py`    | The steps of a fit. The blend is learned by `holdout.py`, `candidates.py` and `learning.py`. |
| `relinking.py`  | The links of a title that is added between two fits.                                       |
| `picking.py`    | The movies that get a place in a list, by the rules of `groups.py` and `variety.py`.       |
| `prediction.py` | The rating that the user would give a listed movie.                                        |
| `baskets.py`    | The links between movies that are bought together, which complete a cart.                  |

`settings.py` has the defaults. `kernels/` holds the array operations. Within the method, users and movies are
numbered from 0 in the order of their ids. "Movie" stands for any item, and n(j) for movie j's number of raters.
"""
