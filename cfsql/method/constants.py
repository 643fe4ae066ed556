"""Every tuned number that is not a setting. They are the same for all data, and docs/method.md gives their reasons."""

# A rating's interest
DISLIKE_BELOW = 0.3
"""The lowest share of a scale of stars, in which a rating is a dislike."""
DISLIKE = -0.15
LOWEST_STAR, USUAL_STAR = 0.2, 0.76
"""With the top of the scale at 1: where its bottom lies, and which rating has an interest of 1."""
COUNT_RANGE = 1 / 3
"""How far the strength of a count can lie from 1."""

# Neighbors
PEARSON_SHARE, PEARSON_DAMPING = 0.6, 30
VOTE_DAMPING = 0.3
VOTE_DISCOUNT = 0.2
SIMILAR_SHRINKAGE = 10
RATERS_DAMPING = 5
"""Is added to a count of ratings before a power is taken of it."""

# Links
HEAVY_USER_DISCOUNT = 0.35
NEAREST_MOVIES, NEAREST_DAMPING = 100, 20
DENSE_MOVIES = 4096
PENALTY_FACTOR, PENALTY_POWER = 3, 0.7
BACKWARDS, BACKWARDS_POWER = 0.3, 0.75
USUAL_LINK, LINK_POWER = 0.04, 1.15
LINK_DISCOUNT = 0.05
LINKS_KEPT = 100

# Time
RECENT_SHARE = 0.02
LASTING_TREND = 0.2
TREND_DAMPING, TREND_POWER = 50, 0.65
HOT_FROM, HOT_WEIGHT, HOT_POWER = 0.001, 65, 1.5
SEQUEL_WINDOW, SEQUEL_SPAN, SEQUEL_BACKWARDS = 4, 2, 0.5
SEQUEL_DAMPING, SEQUEL_SOURCE_POWER = 20, 0.7
SEQUEL_LINKS = 0.25
SEQUELS_KEPT = 50
LATEST, LATEST_SPAN = 16, 3
RECENCY = {"off": 0.0, "mild": 3.0, "strong": 7.0}

# Buying again
AGAIN_DAYS = 180
DEMAND_DAYS, DEMAND_POWER = 30, 0.25

# Predicted ratings
MOVIE_DAMPING, USER_DAMPING = 8, 6
SPREAD_DAMPING, USUAL_SPREAD = 10, 0.8
AGREEMENT_DAMPING = 50
LINK_TRUST = 20
CAUTION = 3
