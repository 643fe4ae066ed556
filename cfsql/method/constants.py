"""The constants that several formulas share, or that the SQL views take too. The others stand beside their formula."""

RATERS_DAMPING = 5
"""Is added to a count of ratings before a power is taken of it, so that 1 and 2 do not differ twofold."""

# A rating's interest: see `scale.interest`
DISLIKE_BELOW = 0.3
"""The lowest share of a scale of stars, in which a rating is a dislike."""
LIKED_FROM = 0.6
"""From this share of a scale of stars on, a rating is liked: it can be a reason, and a hit for learning."""
DISLIKE = -0.15
LOWEST_STAR = 0.2
"""Where the bottom of the scale lies, with its top at 1."""
USUAL_STAR = 0.76
"""The rating that has an interest of 1, with the top of the scale at 1."""
COUNT_RANGE = 1 / 3
"""How far the strength of a count can lie from 1."""

AGAIN_DAYS = 180
"""After this many days, a purchase counts half in the view `repeat_recommendations`."""
